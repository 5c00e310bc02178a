"""How the broker has a worker search its logs, for `grep`."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.fields import Count, Request
from termbus_contracts.operations.output import Grep, MatchedLine


class SearchPosition(Struct, array_like=True):
    """How far the search of one log has come. A worker keeps nothing between requests, so this is all of it."""

    offset: Count
    end: Count
    """Where the log ended when its search began. A search that went on to later output might never end."""
    matched: Count = 0
    unfinished: Annotated[dict[str, tuple[Count, Count]], Meta(max_length=3)] = {}
    """For each stream that is in the middle of a line: the offsets between which that line lies so far."""


class SearchedRun(Struct, array_like=True):
    uid: str
    id: str
    name: str
    position: SearchPosition | None = None


class SearchResult(Struct):
    matches: list[MatchedLine]
    damaged: list[str]
    """The ids of the runs whose logs could not be read in full."""
    stopped_at: SearchedRun | None = None
    """The first run that is not finished."""


class SearchLogs(Request[SearchResult]):
    """Search these runs in order, for a moment. The query's own `ids` and `cursor` are not used."""

    op = "search_logs"
    answered_by = "worker"
    duration = "unbounded"
    repeat = "safe"

    query: Grep
    runs: list[SearchedRun]
