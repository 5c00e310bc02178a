"""A dry run: what each step would start, and what the task's `dry_run` command says."""

import asyncio
import os
import signal

from msgspec import structs

from termbus_contracts.config import KIB, Config
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import DryRunResult
from termbus_contracts.runs import RunSpec
from termbus_contracts.stack_plans import TASK_PREFIX
from termbus_contracts.traits import Traits, with_traits
from termbus_contracts.workers import PlanTask
from termbus_taskworker.taskfiles.planning import plan_task
from termbus_taskworker.taskfiles.shells.dialect import with_arguments
from termbus_workercore.launching.launch import Launch, resolve
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT
from termbus_workercore.records.parser import RecordParser
from termbus_workercore.run.side_command import MAX_STREAM_BYTES, Captured, run_and_capture
from termbus_workercore.system.interface import RECORDS

# A dry run cannot be stopped, since it is not a run, and its caller is waiting for the reply.
MAX_SECONDS = 60.0
# A command that prints its ordinary output to the records descriptor earns a warning for each line.
_MAX_RECORD_WARNINGS = 10
# A shell's exit codes.
_CANNOT_EXECUTE, _NOT_FOUND, _SIGNALLED = 126, 127, 128


async def dry_run(request: PlanTask, traits: Traits, config: Config) -> DryRunResult:
    result, spec, launch = await asyncio.to_thread(_prepare, request, traits, config)
    if launch is None:
        return result
    result.executed = True
    if spec.elevate:
        result.warnings.append("the `dry_run` command is not elevated, since it has no terminal to ask on")
    timeout = min(spec.timeout or MAX_SECONDS, MAX_SECONDS)
    try:
        captured = await run_and_capture(launch, timeout)
    except OSError as error:
        result.exit_code = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_EXECUTE
        result.warnings.append(printable(f"the `dry_run` command {launch.argv[0]!r} did not start: {error.strerror}"))
        return result
    result.warnings += captured.warnings
    _add_exit(result, captured, timeout)
    await asyncio.to_thread(_add_output, result, captured, spec, config)
    return result


def _prepare(request: PlanTask, traits: Traits, config: Config) -> tuple[DryRunResult, RunSpec, Launch | None]:
    result = DryRunResult([])
    planned, command = plan_task(request, config)
    for step in planned.steps:
        result.plans.append(_launch(spec := LaunchSpec.of(step.spec), request, config).plan(spec))
        if not os.path.isdir(step.spec.cwd or ""):
            result.warnings.append(printable(f"the folder of {step.name!r}, {step.spec.cwd}, does not exist yet"))
        if step.processes:
            waits_for = ", ".join(map(_member_text, step.processes))
            result.warnings.append(printable(f"{step.name!r} first waits for the folder's stack to start {waits_for}"))
    step = planned.steps[-1]
    if command is None:
        return result, step.spec, None
    on_pipes = structs.replace(with_traits(step.spec, traits), kind="task", pty=False, elevate=False)
    piped = LaunchSpec.of(on_pipes)
    launch = resolve(piped, request.place.root, config, WORKER_ENVIRONMENT.for_run(piped))
    try:
        return result, step.spec, launch.with_command(with_arguments(command, request.args))
    except TermbusError as error:
        raise TermbusError(error.code, f"the `dry_run` command of {step.name!r} cannot run: {error}") from None


def _member_text(key: str) -> str:
    return f"the task {key.removeprefix(TASK_PREFIX)!r}" if key.startswith(TASK_PREFIX) else f"the process {key!r}"


def _launch(spec: LaunchSpec, request: PlanTask, config: Config) -> Launch:
    if spec.cwd is None or os.path.isdir(spec.cwd):
        return resolve(spec, request.place.root, config, WORKER_ENVIRONMENT.current())
    elsewhere = resolve(
        structs.replace(spec, cwd=request.place.cwd), request.place.root, config, WORKER_ENVIRONMENT.current()
    )
    return structs.replace(elsewhere, cwd=spec.cwd)


def _add_exit(result: DryRunResult, captured: Captured, timeout: float) -> None:
    if captured.exit is None:
        result.warnings.append(f"the `dry_run` command was stopped, since it had not ended after {timeout:g} s")
    elif name := captured.exit.signal:
        number = signal.Signals.__members__.get(name)
        result.exit_code = _SIGNALLED + number if number else None
        result.warnings.append(f"the `dry_run` command was ended by {name}")
    else:
        result.exit_code = captured.exit.code


def _add_output(result: DryRunResult, captured: Captured, spec: RunSpec, config: Config) -> None:
    result.stdout, result.stderr = bytes(captured.streams["stdout"]), bytes(captured.streams["stderr"])
    if captured.cut_short:
        result.warnings.append(f"only the first {MAX_STREAM_BYTES // KIB} KiB of each stream are kept")
    skipped: list[str] = []
    for stream in (RECORDS, "stdout", "stderr") if spec.records_from_output else (RECORDS,):
        lines = RecordParser(config.limits.record_bytes, skipped.append if stream == RECORDS else None)
        result.records += [record for _, record in lines.feed(bytes(captured.streams[stream]) + b"\n")]
    result.warnings += skipped[:_MAX_RECORD_WARNINGS]
