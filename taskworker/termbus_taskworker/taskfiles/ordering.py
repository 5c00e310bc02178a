"""The order in which a task and all that it needs are run. No I/O."""

from typing import NamedTuple

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles.catalog import Catalog
from termbus_taskworker.taskfiles.task import Task

# Each step is a run that carries a whole environment, and all of them travel in one message.
MAX_STEPS = 200


class Ordered(NamedTuple):
    task: Task
    needs: list[str]


def in_order(catalog: Catalog, task: Task) -> list[Ordered]:
    """Each step once and after those that it waits for, so `task` is last. Raises the reason why it cannot run."""
    walk = _Walk(catalog)
    walk.visit(task, [])
    return list(walk.steps.values())


class _Walk:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._path: list[str] = []
        self._endless: dict[str, str] = {}
        """For each step that never ends, the background task that is the cause."""
        self.steps: dict[str, Ordered] = {}

    def visit(self, task: Task, behind: list[str]) -> None:
        """`behind` are the steps that come before this one in a sequence."""
        if task.name in self.steps:
            return
        self._check(task)
        self._path.append(task.name)
        needs: list[str] = []
        for name in task.needs:
            if (needed := self._catalog.needed(task, name)) is None:
                raise _refusal(f"{task.name!r} needs {name!r}, which is not a task{self._catalog.advice(name)}")
            self.visit(needed, behind + needs if task.in_sequence else behind)
            needs.append(needed.name)
        self._path.pop()
        self._add(task, list(dict.fromkeys(behind + needs)))

    def _check(self, task: Task) -> None:
        if task.name in self._path:
            cycle = [*self._path[self._path.index(task.name) :], task.name]
            raise _refusal(f"these tasks need each other in a cycle: {' -> '.join(cycle)}")
        if task.problem:
            raise _refusal(f"it needs {task.name!r}, which cannot run: {task.problem}" if self._path else task.problem)
        if len(self.steps) + len(self._path) >= MAX_STEPS:
            raise _refusal(f"with all that it needs, it has more than {MAX_STEPS} steps")

    def _add(self, task: Task, needs: list[str]) -> None:
        endless = next((self._endless[name] for name in needs if name in self._endless), None)
        if endless and task.command:
            why = "which only VS Code can tell to be ready: run the two separately"
            raise _refusal(f"{task.name!r} would wait for ever for the background task {endless!r}, {why}")
        if endless or task.endless:
            self._endless[task.name] = endless or task.name
        self.steps[task.name] = Ordered(task, needs)


def _refusal(why: str) -> TermbusError:
    return TermbusError("INVALID", why)
