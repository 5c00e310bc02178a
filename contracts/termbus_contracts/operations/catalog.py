"""Operations on the catalog of runs, which the broker answers."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from termbus_contracts.events import Activity
from termbus_contracts.fields import (
    Cells,
    Count,
    Done,
    EnvChanges,
    Id,
    Label,
    NonEmptyText,
    OsText,
    PageSize,
    R,
    Request,
    Seconds,
    Signal,
    VariableName,
)
from termbus_contracts.runs import Run, RunSpec


class AboutRun(Request[R]):
    """A request that names one run."""

    id: Id


class Get(AboutRun[Run]):
    """The run as it is now."""

    op = "get"
    repeat = "safe"


class Find(Request[Run]):
    """The run that a person means by `target`: a whole id, or else a name, or else the start of one id.

    A name means the live run that has it, or else the newest ended one. Several live ones give CONFLICT.
    """

    op = "find"
    repeat = "safe"

    target: Label
    cwd: NonEmptyText | None = None
    """The caller's folder. Where the runs of its project have the name, those of other projects do not count."""


class FindOrRun(Request[Run]):
    """The live run whose id or name is the spec's `name`, or else a new run of the spec. Two at once start one."""

    op = "find_or_run"
    repeat = "with_key"

    spec: RunSpec
    cwd: NonEmptyText | None = None
    """The caller's folder, whose project is preferred if several live runs have the name."""


Until = Literal["ended", "waiting", "idle"]


class Wait(AboutRun[Run]):
    """The run, once it has ended or has the substate `until`. Past `timeout` the answer is TIMEOUT, and it goes on."""

    op = "wait"
    duration = "timeout"
    repeat = "safe"

    timeout: Seconds | None = None
    until: Until = "ended"


class WaitAny(Request[Run]):
    """As `wait`, for the first of several runs to get there. Of those that are there already, that is the earliest."""

    op = "wait_any"
    duration = "timeout"
    repeat = "safe"

    ids: Annotated[list[Id], Meta(min_length=1, max_length=10_000)]
    timeout: Seconds | None = None
    until: Until = "ended"


class MarkSeen(AboutRun[Run]):
    """Someone has seen the run's `attention`, so no viewer need show it any more."""

    op = "mark_seen"
    repeat = "safe"

    count: Count | None = None
    """The `count` of the attention that was seen. A later one stays unseen."""


class Stop(AboutRun[Run]):
    """End the run, its steps and their whole trees, and answer when they are gone. An ended run is left as it is."""

    op = "stop"
    duration = "unbounded"
    repeat = "safe"

    first_signal: Signal | None = None


class Rerun(AboutRun[Run]):
    """Run the same spec under a new id. A saved task is planned afresh, and a terminal starts in its last folder."""

    op = "rerun"
    repeat = "with_key"

    env: EnvChanges = {}
    cols: Cells | None = None
    rows: Cells | None = None
    caller_env: dict[VariableName, OsText] = {}
    """The caller's environment. Only the secrets that were erased from the stored spec are taken from it."""
    after: list[Id] = []
    """The runs that must succeed first. Those that the old run came after do not count."""
    inputs: dict[Label, OsText] = {}
    """For a saved task: values for `${input:NAME}`, in place of the old ones. A password is not stored."""
    reuse: bool = False
    """If its `restarted_as` is live, that run is the result, and nothing starts."""


class Remove(AboutRun[Run]):
    """Forget the run and delete its output. A live run is refused, unless `force` stops it first."""

    op = "remove"
    duration = "unbounded"
    repeat = "safe"

    force: bool = False


class Rename(AboutRun[Run]):
    """Change the run's name."""

    op = "rename"
    repeat = "safe"

    name: Label


class RunPage(Struct):
    runs: list[Run]
    cursor: str | None = None


class ListRuns(Request[RunPage]):
    """Runs, newest first. Pass a page's `cursor` to get the next one."""

    op = "list"
    repeat = "safe"
    costly = True

    status: list[Literal["queued", "running", "succeeded", "failed", "stopped", "lost", "skipped"]] = []
    kind: Literal["task", "terminal"] | None = None
    workspace: Id | None = None
    group: Label | None = None
    id_prefix: Id | None = None
    search: Label | None = None
    """Text that the id, the name or the command contains, in any letter case."""
    limit: PageSize = 100
    cursor: str | None = None
    parent: Id | None = None
    """Only the steps of this run."""
    named: bool = False
    """Only the runs that `find` knows by their name."""
    stack: NonEmptyText | None = None
    """Only the runs of the stack with this root."""
    substate: Literal["working", "waiting", "idle"] | None = None


class ActivityPage(Struct):
    entries: list[Activity]
    more: bool = False
    """Whether there are further entries in the direction that was asked for."""


class ListActivity(Request[ActivityPage]):
    """Entries in order: the first ones past `after`, or else the last ones, short of `before` if that is given."""

    op = "activity"
    repeat = "safe"

    after: Count | None = None
    before: Count | None = None
    limit: PageSize = 100


class WorkerStatus(Struct):
    name: str
    kind: str
    reachable: bool
    runs: int


class BusStatus(Struct):
    version: str
    running: int
    queued: int
    workers: list[WorkerStatus]
    problems: list[str]
    """What needs a person's attention: a full disk, a damaged file that was set aside."""
    features: list[str] = []
    """The operations that it has, and as `op.field` the arguments that were added after an operation's release."""


class GetStatus(Request[BusStatus]):
    """What the broker knows about itself and its workers."""

    op = "status"
    repeat = "safe"


class RunList(Struct):
    runs: list[Run]


class ForgetWorker(Request[RunList]):
    """Give up on a worker that is not coming back. Its live runs end `lost`, and are the result."""

    op = "worker_forget"
    repeat = "safe"

    name: Id


class Shutdown(Request[Done]):
    """Stop every queued run and accept no more, as the first step of `termbus down`."""

    op = "shutdown"
    repeat = "safe"
