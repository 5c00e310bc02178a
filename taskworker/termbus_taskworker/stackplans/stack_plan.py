"""Finds a folder's stack, and plans all of it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.stack_plans import TASK_PREFIX, FindStack, PlanStack, StackPlan
from termbus_taskworker.stackplans.ports import Ports
from termbus_taskworker.stackplans.process_plan import plan_process
from termbus_taskworker.taskfiles.ordering import Node, stack_order
from termbus_taskworker.taskfiles.process import PROCESS_PREFIX, Process
from termbus_taskworker.taskfiles.run_spec import SpecBuilder
from termbus_taskworker.taskfiles.search_path import SearchPath
from termbus_taskworker.taskfiles.stack_file import WHERE_STACKS_ARE, StackFile, read_stack
from termbus_taskworker.taskfiles.task_index import TaskIndex, has_task_file


def find_stack(request: FindStack) -> Path:
    path = SearchPath(request.place, request.search_up, lambda folder: has_task_file(folder) or read_stack(folder))
    if folder := next(filter(read_stack, path.folders), None):
        return folder
    raise _no_stack(path)


def plan_stack(request: PlanStack, config: Config) -> StackPlan:
    path = SearchPath(request.place)
    index = TaskIndex(path.start, path.start)
    if index.stack is None and not request.background:
        raise _no_stack(path)
    processes = _checked(index.stack, config.limits.stack_processes) if index.stack else []
    background = [index.find(key.removeprefix(TASK_PREFIX)) for key in request.background]
    nodes = stack_order(index, [*processes, *background])
    builder = SpecBuilder(index.folder, request.place.root, request.env, request.clear_env, config)
    ports = Ports(processes, request, builder.inherited)
    keys = dict.fromkeys([*(process.key for process in processes), *nodes])
    warnings = [*(index.stack.warnings if index.stack else []), *_ambiguous_needs(index, nodes.values())]
    all_needs: dict[str, set[str]] = {}
    for key, (_, needs) in nodes.items():
        all_needs[key] = {need.key for need in needs}.union(*(all_needs[need.key] for need in needs))
    return StackPlan([plan_process(nodes[key], all_needs[key], ports, builder) for key in keys], warnings)


def _no_stack(path: SearchPath) -> TermbusError:
    return TermbusError("NOT_FOUND", f"there is no stack in {path}: a stack is {WHERE_STACKS_ARE}")


def _checked(stack: StackFile, limit: int) -> list[Process]:
    if stack.problems:
        raise TermbusError("INVALID", stack.problems[0])
    processes = list(stack.processes.values())
    if len(processes) > limit:
        raise processes[limit].error(f"a stack has at most {limit} processes: raise limits.stack_processes")
    return processes


def _ambiguous_needs(index: TaskIndex, nodes: Iterable[Node]) -> Iterator[str]:
    """A server's script often has its process's name, and a wait for that script to end would never be over."""
    for task, _ in nodes:
        for name in task.needs:
            meant = index.dependency(task, name)
            if meant and not isinstance(meant, Process) and name != task.name and index.process(name):
                why = f"{task.name!r} waits for the task {name!r} of {meant.source} to end"
                yield task.error(f'{why}: for the process, write "{PROCESS_PREFIX}{name}"', "needs").message
