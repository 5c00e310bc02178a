"""Operations that start runs."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Unpack

from msgspec import structs

import termbus
from termbus._library import run_control
from termbus._library.backend import Backend
from termbus._library.caller_traits import inherited_fields
from termbus._library.features import with_optional_fields
from termbus._library.reader_lease import LEASE_SECONDS
from termbus._library.request_building import caller_environment, folder, make_spec, variables
from termbus._library.run_control import interrupt_on_error
from termbus._library.run_logging import log_start
from termbus._library.run_output import OnOutput, OnRecord, ResultCollector
from termbus._library.sole_reader import SoleReader
from termbus._library.stdout_reader import StdoutReader
from termbus._library.tracked_run import TrackedRun
from termbus.options import Argv, RunOptions, Word
from termbus_contracts import operations
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Request
from termbus_contracts.operations.catalog import FindOrRun, Rerun
from termbus_contracts.runs import Run, RunSpec

# Most commands end within this time, and are then collected with no subscription and no lease.
_SHORT_COMMAND_SECONDS = 0.1


async def launch(backend: Backend, request: Request[Run]) -> TrackedRun:
    backend.note_agent()
    key = os.urandom(12).hex()
    try:
        tracked = TrackedRun(backend, await backend.call(request, key=key))
    except (Exception, GeneratorExit):
        raise
    except BaseException:
        # Ctrl+C or cancellation came before the reply, but the run may have started. Repeating the request with the
        # same key starts no second run, and returns the id to stop.
        with suppress(TermbusError):
            await run_control.interrupt(TrackedRun(backend, await backend.call(request, key=key, retry=0)))
        raise
    log_start(tracked.run)
    return tracked


async def launch_with_traits(
    backend: Backend, request: RunSpec | operations.tasks.RunTask, pass_fds: Sequence[int] = ()
) -> TrackedRun:
    """Start it with the caller's traits, wherever it sets none itself."""
    send, fields = partial(launch, backend), inherited_fields(request)
    if not pass_fds:
        return await with_optional_fields(send, request, **fields)
    if sys.platform == "win32":
        raise TermbusError("INVALID", "`pass_fds` needs a Unix socket, which Windows lacks")
    # Imported here, since few starts need it and every command would pay for `tempfile`.
    from termbus._library.descriptor_offer import DescriptorOffer  # type: ignore[attr-defined, unused-ignore]

    offer = DescriptorOffer(pass_fds, backend.home.runtime)
    try:
        fields["caller"] = structs.replace(fields["caller"], descriptor_socket=offer.path)
        tracked = await send(structs.replace(request, **fields))
    except BaseException:
        offer.withdraw()
        raise
    # A queued run takes the descriptors later, or never.
    weakref.finalize(tracked, offer.withdraw)
    return tracked


async def _launch_as_reader(
    backend: Backend, spec: RunSpec, pass_fds: Sequence[int], lease_seconds: float
) -> TrackedRun:
    """Start a run with `backpressure`, and take its lease at once."""
    if spec.detached:
        raise TermbusError("INVALID", "a `detached` run cannot wait for a reader: use `start`, without `backpressure`")
    return await take_lease(await launch_with_traits(backend, spec, pass_fds), lease_seconds)


async def take_lease(tracked: TrackedRun, lease_seconds: float) -> TrackedRun:
    """Become the reader of a run that waits for one. One that is detached or has retries never does."""
    if not run_control.can_wait_for_reader(tracked.run):
        return tracked
    run_control.start_lease(tracked, lease_seconds)
    try:
        await run_control.renew_lease(tracked, lease_seconds)
    except BaseException:
        await run_control.stop_reading(tracked)
        raise
    return tracked


async def start(
    backend: Backend, argv: Argv = (), *, backpressure: bool = False, **options: Unpack[RunOptions]
) -> TrackedRun:
    """Start a command, or queue it, and return its handle at once. The run outlives this script.

    With `backpressure` it does not: it waits for the handle to read its output, so that none is lost, and it is stopped
    when this client is closed or this script dies.
    """
    spec, pass_fds = make_spec(argv, options, backpressure=backpressure), options.get("pass_fds", ())
    if backpressure:
        return await _launch_as_reader(backend, spec, pass_fds, LEASE_SECONDS)
    return await launch_with_traits(backend, spec, pass_fds)


async def terminal(backend: Backend, argv: Argv = (), **options: Unpack[RunOptions]) -> TrackedRun:
    """Open a terminal, by default with the user's shell, and return its handle."""
    options["kind"] = "terminal"
    return await start(backend, argv, **options)


