"""How long to wait before starting something again that has ended: a run's next try, or a stack's process."""

from typing import Final

# Short, so that a single crash is hardly noticed.
FIRST_DELAY: Final = 0.1
# A crash loop then costs next to nothing, and still recovers soon after its cause is gone.
MAX_DELAY: Final = 30.0
# A process that lived this long had started properly, so its end is a new failure and not one more of a series.
GOOD_LIFE: Final = 10.0


def next_delay(previous: float, lived: float) -> float:
    """The seconds to wait after a process that lived for `lived` seconds.

    `previous` is the delay that came before that process, or 0 if it was the first.
    """
    if lived >= GOOD_LIFE:
        return FIRST_DELAY
    return min(max(previous * 2, FIRST_DELAY), MAX_DELAY)
