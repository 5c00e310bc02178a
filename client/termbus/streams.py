"""A command's stdout as a binary file."""

import io
import os
import weakref
from types import TracebackType
from typing import TYPE_CHECKING, Self

from termbus._library.blocking import finish
from termbus._library.tap import Tap
from termbus_contracts.runs import Run

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def _release(tap: Tap, owner: int) -> None:
    # A forked child that exits must not stop its parent's command.
    if os.getpid() == owner:
        finish(tap.reader.aclose())


class _RawStream(io.RawIOBase):
    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._rest = memoryview(b"")
        # Also called when the script exits, and so before the sockets are torn down.
        self._release = weakref.finalize(self, _release, tap, os.getpid())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._rest = self._rest or memoryview(finish(self._tap.take()))
        target = memoryview(buffer).cast("B")
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        super().close()
        self._release()


class _StreamFace:
    _tap: Tap

    @property
    def run(self) -> Run:
        """The run as it was last seen."""
        return self._tap.reader.link.run

    @property
    def stderr(self) -> bytes:
        """The last 64 KiB of stderr that reading has passed."""
        return self._tap.stderr


class Stream(io.BufferedReader, _StreamFace):
    """What `Client.stream` gives: a real binary file, for `tarfile`, `csv`, `hashlib` and the like."""

    def __init__(self, tap: Tap) -> None:
        super().__init__(_RawStream(tap))
        self._tap = tap


class AsyncStream(_StreamFace):
    """What `AsyncClient.stream` gives. Iterating gives lines, as a file does."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._buffer = bytearray()
        self.closed = False

    async def read(self, size: int = -1) -> bytes:
        """`size` bytes, or fewer only at the end. By default, everything."""
        while (size < 0 or len(self._buffer) < size) and await self._fill():
            pass
        return self._take(size)

    async def read1(self, size: int = -1) -> bytes:
        """What is there, up to `size` bytes, waiting only if nothing is."""
        if not self._buffer and size:
            await self._fill()
        return self._take(size)

    async def readline(self) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not await self._fill():
                return self._take(-1)
        return self._take(end + 1)

    async def close(self) -> None:
        """Stop the command, unless it has ended."""
        self.closed = True
        self._buffer.clear()
        await self._tap.reader.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if line := await self.readline():
            return line
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self.close()

    async def _fill(self) -> bool:
        if self.closed:
            raise ValueError("the stream is closed")
        data = await self._tap.take()
        self._buffer += data
        return bool(data)

    def _take(self, size: int) -> bytes:
        data = bytes(self._buffer if size < 0 else self._buffer[:size])
        del self._buffer[: len(data)]
        return data
