"""Topics, and the bodies that are published under them."""

from typing import Annotated

from msgspec import Meta, Struct

RUNS = "runs"
STACKS = "stacks"
ACTIVITY = "activity"
BEAT = "beat"
REQUEST = "request"


def run_prefix(kind: str, id: str) -> str:
    """What every topic of one run starts with. The last colon keeps run `a` from matching run `ab`."""
    return f"{'term' if kind == 'terminal' else 'task'}:{id}:"


def output_topic(kind: str, id: str) -> str:
    return run_prefix(kind, id) + ("data" if kind == "terminal" else "output")


def status_topic(kind: str, id: str) -> str:
    return run_prefix(kind, id) + "status"


def change_topic(kind: str, id: str) -> str:
    """Every change to the run, where its status topic has only those of its status."""
    return run_prefix(kind, id) + "change"


def record_topic(kind: str, id: str) -> str:
    return run_prefix(kind, id) + "record"


def attention_topic(kind: str, id: str) -> str:
    return run_prefix(kind, id) + "attention"


def command_topic(id: str) -> str:
    return run_prefix("terminal", id) + "command"


Stream = Annotated[str, Meta(examples=["pty", "stdout", "stderr"])]


class Chunk(Struct, gc=False, omit_defaults=True):
    """Output at its offset. All streams of a run share one offset. An empty chunk only tells the offset."""

    offset: int
    stream: Stream
    data: bytes
    plain: bool = False
    """A hint, under a flood: `data` has no C1 control, and each escape sequence but its last is a colour or `CSI K`."""
    time: float | None = None
    """When its worker logged it. Only a `read` with `times` gives this."""

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


class Beat(Struct):
    """Published once a second. It tells a subscriber whether it has missed a change or an entry."""

    revision: int
    activity: int


class Activity(Struct, kw_only=True):
    """One entry of the activity log. `id` names the run that it is about, if there is one."""

    seq: int = 0
    type: Annotated[
        str,
        Meta(
            examples=[
                *("RunStarted", "RunEnded", "RunNotStarted", "RequestRefused"),
                *("WorkspaceAdded", "WorkspaceChanged", "WorkspaceRemoved"),
            ]
        ),
    ]
    at: float
    id: str | None = None
    name: str | None = None
    kind: str | None = None
    workspace: str | None = None
    status: str | None = None
    exit_code: int | None = None
    signal: str | None = None
    reason: str | None = None
    message: str | None = None
