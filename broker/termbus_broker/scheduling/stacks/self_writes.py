"""Telling a process that writes into what it watches from a person who saves often. No I/O.

The first would restart for ever, and the second must not lose a save. Both change a path soon after each start. But
only the process does so at the same age wherever that start falls. So the restarts for such a path are first delayed,
each by a different time, and the path stops counting only if its changes move with them.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from termbus_broker.catalog.stacks import EarlyChange, WatchHistory

_EARLY_SECONDS = 3.0
_SAME_AGE_SECONDS = 1.0
# By the evidence against a path, how long it must be left alone before the next start.
_DELAYS = (0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 6.0)
_FIRST_DELAYED = _DELAYS.count(0.0) + 1
# For a process whose writes never come at the same age.
_MAX_STARTS = 20


def on_start(history: WatchHistory, now: float) -> WatchHistory:
    return WatchHistory(started_at=now, busy_at=now, before=history.latest)


def on_change(
    history: WatchHistory, paths: Sequence[str], now: float, *, starting: bool
) -> tuple[WatchHistory, float | None]:
    """Also gives how long the restart should wait, or None if the process has made the change itself."""
    if not starting and now - history.busy_at >= _EARLY_SECONDS:
        return history, 0.0
    age = now - history.started_at
    latest = {path: _following(history.before.get(path), age) for path in paths} | history.latest
    delays = {path: _DELAYS[latest[path].evidence - 1] for path in paths if not _is_own(latest[path])}
    delayed = history.delayed | {path: now + delay for path, delay in delays.items() if delay}
    return replace(history, latest=latest, busy_at=now, delayed=delayed), min(delays.values(), default=None)


def _is_own(change: EarlyChange) -> bool:
    return change.evidence > len(_DELAYS) or change.starts > _MAX_STARTS


def _following(before: EarlyChange | None, age: float) -> EarlyChange:
    if before is None:
        return EarlyChange(1, 1, age)
    evidence = before.evidence + 1
    if not _is_own(before) and abs(age - before.age) >= _SAME_AGE_SECONDS:
        evidence = min(evidence, _FIRST_DELAYED)
    return EarlyChange(before.starts + 1, evidence, age)
