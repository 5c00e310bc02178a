"""Reading and writing a child's descriptors on the loop, without ever blocking it."""

import asyncio
import errno
import mmap
import os
import sys
from collections import deque
from collections.abc import Callable

assert sys.platform != "win32"

from termbus_contracts.config import KIB, MIB
from termbus_runtime.pipe_size import USUAL_PIPE_BYTES, widen_pipe
from termbus_workercore.system.interface import Receiver

# A PTY gives about 4 KB at a time, so a read this large means that more is waiting. Reading on saves turns of the loop.
_FULL_READ_BYTES = 2 * KIB
# One stream reads on for at most this much, and then the loop's other work has a turn.
_TURN_BYTES = 224 * KIB
# A pipe is read several times as fast, and no screen is drawn from it.
_PIPE_TURN_BYTES = MIB
# Handing over two such reads at a time lets the program fill the PTY again while they are dealt with.
_SLICE_BYTES = 7 * KIB
# No pipe of ours holds more, so beyond this a drain is reading a process that has outlived the run.
_DRAIN_BYTES = 2 * MIB

# `os.read` would allocate room for the largest read each time, and then shrink it. A `bytearray` would start
# 16 bytes into a page, and at that offset some AMD processors take five times as long to copy whole pages.
_buffer = memoryview(mmap.mmap(-1, _DRAIN_BYTES, mmap.MAP_PRIVATE))


def read_into(descriptor: int, into: memoryview) -> int:
    return os.readv(descriptor, (into,))


class DescriptorSource:
    def __init__(self, stream: str, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.ended = asyncio.Event()
        self._stream = stream
        self._descriptor = descriptor
        self._loop = asyncio.get_running_loop()

    def resume(self, receiver: Receiver) -> None:
        if not self.ended.is_set():
            self._loop.add_reader(self._descriptor, self._on_readable, receiver)

    def pause(self) -> None:
        if not self.ended.is_set():
            self._loop.remove_reader(self._descriptor)

    def drain(self, receiver: Receiver) -> None:
        if not self.ended.is_set():
            self._read(receiver, receiver.read_limit(self._stream), _DRAIN_BYTES, 1)

    def close(self) -> None:
        self._end()
        os.close(self._descriptor)

    def _on_readable(self, receiver: Receiver) -> None:
        taken, limit = 0, receiver.read_limit(self._stream)
        turn_bytes = _TURN_BYTES if self._stream == "pty" else _PIPE_TURN_BYTES
        # Under a short limit, one full read is a whole slice.
        slice_bytes = min(_SLICE_BYTES, limit - _FULL_READ_BYTES)
        while (count := self._read(receiver, limit, slice_bytes, _FULL_READ_BYTES)) >= _FULL_READ_BYTES:
            taken += count
            if taken >= turn_bytes or self.ended.is_set() or not receiver.may_read_again(self._stream):
                break

    def _read(self, receiver: Receiver, limit: int, enough: int, go_on_from: int) -> int:
        """Read `limit` bytes at a time, until there are `enough` or a read gives fewer than `go_on_from`."""
        taken = 0
        while taken < enough:
            try:
                count = receiver.read(self._stream, self._descriptor, _buffer[taken : taken + limit])
            except BlockingIOError:
                break
            except OSError as error:
                # Linux reports a PTY's end as EIO.
                if error.errno != errno.EIO:
                    receiver.failed(error)
                count = 0
            if not count:
                self._end()
            elif count == USUAL_PIPE_BYTES:
                widen_pipe(self._descriptor)
            taken += count
            if count < go_on_from:
                break
        receiver.received(self._stream, bytes(_buffer[:taken]))
        return taken

    def _end(self) -> None:
        self.pause()
        self.ended.set()


class DescriptorSink:
    def __init__(self, descriptor: int, *, owned: bool) -> None:
        """A PTY's descriptor is not `owned`: its source closes it."""
        os.set_blocking(descriptor, False)
        self.pending = 0
        self.broken = False
        self.on_progress: Callable[[], None] = lambda: None
        self.transfer: Callable[[int, memoryview], int] = os.write
        self.descriptor = descriptor
        self._owned = owned
        self._waiting: deque[memoryview] = deque()
        self._watching = False
        self._closed = False

    def write(self, data: bytes) -> None:
        if data and not self.broken:
            self._waiting.append(memoryview(data))
            self.pending += len(data)
        if self._watching:
            self.on_progress()
        else:
            self._flush()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._mark_broken()
            self._watch(False)
            if self._owned:
                os.close(self.descriptor)

    def _flush(self) -> None:
        try:
            while self._waiting:
                written = self.transfer(self.descriptor, self._waiting[0])
                self.pending -= written
                if written < len(self._waiting[0]):
                    self._waiting[0] = self._waiting[0][written:]
                    break
                self._waiting.popleft()
        except BlockingIOError:
            pass
        except OSError:
            self._mark_broken()
        self._watch(bool(self._waiting))
        self.on_progress()

    def _mark_broken(self) -> None:
        self.broken, self.pending = True, 0
        self._waiting.clear()

    def _watch(self, wanted: bool) -> None:
        if wanted != self._watching:
            self._watching = wanted
            if wanted:
                asyncio.get_running_loop().add_writer(self.descriptor, self._flush)
            else:
                asyncio.get_running_loop().remove_writer(self.descriptor)
