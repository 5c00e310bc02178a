"""Operations that start runs."""

import os
from collections.abc import Mapping
from contextlib import aclosing, suppress
from typing import Unpack

from termbus._library import link as links
from termbus._library.lines import log_start
from termbus._library.link import Link, stopped_if_abandoned
from termbus._library.output import Collector, OnOutput, OnRecord
from termbus._library.port import Port
from termbus._library.reader import LEASE_SECONDS, Reader
from termbus._library.specs import environment, folder, make_spec, variables
from termbus._library.tap import Tap
from termbus.options import Argv, RunOptions, Word
from termbus.results import Result
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Request
from termbus_contracts.operations.catalog import Rerun
from termbus_contracts.operations.tasks import DryRun, DryRunResult, RunTask
from termbus_contracts.runs import Run, RunSpec

# Most commands end within this time, and are then collected with no subscription and no lease.
_BRIEF_SECONDS = 0.1


async def launch(port: Port, request: Request[Run]) -> Link:
    key = os.urandom(12).hex()
    try:
        link = Link(port, await port.call(request, key=key))
    except (Exception, GeneratorExit):
        raise
    except BaseException:
        # Ctrl+C or cancellation came before the answer. The same key gets that answer, and so the id to stop.
        with suppress(TermbusError):
            await links.interrupt(Link(port, await port.call(request, key=key, retry=0)))
        raise
    log_start(link.run)
    return link


async def start(port: Port, argv: Argv = (), **options: Unpack[RunOptions]) -> Link:
    """Start a command, or queue it, and return its handle at once. The run outlives this script."""
    return await launch(port, make_spec(argv, options))


async def terminal(port: Port, argv: Argv = (), **options: Unpack[RunOptions]) -> Link:
    """Open a terminal, by default with the user's shell, and return its handle."""
    options["kind"] = "terminal"
    return await start(port, argv, **options)


def _read_spec(argv: Argv, input: bytes | str | None, options: RunOptions) -> RunSpec:
    if input is not None and not isinstance(input, bytes | bytearray | str):
        raise TermbusError("INVALID", f"`input` is bytes or text, not {type(input).__name__}")
    if input is not None:
        options["stdin"] = "pipe"
    return make_spec(argv, options, backpressure=True)


async def run(
    port: Port,
    argv: Argv = (),
    *,
    input: bytes | str | None = None,
    check: bool = False,
    strip_colors: bool = False,
    on_output: OnOutput | None = None,
    on_record: OnRecord | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Run a command to its end, and collect its output and its records.

    With `check`, anything but success raises RunFailed. A `timeout` that passes raises RunTimedOut in any case.
    Ctrl+C or cancellation stops the run, with SIGINT first.
    """
    link = await launch(port, _read_spec(argv, input, options))
    collector = Collector(on_output, on_record)
    if input is None and not on_output and not on_record:
        async with stopped_if_abandoned(link):
            await _wait_briefly(link)
    async with aclosing(Reader(link, on_record=collector.add_record)) as reader, stopped_if_abandoned(link):
        if input is not None:
            reader.feed(input)
        while chunk := await reader.next():
            collector.add(chunk)
    return collector.result(link.run, check=check or link.run.reason == "timeout", strip_colors=strip_colors)


async def _wait_briefly(link: Link) -> None:
    try:
        await links.wait(link, _BRIEF_SECONDS)
    except TermbusError as error:
        if error.code != "TIMEOUT":
            raise


async def stream(
    port: Port,
    argv: Argv = (),
    *,
    input: bytes | str | None = None,
    on_stderr: OnOutput | None = None,
    lease: float = LEASE_SECONDS,
    **options: Unpack[RunOptions],
) -> Tap:
    """Start a command whose stdout is the data, and return that as a binary file. The command waits for its reader.

    The file ends only if the command succeeds, and otherwise reading raises. Closing it early stops the command,
    and so does this script's death, within `lease` seconds.
    """
    if options.get("detached"):
        raise TermbusError("INVALID", "a `detached` run cannot wait for a reader: use `start`")
    reader = Reader(await launch(port, _read_spec(argv, input, options)), lease)
    try:
        await reader.hold()
    except BaseException:
        await reader.aclose()
        raise
    if input is not None:
        reader.feed(input)
    return Tap(reader, on_stderr)


async def rerun(port: Port, id: str, *, env: Mapping[str, Word | None] | None = None) -> Link:
    """Run the same command under a new id. Secrets are erased when a run ends, so pass them again in `env`."""
    return await launch(port, Rerun(id, variables(env)))


async def start_task(
    port: Port,
    name: str,
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    env: Mapping[str, Word | None] | None = None,
    cols: int = 80,
    rows: int = 24,
) -> Link:
    """Queue a saved task after all that it needs, and return the handle of its own run."""
    where, variables = folder(cwd, workspace), environment(env, pty=True)
    request = RunTask(name=name, cwd=where, workspace=workspace, env=variables, clear_env=True, cols=cols, rows=rows)
    return await launch(port, request)


async def dry_run(port: Port, argv: Argv = (), **options: Unpack[RunOptions]) -> DryRunResult:
    """Tell what `start` would start, and start nothing."""
    spec = make_spec(argv, options)
    return await port.call(DryRun(spec=spec, cwd=spec.cwd, workspace=spec.workspace))


async def dry_run_task(
    port: Port,
    name: str,
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    env: Mapping[str, Word | None] | None = None,
) -> DryRunResult:
    """Tell what a saved task would start, and run its `dry_run` command if it has one."""
    where, variables = folder(cwd, workspace), environment(env, pty=True)
    return await port.call(DryRun(name=name, cwd=where, workspace=workspace, env=variables, clear_env=True))
