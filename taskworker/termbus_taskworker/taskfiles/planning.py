"""From a task's name to the RunSpec of each of its steps."""

from typing import NamedTuple

from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.workers import PlanTask, Step, Steps
from termbus_taskworker.taskfiles.inputs import input_values, inputs_of
from termbus_taskworker.taskfiles.ordering import in_order
from termbus_taskworker.taskfiles.run_spec import SpecBuilder
from termbus_taskworker.taskfiles.search_path import SearchPath


class PlannedTask(NamedTuple):
    steps: Steps
    dry_run: list[str] | str | None
    """That of the task that was named."""


def plan_task(request: PlanTask, config: Config) -> PlannedTask:
    index, task = SearchPath(request.place, request.search_up).find(request.name)
    builder = SpecBuilder(
        index.folder, request.place.root, request.env, request.clear_env, config, request.pty, request.attached
    )
    current, steps = task, []
    try:
        order = in_order(index, task)
        if request.args and not task.command:
            raise TermbusError("INVALID", "it has no command of its own to give the arguments to")
        inputs = inputs_of(ordered.task for ordered in order)
        invocation = builder.invocation(input_values(inputs, request.inputs), builder.inherited)
        for current, needs, processes in order:
            assert current.define, "a task with no definition has a problem, and is never put in order"
            definition = current.define(invocation._replace(args=request.args if current is task else []))
            own_env = builder.files_env(definition, builder.inherited) | definition.env
            cwd = builder.cwd(definition, may_come_later=bool(needs or processes))
            spec = builder.spec(current, definition, own_env, cwd)
            steps.append(Step(current.name, spec, needs, processes, current.id))
    except TermbusError as error:
        within = "" if current is task else f"it needs {current.name!r}, which cannot run: "
        raise TermbusError(error.code, f"the task {task.name!r} cannot run: {within}{error}") from None
    secret_inputs = [wanted.name for wanted in inputs if wanted.password]
    return PlannedTask(Steps(steps, str(index.folder), secret_inputs), definition.dry_run)