async def find_or_start(backend: Backend, argv: Argv = (), **options: Unpack[RunOptions]) -> TrackedRun:
    """The handle of the live run that has this `name`, or else of a new one. Two callers at once get the same run."""
    if options.get("pass_fds"):
        raise TermbusError("INVALID", "a run that is found cannot be given descriptors: use `start` with `pass_fds`")
    spec = make_spec(argv, options)
    request = FindOrRun(structs.replace(spec, **inherited_fields(spec)), folder(None))
    # Unlike `launch`, this stops nothing on Ctrl+C, since the run may be someone else's.
    return TrackedRun(backend, await backend.call(request, key=os.urandom(12).hex()))


def _spec_with_input(argv: Argv, input: bytes | str | None, options: RunOptions, *, backpressure: bool) -> RunSpec:
    if input is not None and not isinstance(input, bytes | bytearray | str):
        raise TermbusError("INVALID", f"`input` is bytes or text, not {type(input).__name__}")
    if input is not None:
        options["stdin"] = "pipe"
    return make_spec(argv, options, backpressure=backpressure)


async def run(
    backend: Backend,
    argv: Argv = (),
    *,
    input: bytes | str | None = None,
    check: bool = False,
    strip_colors: bool = False,
    on_output: OnOutput | None = None,
    on_record: OnRecord | None = None,
    **options: Unpack[RunOptions],
) -> termbus.Result:
    """Run a command to its end, and collect its output and its records.

    With `check`, anything but success raises RunFailed. A `timeout` that passes raises RunTimedOut in any case.
    Ctrl+C or cancellation stops the run, with SIGINT first. With `retries`, the output is that of all its tries.
    """
    spec = _spec_with_input(argv, input, options, backpressure=not options.get("retries"))
    tracked = await launch_with_traits(backend, spec, options.get("pass_fds", ()))
    collector = ResultCollector(on_output, on_record)
    if input is None and not on_output and not on_record:
        async with interrupt_on_error(tracked):
            await _wait_for_short_command(tracked)
    run_control.start_lease(tracked, LEASE_SECONDS)
    async with aclosing(SoleReader(tracked, on_record=collector.add_record)) as reader, interrupt_on_error(tracked):
        if input is not None:
            reader.feed(input)
        while chunk := await reader.next():
            collector.add(chunk)
    return collector.result(tracked.run, check=check or tracked.run.reason == "timeout", strip_colors=strip_colors)


async def _wait_for_short_command(tracked: TrackedRun) -> None:
    try:
        await run_control.wait(tracked, _SHORT_COMMAND_SECONDS)
    except TermbusError as error:
        if error.code != "TIMEOUT":
            raise


async def stream(
    backend: Backend,
    argv: Argv = (),
    *,
    input: bytes | str | None = None,
    on_stderr: OnOutput | None = None,
    lease: float = LEASE_SECONDS,
    **options: Unpack[RunOptions],
) -> StdoutReader:
    """Start a command whose stdout is the data, and return that as a binary file. The command waits for its reader.

    The file ends only if the command succeeds, and otherwise reading raises. Closing it early stops the command,
    and so does this script's death, within `lease` seconds.
    """
    spec = _spec_with_input(argv, input, options, backpressure=True)
    reader = SoleReader(await _launch_as_reader(backend, spec, options.get("pass_fds", ()), lease))
    if input is not None:
        reader.feed(input)
    return StdoutReader(reader, on_stderr)


async def rerun(
    backend: Backend,
    id: str,
    *,
    env: Mapping[str, Word | None] | None = None,
    after: Sequence[str] = (),
    inputs: Mapping[str, str] | None = None,
) -> TrackedRun:
    """Run the same command under a new id, once the runs in `after` have succeeded. A saved task is planned afresh.

    Secrets are erased when a run ends. Each is taken from `env`, or else from this process's environment.
    """
    request = Rerun(id, variables(env), after=list(after), inputs=dict(inputs or {}))
    return await with_optional_fields(partial(launch, backend), request, caller_env=caller_environment())


async def dry_run(backend: Backend, argv: Argv = (), **options: Unpack[RunOptions]) -> operations.tasks.DryRunResult:
    """Tell what `start` would start, and start nothing."""
    spec = make_spec(argv, options)
    return await backend.call(operations.tasks.DryRun(spec=spec, cwd=spec.cwd, workspace=spec.workspace))
