"""Operations on live processes. Their worker answers them; for a run that has ended the answer is CONFLICT."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.fields import Cells, Count, Done, Id, Label, NonEmptyText, Request, Seconds, Signal
from termbus_contracts.operations.catalog import AboutRun
from termbus_contracts.themes import ThemeName


class Typed(Struct):
    offset: int
    """Where the output stood when the input arrived."""


class Input(AboutRun[Typed]):
    """Send `data`, then the named `keys`. It is taken whole and in order, or refused whole."""

    op = "input"
    answered_by = "worker"
    duration = "timeout"
    repeat = "with_seq"

    data: bytes = b""
    keys: list[Label] = []
    writer: Label | None = None
    seq: Count | None = None
    """With `writer`: input whose `seq` is not above that writer's last one is a repeat, and is not sent again."""
    viewer: Label | None = None
    """The terminal takes the size that this viewer last asked for."""
    timeout: Seconds = 0.0
    """How long to wait for room, behind input that the process has not read, before the answer is BUSY."""
    paste: bool = False
    """Send `data` as a terminal sends a paste: in brackets, if the program has asked for those."""


MAX_NOTIFY_TEXT = 4096


class Notify(AboutRun[Done]):
    """The run needs its user. It is `waiting` until someone answers."""

    op = "notify"
    answered_by = "worker"
    repeat = "never"

    text: Annotated[str, Meta(max_length=MAX_NOTIFY_TEXT)] = ""


class CloseStdin(AboutRun[Done]):
    """Give a piped task end-of-file, after the input that is waiting."""

    op = "close_stdin"
    answered_by = "worker"
    repeat = "safe"


class SendSignal(AboutRun[Done]):
    """Signal the run's process group: on a PTY, the one in the foreground."""

    op = "signal"
    answered_by = "worker"
    repeat = "never"

    signal: Signal


class Resize(AboutRun[Done]):
    """Set the size of the run's PTY. A size that a `viewer` asked for holds until that viewer is released."""

    op = "resize"
    answered_by = "worker"
    repeat = "safe"

    cols: Cells
    rows: Cells
    viewer: Label | None = None
    theme: ThemeName | None = None


class Held(Done):
    window: Count = 0
    """How far past `ack` the run may write before it waits. 0 if that is not known."""


class Hold(AboutRun[Held]):
    """Be the one reader of a run with `backpressure` for `lease` seconds more, having consumed all below `ack`."""

    op = "hold"
    answered_by = "worker"
    repeat = "safe"

    viewer: Label
    ack: Count = 0
    lease: Annotated[float, Meta(ge=1, le=3600)] = 30.0


class Release(AboutRun[Done]):
    """The viewer leaves: its size no longer counts, and a run that it held is stopped. Fine for an ended run."""

    op = "release"
    answered_by = "worker"
    repeat = "safe"

    viewer: Label


class RunUsage(Struct):
    id: str
    cpu_percent: float
    """Of one core, since the previous `usage` request."""
    memory: int
    """Resident bytes."""
    programs: list[str]
    """The names of the processes in its tree, other than its first."""


class UsageList(Struct, omit_defaults=True):
    usage: list[RunUsage]
    unknown: list[str] = []
    """The ids of running runs whose worker did not answer."""


class GetUsage(Request[UsageList]):
    """What the whole trees of these runs use. Runs that are not running are left out."""

    op = "usage"
    repeat = "safe"
    costly = True

    ids: Annotated[list[Id], Meta(max_length=1000)]


class NamedProcess(Struct):
    pid: int
    name: str
    run: str | None
    error: str | None = None
    """Why it could not be killed."""


class ProcessList(Struct):
    processes: list[NamedProcess]


class Kill(Request[ProcessList]):
    """Kill the processes whose program has exactly this name or full path: among the runs, or `everywhere`."""

    op = "kill"
    repeat = "never"

    name: NonEmptyText
    everywhere: bool = False
    list_only: bool = False
