"""Operations that read what runs have produced. Their workers have it, also after the runs have ended."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.events import Chunk, Stream
from termbus_contracts.fields import Count, Id, PageSize, Record, Request, Seconds, UnixTime
from termbus_contracts.operations.catalog import AboutRun

MAX_READ = 2 << 20
PREVIEW_LINES = 6


class Output(Struct):
    """Output from `offset` up to `next`, of a log that now reaches `end`."""

    offset: int
    next: int
    end: int
    truncated: bool
    """Bytes that were asked for are gone: `offset` is past the one in the request."""
    chunks: list[Chunk]


class Read(AboutRun[Output]):
    """At most `limit` bytes of output, and never more than 2 MiB."""

    op = "read"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    offset: Count = 0
    limit: Count = MAX_READ
    times: bool = False
    """Give the output in the pieces in which it was logged, each with its `time`."""
    since_time: UnixTime | None = None
    """Move `offset` past the output that was logged before this time."""


class Snapshot(Struct):
    """Escape sequences that rebuild the terminal as it stood at `offset`."""

    offset: int
    cols: int
    rows: int
    data: bytes


class GetSnapshot(AboutRun[Snapshot]):
    """The screen of a run on a PTY, for a terminal."""

    op = "snapshot"
    answered_by = "worker"
    repeat = "safe"
    costly = True


class Cursor(Struct):
    """Counted from 0."""

    x: int
    y: int


class ScreenText(Struct):
    text: str
    cursor: Cursor
    cols: int
    rows: int
    offset: int
    alternate: bool


class GetScreen(AboutRun[ScreenText]):
    """The screen of a run on a PTY as plain text, below `history` lines of its scrollback."""

    op = "screen"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    history: Count = 0
    join: bool = False
    """Give a line that wraps over several rows as one. `history` and the cursor still count rows."""


class Preview(Struct):
    lines: list[str]


class GetPreview(AboutRun[Preview]):
    """The last few lines that have any text: of a live PTY's screen, or else of the output. It is cheap to repeat."""

    op = "preview"
    answered_by = "worker"
    repeat = "safe"
    costly = True


class TimedLine(Struct, gc=False):
    time: float
    """When its end was logged."""
    text: str


class LastLines(Struct):
    lines: list[TimedLine]
    unfinished: TimedLine | None
    """What follows the last line feed."""
    next: int
    """Where that starts: the `since` for the next request."""
    skipped: bool
    """Output between `since` and these lines is left out."""


class Tail(AboutRun[LastLines]):
    """The last `lines` lines of the output after `since`, as plain text. It looks back 64 KiB at most."""

    op = "tail"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    since: Count = 0
    lines: PageSize = 10


class Seen(Struct, omit_defaults=True):
    offset: int
    """Just past the text, or where the output went quiet: the `since` for the next expect."""
    match: str | None = None
    """The text that `regex` matched."""
    groups: list[str | None] | None = None


class Expect(AboutRun[Seen]):
    """Answer once `text` or `regex` is in the output, escape sequences aside, or once it has been `idle` for so long.

    Without `since`, the search starts where the output stood at the run's last input, or at 0 if there was none.
    The answer is TIMEOUT past `timeout`, and CONFLICT if the run ends without the text.
    """

    op = "expect"
    answered_by = "worker"
    duration = "timeout"
    repeat = "safe"

    text: Annotated[str, Meta(min_length=1, max_length=4096)] | None = None
    idle: Seconds | None = None
    since: Count | None = None
    timeout: Seconds = 30.0
    regex: Annotated[str, Meta(min_length=1, max_length=4096)] | None = None
    """`^` and `$` match at each line."""


class RecordPage(Struct):
    records: list[Record]
    next: int
    end: int


class ListRecords(AboutRun[RecordPage]):
    """The run's records in order, after the first `since` of them."""

    op = "records"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    since: Count = 0
    limit: PageSize = 1000


class RecordingPart(Struct):
    data: bytes
    cursor: str | None = None


class GetRecording(AboutRun[RecordingPart]):
    """The run's asciicast v2 file, in parts. Pass a part's `cursor` to get the next one, until it is null."""

    op = "recording"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    cursor: str | None = None


class MatchedLine(Struct, gc=False):
    id: str
    name: str
    stream: Stream
    offset: int
    """Where the line starts in the run's output."""
    time: float
    """When its end was logged."""
    text: str
    truncated: bool
    """The line is very long, and `text` is only the part around the match."""


class Unsearched(Struct):
    """Runs that could not be searched, or not in full, and why."""

    ids: list[str]
    message: str


class GrepPage(Struct):
    matches: list[MatchedLine]
    unsearched: list[Unsearched]
    cursor: str | None = None


class Grep(Request[GrepPage]):
    """The lines that match `pattern`, in the kept output of the runs in `ids` or else of all, newest run first.

    Each answer is a moment's work, and may have no match. Repeat the request with its `cursor`, until that is null.
    """

    op = "grep"
    # The search has a low priority, so on a busy machine its moment can be long.
    duration = "unbounded"
    repeat = "safe"
    costly = True

    pattern: Annotated[str, Meta(max_length=4096)]
    ids: Annotated[list[Id], Meta(max_length=1000)] = []
    fixed: bool = False
    """`pattern` is text, and not a regular expression."""
    ignore_case: bool = False
    since_time: UnixTime | None = None
    max_per_run: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    cursor: Annotated[str, Meta(max_length=1000)] | None = None
