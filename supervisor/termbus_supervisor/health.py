"""When a service counts as hung, and how long its successor waits. No I/O."""

# Silence is counted in the supervisor's own ticks, so a machine's sleep, which stops both, counts for nothing.
HUNG_TICKS = 7
_STARTING_TICKS = 30
# A service that has been well for this long is not crashing over and over.
_WELL_TICKS = 2
_FIRST_DELAY_SECONDS = 0.1
_LAST_DELAY_SECONDS = 10.0


class Health:
    def __init__(self) -> None:
        self._beat = 0.0
        self._silent = 0
        self._well = 0
        self._failures = 0

    def is_hung(self, beat: float, *, ready: bool) -> bool:
        """Call this once a tick, with the time of its latest heartbeat."""
        self._silent = self._silent + 1 if beat == self._beat else 0
        self._beat = beat
        self._well += ready and not self._silent
        return self._silent >= (HUNG_TICKS if ready else _STARTING_TICKS)

    def ended(self, *, cleanly: bool) -> float:
        """Seconds to wait before starting another."""
        self._failures = 0 if cleanly or self._well >= _WELL_TICKS else self._failures + 1
        self._silent = self._well = 0
        return min(_FIRST_DELAY_SECONDS * 2.0 ** min(self._failures - 1, 16), _LAST_DELAY_SECONDS) * bool(
            self._failures
        )
