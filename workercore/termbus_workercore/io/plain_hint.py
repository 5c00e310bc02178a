"""Decides whether a batch of a PTY's output gets the `plain` hint, which spares the screen and query filters a search.

A PTY holds only a few KB, so its program would stand still during one long search. And after each read the kernel needs
a moment to fill it again. So what has been read is searched in short steps, one in each of those moments.
"""

from termbus_contracts.config import KIB
from termbus_contracts.escapes.tokenizer import Tokenizer

# A smaller batch is quick to search, so its event goes without the extra field.
_MIN_HINTED_BYTES = 4 * KIB
# As much as one read of a PTY gives, so that the search keeps up.
_STEP_BYTES = 4 * KIB


class PlainDetector:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer(c1=True)
        self._unsearched = bytearray()
        self._size = 0
        self._plain = True

    def feed(self, data: bytes) -> None:
        self._unsearched += data
        self._size += len(data)

    def step(self, most: int = _STEP_BYTES) -> None:
        data = bytes(self._unsearched[:most])
        # Unlike a slice of the rest, this copies nothing.
        del self._unsearched[:most]
        if data and self._plain:
            self._plain = self._tokenizer.feed_plain(data) is not None

    def take(self) -> bool:
        """Whether the batch that has been fed gets the hint. The next feed starts a new batch."""
        if hinted := self._size >= _MIN_HINTED_BYTES:
            self.step(self._size)
            hinted = self._plain
        self._unsearched, self._size, self._plain = bytearray(), 0, True
        self._tokenizer.flush()
        return hinted
