"""Tasks as a listing shows them."""

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskInfo, TaskList
from termbus_taskworker.taskfiles.catalog import Catalog
from termbus_taskworker.taskfiles.ordering import in_order
from termbus_taskworker.taskfiles.task import Task


def list_tasks(catalog: Catalog) -> TaskList:
    return TaskList([describe(catalog, task) for task in catalog.tasks.values()], catalog.problems)


def describe(catalog: Catalog, task: Task) -> TaskInfo:
    problem = None
    try:
        in_order(catalog, task)
    except TermbusError as error:
        problem = error.message
    return TaskInfo(
        name=task.name,
        source=task.source,
        command=task.command,
        needs=[needed.name if (needed := catalog.needed(task, name)) else name for name in task.needs],
        has_dry_run=task.has_dry_run,
        problem=problem,
    )
