"""The page's socket, /api/ws: one msgpack map in each binary frame. Private, since both ends ship together.

A run's output goes by its bus topic (`term:<id>:data`, `task:<id>:output`) and its input by `term:<id>:input` or
`task:<id>:input`. The page numbers each watch with a `view`, and ignores what still arrives for an earlier one.
"""

from msgspec import Struct

from termbus_contracts.events import Activity, Stream
from termbus_contracts.fields import Cells, Count, Label
from termbus_contracts.runs import Run
from termbus_contracts.themes import ThemeName


class FromPage(Struct, tag_field="type", forbid_unknown_fields=True):
    """A message that the page sends."""


class Watch(FromPage, tag="watch"):
    """Send this run's output: from `offset` if that is close to the present, and otherwise from a `reset`."""

    topic: Label
    view: Count
    offset: Count | None = None


class Unwatch(FromPage, tag="unwatch"):
    """Send no more of it, and let go of the size that this page asked for."""

    topic: Label


class Ack(FromPage, tag="ack"):
    """xterm.js has parsed `count` more bytes of this view's `data` and `reset` messages."""

    topic: Label
    view: Count
    count: Count


class Keys(FromPage, tag="input"):
    topic: Label
    data: bytes


class Fit(FromPage, tag="resize"):
    """The size that would fill the page's pane. `topic` is the run's output topic."""

    topic: Label
    cols: Cells
    rows: Cells
    theme: ThemeName = "dark"


class Ping(FromPage, tag="ping"):
    """Asks for a `pong`, since a page cannot see the socket's own pings."""


class ToPage(Struct, tag_field="type"):
    """A message that the gateway sends."""


class Resync(ToPage, tag="resync"):
    """Changes may have been missed, so list runs, workspaces and activity again. Always the first message."""


class RunChanged(ToPage, tag="runs"):
    run: Run


class ActivityAdded(ToPage, tag="activity"):
    entry: Activity


class Reset(ToPage, tag="reset"):
    """Take this size and write `data`, a snapshot of a run on a PTY. Output goes on from `offset`."""

    topic: str
    view: int
    offset: int
    cols: int
    rows: int
    data: bytes


class Data(ToPage, tag="data"):
    topic: str
    view: int
    offset: int
    stream: Stream
    data: bytes


class Size(ToPage, tag="size"):
    """The PTY has this size for the output that follows."""

    topic: str
    view: int
    cols: int
    rows: int


class Skipped(ToPage, tag="skipped"):
    """`count` bytes of a piped task's output are left out. It goes on from `offset`."""

    topic: str
    view: int
    offset: int
    count: int


class Ended(ToPage, tag="ended"):
    """The run has ended, and this view has all of its output."""

    topic: str
    view: int
    run: Run


class Refused(ToPage, tag="error"):
    """A message was refused. `about` is its type, and `topic` its topic, where those could be read."""

    about: str | None
    topic: str | None
    code: str
    message: str


class Pong(ToPage, tag="pong"):
    """The answer to a `ping`."""


PageMessage = Watch | Unwatch | Ack | Keys | Fit | Ping
GatewayMessage = Resync | RunChanged | ActivityAdded | Reset | Data | Size | Skipped | Ended | Refused | Pong
