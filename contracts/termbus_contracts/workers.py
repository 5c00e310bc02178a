"""Messages between the broker and its workers. Private, but the two ends can be of different releases.

A worker's DEALER socket has the worker's name as its identity. It receives requests as [ticket, request, uid, run] and
sends replies as [ticket, reply]. The broker passes a client's request, and the reply to it, through untouched. `run` is
empty unless that run has ended. A message whose ticket is empty is a notice, which has no reply.

A worker sends what it knows about a run as a `Report` on its event socket, behind the output that came before it. That
is why a final status never overtakes output. A report holds the whole state, and is repeated until it is acknowledged.

`Hello` and `Welcome` tell each end the other's version. The newer end adapts, with workers_v1.py. Tags and field names
on the wire are those of version 1, where the names in the code differ.
"""

from typing import Any

from msgspec import Struct, field

from termbus_contracts.fields import Done, Request
from termbus_contracts.formats import WORKER_PROTOCOL
from termbus_contracts.launch import LaunchSpec, ProcessState
from termbus_contracts.log_search import SearchLogs
from termbus_contracts.operations.tasks import DryRunResult, Plan, TaskDefinition, TaskDetails, TaskInfo, TaskList
from termbus_contracts.runs import RunSpec
from termbus_contracts.traits import Traits

REPORT_TOPIC = b"\x00report"
HEARTBEAT_SECONDS = 1.0
"""How often a worker and the broker tell each other that they are there."""
MAX_MISSED_HEARTBEATS = 4
"""The listener counts these in its own ticks and not by the clock, so that a machine's sleep counts for nothing."""


class Notice(Struct, tag=True):
    """A message with no reply."""


class Hello(Notice):
    """A worker registers with the broker. It repeats this until it gets a `Welcome`."""

    kind: str
    instance: str
    """A random id of this process, which tells it from earlier workers of the same name."""
    runs: list[str] = field(name="held")
    """The uids of all its runs, except those whose end the broker has acknowledged."""
    predecessor: str | None = field(default=None, name="follows")
    """The previous worker's instance, if it shut down cleanly or left a journal of every run that it started.

    A run that was sent to that one and is missing from `runs` never started, and can be sent again.
    """
    disconnects: int = field(default=0, name="breaks")
    """How often its connection has broken. This tells a repeated hello from one that follows a new disconnection."""
    version: int = 1


class Welcome(Notice):
    """The broker has registered this worker."""

    version: int = 1


class Heartbeat(Notice, tag="Pulse"):
    instance: str
    problems: list[str] = []
    offsets: dict[str, int] = {}
    """By uid, the end of the output of each run that has printed since the last heartbeat."""


class Reregister(Notice, tag="Stranger"):
    """The broker got a heartbeat from a worker that it does not know, and wants a hello."""


class Start(Notice):
    """Start this run, unless that has been done already."""

    uid: str
    spec: LaunchSpec
    root: str | None
    """The workspace's folder, which must contain the run's cwd."""
    backup: bytes
    """The packed Run, which the worker does not read but returns in each report, for a catalog that has lost it."""
    version: int = WORKER_PROTOCOL


class Report(Struct):
    uid: str
    serial: int
    worker: str
    state: ProcessState
    backup: bytes
    refusal: str | None = None
    """The error code, if the run failed because its spec is wrong. `state.message` says how."""
    version: int = WORKER_PROTOCOL


class ReportAck(Notice, tag="Noted"):
    """The broker has stored this report."""

    uid: str
    serial: int


class ResendReports(Notice, tag="Recall"):
    """Report these runs again, since the catalog lacks them."""

    uids: list[str]


class Discard(Notice):
    """Delete the files of these ended runs."""

    uids: list[str]


FromWorker = Hello | Heartbeat
ToWorker = Welcome | Reregister | Start | ReportAck | ResendReports | Discard | Heartbeat


class TaskFolder(Struct):
    """A folder, and the workspace root that must contain it."""

    root: str | None
    cwd: str | None


class Step(Struct):
    """One run of a saved task. `needs` names earlier steps."""

    name: str
    spec: RunSpec
    needs: list[str] = []
    processes: list[str] = []
    """The keys of what it needs in the folder's stack: processes, and background tasks."""
    task_id: str | None = None


class Steps(Struct):
    steps: list[Step]
    folder: str = ""
    """The folder whose files define them."""
    secret_inputs: list[str] = []
    """The names of the inputs that are passwords, whose values must not be stored."""


class Folder(Struct):
    path: str


class ResolveFolder(Request[Folder]):
    op = "resolve_folder"
    answered_by = "taskworker"
    repeat = "safe"

    path: str


class Folders(Struct):
    paths: list[str]


class FilterByProject(Request[Folders]):
    """Those of `paths` that share a project with `cwd`: the nearest project that any of them is in."""

    op = "filter_by_project"
    answered_by = "taskworker"
    repeat = "safe"

    cwd: str
    paths: list[str]


class PlanRun(Request[Plan]):
    op = "plan_run"
    answered_by = "worker"
    repeat = "safe"

    spec: LaunchSpec
    root: str | None


class ReadTasks(Request[TaskList]):
    op = "read_tasks"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    search_up: bool = False


class ReadTask(Request[TaskDetails]):
    op = "read_task"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    name: str
    search_up: bool = False


class WriteTask(Request[TaskInfo]):
    op = "write_task"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    name: str
    task: TaskDefinition
    replace: bool
    merge: bool = False
    unset: list[str] = []


class RemoveTask(Request[Done]):
    op = "remove_task"
    answered_by = "taskworker"
    repeat = "never"

    place: TaskFolder
    name: str


class PlanTask(Request[Steps]):
    op = "plan_task"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    name: str
    env: dict[str, str | None]
    clear_env: bool
    args: list[str] = []
    inputs: dict[str, str] = {}
    pty: bool = True
    search_up: bool = False
    attached: bool = False


class DryRunTask(Request[DryRunResult]):
    op = "rehearse_task"
    answered_by = "taskworker"
    duration = "unbounded"
    repeat = "never"

    task: PlanTask
    traits: Traits | None = None
    """Defaults for the `dry_run` command."""
    plain: bool = False


class SubstateNow(Struct):
    substate: str | None


class GetSubstate(Request[SubstateNow]):
    """A run's substate as its worker has it. A report travels apart from replies, and may be behind them."""

    op = "get_substate"
    answered_by = "worker"
    repeat = "safe"


class Delivery(Struct):
    failures: list[str]
    """Why, for each receiver that did not take the message."""


class DeliverNotification(Request[Delivery]):
    """Give a message to the receivers of the broker's `[notify]`."""

    op = "deliver_notification"
    answered_by = "taskworker"
    duration = "unbounded"
    repeat = "never"

    message: str
    command: list[str] | None
    url: str | None
    seconds: float


WORKER_OPERATIONS: dict[str, type[Request[Any]]] = {
    request.op: request
    for request in (
        ResolveFolder,
        FilterByProject,
        PlanRun,
        ReadTasks,
        ReadTask,
        WriteTask,
        RemoveTask,
        PlanTask,
        DryRunTask,
        SearchLogs,
        GetSubstate,
        DeliverNotification,
    )
}
