"""The order in which tasks and processes start, with all that they need. No I/O."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles.process import Process
from termbus_taskworker.taskfiles.task import Task
from termbus_taskworker.taskfiles.task_index import TaskIndex

# This bounds the size of a plan, which is one message with a whole environment for each step.
MAX_STEPS = 200
# The sort recurses, and a config may allow more processes than Python allows frames.
_MAX_DEPTH = 500


class OrderedTask(NamedTuple):
    task: Task
    needs: list[str]
    """The names of earlier steps."""
    processes: list[str]
    """The keys of what it waits for in the folder's stack."""


class Node(NamedTuple):
    task: Task
    needs: list[Task]


class _EndlessWait(TermbusError):
    pass


def in_order(index: TaskIndex, task: Task) -> list[OrderedTask]:
    """Each step once, after those that it waits for, so `task` is last. Raises TermbusError if it cannot run."""
    sort = _TopologicalSort(index, lambda need: isinstance(need, Process))
    try:
        # Background tasks that are only gathered are steps, which show their output and stop with the task.
        steps = sort.of([task])
    except _EndlessWait:
        sort = _TopologicalSort(index, lambda need: isinstance(need, Process) or bool(need.ready_output))
        steps = sort.of([task])
    in_stack = stack_order(index, (need for need, _ in sort.left_out.values()))
    for need, earlier in sort.left_out.values():
        _check_sequence(index, need, earlier)
    return [
        OrderedTask(
            step,
            [need.name for need in needs if need.key in steps],
            # A step that the stack runs too waits for that run, so that the two never run at once.
            [need.key for need in needs if need.key not in steps] + ([step.key] if step.key in in_stack else []),
        )
        for step, needs in steps.values()
    ]


def stack_order(index: TaskIndex, roots: Iterable[Task]) -> dict[str, Node]:
    """The roots and all that they need, by key, each after its needs. An error has the file and line."""
    return _TopologicalSort(index, lambda _: False, for_stack=True).of(roots)


def _check_sequence(index: TaskIndex, need: Task, earlier: list[Task]) -> None:
    """The stack starts `need` as soon as the task is asked for, so only its needs there can hold it back."""
    before = stack_order(index, [need]) if earlier else {}
    if first := next((task for task in earlier if task.key not in before), None):
        why = f"{need.name!r} stays up in the stack, where it cannot wait its turn after {first.name!r} in a sequence"
        raise TermbusError("INVALID", f"{why}: make {need.name!r} itself depend on {first.name!r}")


def _always_before(index: TaskIndex, task: Task) -> list[Task]:
    """What comes before the task in a sequence, wherever it is needed."""
    sequences = []
    for other in (*index.tasks.values(), *(index.stack.processes.values() if index.stack else ())):
        needs = {need.key: need for name in other.needs if (need := index.dependency(other, name))}
        if task.key in needs:
            sequences.append(dict(list(needs.items())[: list(needs).index(task.key)]) if other.in_sequence else {})
    return [need for first in sequences[:1] for key, need in first.items() if all(key in it for it in sequences)]


class _TopologicalSort:
    def __init__(self, index: TaskIndex, is_left_out: Callable[[Task], bool], for_stack: bool = False) -> None:
        """What `is_left_out` stays among the needs of others, and is not followed."""
        self._index = index
        self._is_left_out = is_left_out
        self._for_stack = for_stack
        self._path: dict[str, Task] = {}
        self._task_count = 0
        self._endless: dict[str, Task] = {}
        """For each step that never ends, the background task that is the cause."""
        self._nodes: dict[str, Node] = {}
        self.left_out: dict[str, Node] = {}
        """Each with what comes before it in a sequence."""

    def of(self, roots: Iterable[Task]) -> dict[str, Node]:
        for root in roots:
            self._visit(root, [])
        return self._nodes

    def _visit(self, task: Task, earlier: list[Task]) -> None:
        """`earlier` are what this one must wait for because they come before it in a sequence."""
        if task.key in self._nodes:
            return
        self._check(task)
        self._path[task.key] = task
        # What stays up has the same needs whoever asks for it.
        if self._for_stack and (isinstance(task, Process) or task.ready_output):
            earlier = []
            for before in _always_before(self._index, task) if task.ready_output else ():
                self._visit(before, earlier.copy())
                earlier.append(before)
        needs: list[Task] = []
        for name in task.needs:
            dependency = self._dependency(task, name)
            preceding = earlier + needs if task.in_sequence else earlier
            if self._is_left_out(dependency):
                self.left_out.setdefault(dependency.key, Node(dependency, preceding))
            else:
                self._visit(dependency, preceding)
            needs.append(dependency)
        self._add(task, list({need.key: need for need in earlier + needs}.values()))
        del self._path[task.key]

    def _dependency(self, task: Task, name: str) -> Task:
        if (dependency := self._index.dependency(task, name)) is None:
            raise self._invalid(f"{task.name!r} needs {name!r}, {self._index.unknown_need(name)}")
        if isinstance(dependency, Process) and dependency.rules.schedule:
            raise self._invalid(f"{task.name!r} needs {name!r}, which has a `schedule`, and so is never ready")
        return dependency

    def _check(self, task: Task) -> None:
        if task.key in self._path:
            cycle = [*list(self._path.values())[list(self._path).index(task.key) :], task]
            what = "these" if any(isinstance(member, Process) for member in cycle) else "these tasks"
            raise self._invalid(f"{what} need each other in a cycle: {' -> '.join(member.name for member in cycle)}")
        if task.problem:
            why = f"it needs {task.name!r}, which cannot run: {task.problem}" if self._path else task.problem
            raise self._invalid(why)
        self._task_count += not isinstance(task, Process)
        if self._task_count > MAX_STEPS or len(self._path) >= _MAX_DEPTH:
            most = MAX_STEPS if self._task_count > MAX_STEPS else _MAX_DEPTH
            raise self._invalid(f"with all that it needs, it has more than {most} steps")

    def _add(self, task: Task, needs: list[Task]) -> None:
        endless = next((self._endless[need.key] for need in needs if need.key in self._endless), None)
        if endless and task.command:
            why = "which has no problem matcher with an `endsPattern` that tells when it is ready"
            if endless.ready_problem:
                why = f"whose pattern is at fault: {endless.error(f'`endsPattern` {endless.ready_problem}')}"
            error = self._invalid(f"{task.name!r} would wait for ever for the background task {endless.name!r}, {why}")
            raise _EndlessWait(error.code, error.message)
        if endless or (task.background and not (self._for_stack and task.ready_output)):
            self._endless[task.key] = endless or task
        self._nodes[task.key] = Node(task, needs)

    def _invalid(self, why: str) -> TermbusError:
        if self._for_stack and self._path:
            path = list(self._path.values())
            return next((task for task in reversed(path) if task.line_of()), path[-1]).error(why, "needs")
        return TermbusError("INVALID", why)
