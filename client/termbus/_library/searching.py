"""Searching the output of many runs."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence

from termbus._library.backend import Backend
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.output import Grep, MatchedLine


async def grep(
    backend: Backend,
    pattern: str,
    ids: str | Sequence[str] = (),
    *,
    fixed: bool = False,
    ignore_case: bool = False,
    since_time: float | None = None,
    max_per_run: int | None = None,
    limit: int | None = None,
) -> AsyncGenerator[MatchedLine, None]:
    """The lines that match a regular expression, in the kept output of these runs or else of all, newest run first.

    The search goes on only while you iterate. If some runs could not be searched, UNAVAILABLE follows the last line.
    """
    request = Grep(pattern, [ids] if isinstance(ids, str) else list(ids), fixed, ignore_case, since_time, max_per_run)
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    while limit is None or limit > 0:
        page = await backend.call(request)
        for unsearched in page.unsearched:
            counts[unsearched.message] += len(unsearched.ids)
            examples.setdefault(unsearched.message, unsearched.ids[0])
        for line in page.matches[:limit]:
            yield line
        if page.cursor is None:
            break
        request.cursor, limit = page.cursor, limit and limit - len(page.matches)
    if counts:
        causes = (
            f"could not search run {examples[cause]}{f' and {count - 1} more' if count > 1 else ''}: {cause}"
            for cause, count in counts.items()
        )
        raise TermbusError("UNAVAILABLE", "; ".join(causes))
