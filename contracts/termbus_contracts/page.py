"""The messages of the page's socket, /api/ws: one msgpack map in each binary frame.

They are private, but their tags and field names must not change: during an upgrade, a page of one version talks to
a gateway of another.

A run's output goes by its bus topic (`term:<id>:data`, `task:<id>:output`) and its input by `term:<id>:input` or
`task:<id>:input`. The page gives each subscription a number, `view`, and ignores messages for an earlier one.
"""

from msgspec import Struct

from termbus_contracts.events import Activity, Stream
from termbus_contracts.fields import Cells, Count, Label
from termbus_contracts.runs import Run
from termbus_contracts.themes import ThemeName


class FromPage(Struct, tag_field="type", forbid_unknown_fields=True):
    """A message that the page sends."""


class WatchOutput(FromPage, tag="watch"):
    """Subscribes to a run's output. It resumes from `offset`, or skips ahead if that is missing or far behind."""

    topic: Label
    view: Count
    offset: Count | None = None


class UnwatchOutput(FromPage, tag="unwatch"):
    """Ends the subscription to a run's output, and withdraws the size that this page asked for."""

    topic: Label


class Ack(FromPage, tag="ack"):
    """xterm.js has parsed `count` more bytes of this subscription's `data` and `reset` messages."""

    topic: Label
    view: Count
    count: Count


class PageInput(FromPage, tag="input"):
    """Bytes that were typed or pasted, for the run's input."""

    topic: Label
    data: bytes
    writer: Label | None = None
    """With this, the input is confirmed by `typed`, and can be sent again on another socket without being repeated."""
    offset: Count = 0
    """How many bytes this writer has sent before."""


class PageResize(FromPage, tag="resize"):
    """Asks for the size that would fill the page's pane. `topic` is the run's output topic."""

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

    confirms_input: bool = True
    """The released gateway does not send this, and refuses input that has a `writer`."""


class InputTyped(ToPage, tag="typed"):
    """The run has taken this writer's input, up to the offset `end`."""

    topic: str
    writer: str
    end: int


class RunChanged(ToPage, tag="runs"):
    run: Run


class ActivityAdded(ToPage, tag="activity"):
    entry: Activity


class StacksChanged(ToPage, tag="stacks"):
    """Some stack's status has changed, so read them again."""


class ScreenReset(ToPage, tag="reset"):
    """A snapshot of a PTY's screen. The page resets its terminal to this size and writes `data`.

    Output resumes from `offset`.
    """

    topic: str
    view: int
    offset: int
    cols: int
    rows: int
    data: bytes


class OutputData(ToPage, tag="data"):
    topic: str
    view: int
    offset: int
    stream: Stream
    data: bytes
    replayed: bool = False
    """It was written before this subscription began."""


class SizeChanged(ToPage, tag="size"):
    """The PTY has this size for the output that follows."""

    topic: str
    view: int
    cols: int
    rows: int


class OutputSkipped(ToPage, tag="skipped"):
    """`count` bytes of a piped task's output are left out. Output resumes from `offset`."""

    topic: str
    view: int
    offset: int
    count: int


class OutputEnded(ToPage, tag="ended"):
    """The run has ended, and this subscription has been sent all of its output."""

    topic: str
    view: int
    run: Run


class PageError(ToPage, tag="error"):
    """A message was refused. `about` is its type, and `topic` its topic, where those could be read."""

    about: str | None
    topic: str | None
    code: str
    message: str


class Pong(ToPage, tag="pong"):
    """The answer to a `ping`."""


PageMessage = WatchOutput | UnwatchOutput | Ack | PageInput | PageResize | Ping
GatewayMessage = (
    Resync
    | InputTyped
    | RunChanged
    | ActivityAdded
    | StacksChanged
    | ScreenReset
    | OutputData
    | SizeChanged
    | OutputSkipped
    | OutputEnded
    | PageError
    | Pong
)
