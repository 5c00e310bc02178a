"""From a task's name to the RunSpec of each of its steps."""

import os
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_contracts.runs import RunSpec
from termbus_contracts.workers import PlanTask, Step, Steps
from termbus_taskworker.taskfiles.env_file import read_env_file
from termbus_taskworker.taskfiles.inputs import input_values, inputs_of
from termbus_taskworker.taskfiles.ordering import OrderedTask, in_order
from termbus_taskworker.taskfiles.search_path import SearchPath
from termbus_taskworker.taskfiles.task import Invocation
from termbus_taskworker.taskfiles.unattended import without_pagers_and_editors
from termbus_workercore.launching.environment import child_environment
from termbus_workercore.launching.folders import resolve_folder
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT

# A task that only gathers others is still a run, so that there is one thing to wait for.
_NOTHING = "exit 0"


class PlannedTask(NamedTuple):
    steps: Steps
    dry_run: list[str] | str | None
    """That of the task that was named."""


def plan_task(request: PlanTask, config: Config) -> PlannedTask:
    index, task = SearchPath(request.place, request.search_up).find(request.name)
    current, steps = task, []
    try:
        order = in_order(index, task)
        if request.args and not task.command:
            raise TermbusError("INVALID", "it has no command of its own to give the arguments to")
        inputs = inputs_of(ordered.task for ordered in order)
        invocation = _invocation(index.folder, input_values(inputs, request.inputs), request, config)
        for current, needs in order:
            assert current.define, "a task with no definition has a problem, and is never put in order"
            definition = current.define(invocation._replace(args=request.args if current is task else []))
            spec = _spec(OrderedTask(current, needs), definition, index.folder, invocation.variables, request, config)
            steps.append(Step(current.name, spec, needs))
    except TermbusError as error:
        within = "" if current is task else f"it needs {current.name!r}, which cannot run: "
        raise TermbusError(error.code, f"the task {task.name!r} cannot run: {within}{error}") from None
    secret_inputs = [wanted.name for wanted in inputs if wanted.password]
    return PlannedTask(Steps(steps, str(index.folder), secret_inputs), definition.dry_run)


def _invocation(folder: Path, inputs: dict[str, str], request: PlanTask, config: Config) -> Invocation:
    caller = LaunchSpec(env=request.env, clear_env=request.clear_env)
    inherited = child_environment(caller, None, config, WORKER_ENVIRONMENT.for_run(caller), str(folder)).variables
    return Invocation(inherited, lambda name: any(fnmatch(name, pattern) for pattern in config.env.deny), [], inputs)


def _spec(
    ordered: OrderedTask,
    definition: TaskDefinition,
    folder: Path,
    inherited: Mapping[str, str],
    request: PlanTask,
    config: Config,
) -> RunSpec:
    task, needs = ordered
    own_env = _files_env(definition, folder, inherited) | definition.env
    fields = {name: getattr(definition, name) for name in RunSpec.__struct_fields__} | {
        "name": definition.name or task.name,
        "cwd": _cwd(folder, definition.cwd, request.place.root, may_come_later=bool(needs)),
        "env": _callers_env(definition, request, config) | own_env,
        "clear_env": definition.clear_env or request.clear_env,
    }
    # Values from JSON and from the environment have not been through the contract yet.
    spec = wire.validate(fields, RunSpec, task.source)
    if not task.command and spec.kind == "task":
        spec = structs.replace(spec, shell=_NOTHING, pty=False)
    elif spec.pty is None:
        needs_pipes = spec.detached or spec.backpressure or spec.stdin == "pipe"
        spec = structs.replace(spec, pty=(request.pty or spec.on_pty) and not needs_pipes)
    if why := spec.contradiction():
        raise TermbusError("INVALID", f"{task.source}: {why}")
    # A terminal is there for a person to come to.
    if spec.on_pty and spec.kind == "task" and not request.attached:
        spec.env |= without_pagers_and_editors({} if definition.clear_env else inherited, own_env)
    return spec


def _cwd(folder: Path, written: str | None, root: str | None, may_come_later: bool) -> str:
    cwd = Path(os.path.realpath(folder / os.path.expanduser(written or "")))
    # An earlier step may create the folder. It is checked again when its own step starts.
    if may_come_later and not os.path.lexists(cwd) and (root is None or cwd.is_relative_to(os.path.realpath(root))):
        return str(cwd)
    return str(resolve_folder(str(cwd), root))


def _callers_env(definition: TaskDefinition, request: PlanTask, config: Config) -> dict[str, str | None]:
    if not (definition.clear_env and request.clear_env):
        return request.env
    # The caller has sent its whole environment, and that is what this task asks to be rid of.
    cleared = LaunchSpec(clear_env=True, pass_env=definition.pass_env)
    sent = {name: value for name, value in request.env.items() if value is not None}
    kept = child_environment(cleared, None, config, sent, "").variables
    return {name: value for name, value in kept.items() if name != "PWD"}


def _files_env(definition: TaskDefinition, folder: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    env: dict[str, str] = {}
    for name in [definition.env_file] if isinstance(definition.env_file, str) else definition.env_file or []:
        if (values := read_env_file(folder, name, {**inherited, **env})) is None:
            raise TermbusError("INVALID", f"its `env_file` {name} does not exist in {folder}")
        env |= values
    return env
