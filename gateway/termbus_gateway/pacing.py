"""How much a page may be sent, and when it is better moved to the present. No I/O."""

import math

from termbus_contracts.config import KIB, MIB

# xterm.js parses this in about 10 ms, which is all that a Ctrl+C's answer has to wait behind.
_WINDOW_BYTES = 128 * KIB
# A snapshot with full scrollback is about this large, so up to here the output itself is the shorter way.
_PTY_LAG_BYTES = 512 * KIB
# Skipping loses a piped task's text, where a snapshot loses nothing that the page would have kept.
_PIPE_LAG_BYTES = 4 * MIB
PIPE_TAIL_BYTES = 512 * KIB
# A snapshot holds up its run's screen for tens of milliseconds, so while a flood lasts they are rationed.
_JUMP_SECONDS = 1.0
_QUIET_SECONDS = 0.02


class Pacing:
    def __init__(self, *, pty: bool) -> None:
        self._lag_limit = _PTY_LAG_BYTES if pty else _PIPE_LAG_BYTES
        self._unacknowledged = 0
        self._end = 0
        self._moved_at = self._jumped_at = -math.inf

    @property
    def has_room(self) -> bool:
        return self._unacknowledged < _WINDOW_BYTES

    def sent(self, count: int) -> None:
        self._unacknowledged += count

    def acknowledged(self, count: int) -> None:
        self._unacknowledged = max(self._unacknowledged - count, 0)

    def should_jump(self, offset: int, end: int, now: float) -> bool:
        if end != self._end:
            self._end, self._moved_at = end, now
        due = now - self._jumped_at >= _JUMP_SECONDS or now - self._moved_at >= _QUIET_SECONDS
        return due and end - offset > self._lag_limit

    def jumped(self, now: float) -> None:
        self._jumped_at = now
