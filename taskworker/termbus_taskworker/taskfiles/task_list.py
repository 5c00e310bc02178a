"""Tasks as a listing shows them."""

from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDetails, TaskInfo, TaskList
from termbus_taskworker.taskfiles.inputs import inputs_of
from termbus_taskworker.taskfiles.ordering import in_order
from termbus_taskworker.taskfiles.search_path import SearchPath
from termbus_taskworker.taskfiles.task import Task
from termbus_taskworker.taskfiles.task_index import MAX_PROBLEMS_PER_FILE, TaskIndex


def list_tasks(path: SearchPath) -> TaskList:
    listing = TaskList([], [])
    nearer: list[TaskIndex] = []
    for index in path.indexes():
        reachable = (task for task in index.tasks.values() if not any(other.claims(task.name) for other in nearer))
        listing.tasks += [describe(index, task) for task in reachable]
        listing.problems += dict.fromkeys([*index.problems, *_process_problems(index)])
        nearer.append(index)
    return listing


def _process_problems(index: TaskIndex) -> list[str]:
    """Those of `[processes]`. A Procfile's are already known, since its lines are tasks."""
    problems = index.stack.problems if index.stack and not index.stack.is_procfile else []
    return [index.way_up + problem for problem in problems[:MAX_PROBLEMS_PER_FILE]]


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
        id=task.id,
    )


def details(index: TaskIndex, task: Task) -> TaskDetails:
    return TaskDetails(**structs.asdict(describe(index, task)), task=task.saved)
