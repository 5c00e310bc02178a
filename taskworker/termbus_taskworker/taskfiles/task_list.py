"""Tasks as a listing shows them."""

from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDetails, TaskInfo, TaskList
from termbus_taskworker.taskfiles.inputs import inputs_of
from termbus_taskworker.taskfiles.ordering import in_order
from termbus_taskworker.taskfiles.search_path import SearchPath
from termbus_taskworker.taskfiles.task import Task
from termbus_taskworker.taskfiles.task_index import TaskIndex


def list_tasks(path: SearchPath) -> TaskList:
    listing = TaskList([], [])
    nearer: list[TaskIndex] = []
    for index in path.indexes():
        reachable = (task for task in index.tasks.values() if not any(other.claims(task.name) for other in nearer))
        listing.tasks += [describe(index, task) for task in reachable]
        listing.problems += index.problems
        nearer.append(index)
    return listing


def describe(index: TaskIndex, task: Task) -> TaskInfo:
    problem, steps = None, [task]
    try:
        steps = [ordered.task for ordered in in_order(index, task)]
    except TermbusError as error:
        problem = error.message
    return TaskInfo(
        name=task.name,
        source=index.way_up + task.source,
        command=task.command,
        needs=[need.reference if (need := index.dependency(task, name)) else name for name in task.needs],
        has_dry_run=task.has_dry_run,
        problem=problem,
        inputs=inputs_of(steps),
    )


def details(index: TaskIndex, task: Task) -> TaskDetails:
    return TaskDetails(**structs.asdict(describe(index, task)), task=task.saved)
