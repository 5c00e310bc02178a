"""A stack's members, which are its processes and the tasks that they need, each under the name that is shown for it."""

from termbus_contracts.operations.stacks import ProcessInfo, StackStatus
from termbus_contracts.runs import Run
from termbus_contracts.stack_plans import TASK_PREFIX


def members(status: StackStatus) -> dict[str, ProcessInfo]:
    """The processes come first."""
    return {it.name: it for it in status.processes} | {_task_label(status, it.name): it for it in status.tasks}


def label_of(status: StackStatus, run: Run) -> str | None:
    """The member that this run is one start of. A run that only needs the stack's processes has none."""
    return _task_label(status, run.process) if run.process and run.task else run.process


def _task_label(status: StackStatus, name: str) -> str:
    return TASK_PREFIX + name if any(it.name == name for it in status.processes) else name
