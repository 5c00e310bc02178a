"""Reading output in such a way that it is never in the worker's own memory alone.

`read` takes bytes out of a pipe for good, so a worker that is killed before it has logged them loses them. `splice`
instead moves them into a file in memory that the supervisor also holds, and in the same system call advances a position
in shared memory. The worker then reads a copy. Whenever it dies, each byte is in the pipe, in the spool or in the log.

All of a worker's runs share one sparse file: a header, and then a region for each slot of the in-flight table. A PTY
can only be spliced into a pipe, so its bytes pass through a relay pipe, which the supervisor holds too.
"""

import ctypes
import errno
import mmap
import os
import sys
from collections.abc import Callable
from contextlib import suppress

assert sys.platform == "linux"

from termbus_contracts.config import KIB, MIB
from termbus_runtime import linux
from termbus_runtime.pipe_size import USUAL_PIPE_BYTES
from termbus_workercore.system.interface import RECORDS, Spooled, SpoolError

# A batch and the largest read, which is the one at a run's end, fit with room to spare.
_REGION_BYTES = 4 * MIB
# The kernel allocates all the pages that a splice from a PTY asks for, and a PTY gives no more than this at a time.
_PTY_READ_BYTES = 4 * KIB
# A flood's reads gather in the relay pipe up to this much, and then share one move to the file and one copy.
# More would leave more to search at the end of a batch, while the program waits.
_RELAY_BYTES = 24 * KIB
_STREAMS = ("pty", "stdout", "stderr", RECORDS)
# The header's 64-bit words. Each slot has three, and the last of all is the slot that the relay pipe's bytes belong to.
_POSITION, _OFFSET, _STREAM = range(3)
_WORDS_PER_SLOT, _WORD_BYTES, _RELAY_SLOT = 3, 8, -1


class OutputSpools:
    def __init__(self, descriptors: dict[str, int], slots: int) -> None:
        """Go on with the spool in `descriptors`. If they have none, add one to them."""
        header_bytes = (slots * _WORDS_PER_SLOT + 1) * _WORD_BYTES
        assert header_bytes <= _REGION_BYTES
        if "spool" not in descriptors:
            descriptors["spool"] = linux.memfd_create("termbus-output")
            os.ftruncate(descriptors["spool"], header_bytes)
            descriptors["relay_out"], descriptors["relay_in"] = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.file, self.relay_out, self.relay_in = (descriptors[name] for name in ("spool", "relay_out", "relay_in"))
        header = mmap.mmap(self.file, header_bytes)
        self.words = memoryview(header).cast("Q")
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(header))
        with suppress(BlockingIOError):
            self.of_slot(self.words[_RELAY_SLOT]).splice_from(self.relay_out, USUAL_PIPE_BYTES)

    def of_slot(self, slot: int) -> "_Region":
        return _Region(self, slot)


class _Region:
    def __init__(self, shared: OutputSpools, slot: int) -> None:
        self._shared = shared
        self._slot = slot
        self._start = (slot + 1) * _REGION_BYTES
        self._words = shared.words[slot * _WORDS_PER_SLOT :]
        self._position_address = shared.address + (slot * _WORDS_PER_SLOT + _POSITION) * _WORD_BYTES

    def begin(self, stream: str, offset: int) -> None:
        self._words[_STREAM], self._words[_OFFSET] = _STREAMS.index(stream), offset
        self._words[_POSITION] = self._start

    def read(self, descriptor: int, into: memoryview, *, is_pty: bool, meanwhile: Callable[[], None]) -> int:
        shared, position, most = self._shared, self._words[_POSITION], len(into)
        try:
            if is_pty:
                if not (most := self._fill_relay(descriptor, min(most, _RELAY_BYTES), meanwhile)):
                    return 0
                descriptor = shared.relay_out
            count = self.splice_from(descriptor, most)
            while is_pty and count < most:
                count += self.splice_from(descriptor, most - count)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EIO):
                raise
            if not (count := self._words[_POSITION] - position):
                raise SpoolError(descriptor) from error
            # The file took only some of what is in the relay pipe, which must be empty for the next run.
            raise SpoolError(descriptor, os.preadv(shared.file, (into[:count],), position)) from error
        return count and os.preadv(shared.file, (into[:count],), position)

    def _fill_relay(self, pty: int, most: int, meanwhile: Callable[[], None]) -> int:
        self._shared.words[_RELAY_SLOT], relay = self._slot, self._shared.relay_in
        taken = count = linux.splice(pty, relay, min(most, _PTY_READ_BYTES))
        while count >= _PTY_READ_BYTES // 2 and taken + _PTY_READ_BYTES <= most:
            meanwhile()
            try:
                taken += (count := linux.splice(pty, relay, _PTY_READ_BYTES))
            except OSError:
                # The next read meets it again.
                break
        return taken

    def splice_from(self, pipe: int, most: int) -> int:
        return linux.splice_at(pipe, self._shared.file, most, self._position_address)

    def contents(self) -> Spooled | None:
        if (count := self._words[_POSITION] - self._start) <= 0:
            return None
        data = os.pread(self._shared.file, count, self._start)
        return Spooled(_STREAMS[self._words[_STREAM]], self._words[_OFFSET], data)

    def clear(self) -> None:
        self._words[_POSITION] = 0

    def free_memory(self) -> None:
        if self._words[_POSITION] <= self._start:
            linux.punch_hole(self._shared.file, self._start, _REGION_BYTES)
