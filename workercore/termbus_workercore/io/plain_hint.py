"""Decides whether a batch of a PTY's output gets the `plain` hint, which spares the screen and query filters a search.

A PTY holds only a few KB, so its program would stand still during one long search. And after each read the kernel needs
a moment to fill it again. So what has been read is searched in short steps, one in each of those moments.
"""

from collections import deque

from termbus_contracts.config import KIB
from termbus_contracts.escapes.tokenizer import ESC_BYTE, Tokenizer, is_plain_between

# A smaller batch is quick to search, so its event goes without the extra field.
_MIN_HINTED_BYTES = 4 * KIB
# As much as one read of a PTY gives, so that the search keeps up.
_STEP_BYTES = 4 * KIB


class PlainDetector:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer(c1=True)
        self._unsearched: deque[bytes] = deque()
        self._position = 0
        """How far the first of those has been searched."""
        self._size = 0
        self._plain = True

    def feed(self, data: bytes) -> None:
        self._unsearched.append(data)
        self._size += len(data)

    def step(self) -> None:
        """A step ends at an ESC, so it cuts no sequence. The tokenizer sees to those that a read has cut."""
        if not (self._unsearched and self._plain):
            return
        data, start = self._unsearched[0], self._position
        if (end := data.find(ESC_BYTE, start + _STEP_BYTES)) >= 0:
            self._plain, self._position = is_plain_between(data, start, end), end
            return
        is_plain = is_plain_between(data, start, data.rfind(ESC_BYTE))
        self._plain = is_plain and self._tokenizer.feed_plain(data, hinted=True) is not None
        self._unsearched.popleft()
        self._position = 0

    def take(self) -> bool:
        """Whether the batch that has been fed gets the hint. The next feed starts a new batch."""
        while (hinted := self._size >= _MIN_HINTED_BYTES and self._plain) and self._unsearched:
            self.step()
        self._unsearched.clear()
        self._position, self._size, self._plain = 0, 0, True
        self._tokenizer.flush()
        return hinted
