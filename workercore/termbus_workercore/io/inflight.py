"""What a worker keeps in shared memory about each run, for the next worker to find if it dies.

The supervisor keeps the memory, and gives it to the next worker. Setting a flag is one store with no system call, so it
is cheap enough to surround every read. A flag that is clear says that all is well, so a worker that gets no table from
its predecessor must set the flags that it cannot rule out.
"""

import mmap
import os
from enum import IntEnum

from termbus_workercore import system
from termbus_workercore.system.interface import OutputSpool

# A slot is the end of the output, in eight bytes, and then the flags. Workers of different releases share this layout.
_SLOT_BYTES = 16
# Far more than there can be live runs. Only the pages that are touched take memory.
_SLOTS = 1 << 16
_TABLE = "marks"


class Flag(IntEnum):
    OUTPUT = 8
    """Output has been read without the spool, and is not yet logged."""
    INPUT = 9
    """Input has been accepted and not yet written."""
    RECORDS = 10
    """Part of a record has been read and is kept nowhere. Only the first release sets this."""
    SCREEN = 11
    """The screen is working on this run's output, which makes the run the suspect if the worker crashes."""
    APPLICATION_CURSOR = 12
    """The terminal mode that decides what an arrow key sends. It is here so that a key need not wait for the screen."""
    NOT_STARTED = 13
    """The run has a journal, but its program has surely not been started."""
    BRACKETED_PASTE = 14
    """The terminal mode that decides how a paste is sent."""


class InflightFlags:
    def __init__(self, memory: memoryview, slot: int, spool: OutputSpool | None) -> None:
        self.slot = slot
        self.spool = spool
        self._memory = memory
        # One store, which `struct.pack_into` is not.
        self._end = memory[:8].cast("Q")

    def __getitem__(self, flag: Flag) -> bool:
        return bool(self._memory[flag])

    def __setitem__(self, flag: Flag, value: bool) -> None:
        self._memory[flag] = value

    @property
    def end(self) -> int:
        """The end of the output that has been published. On a full disk, that is past the end of the log's files."""
        return self._end[0]

    @end.setter
    def end(self, offset: int) -> None:
        self._end[0] = offset


class InflightTable:
    def __init__(self, inherited: dict[str, int]) -> None:
        self.inherited = _TABLE in inherited
        self.descriptors = dict(inherited)
        """What the supervisor must keep."""
        if not self.inherited and (created := system.memory_file("termbus-inflight")) is not None:
            os.ftruncate(created, _SLOTS * _SLOT_BYTES)
            self.descriptors[_TABLE] = created
        self._memory = memoryview(mmap.mmap(self.descriptors.get(_TABLE, -1), _SLOTS * _SLOT_BYTES))
        self._spools = system.OutputSpools(self.descriptors, _SLOTS)
        self._taken: set[int] = set()
        self._next = 0

    @property
    def accounted_instance(self) -> str | None:
        """The id of a worker that has a journal for every run that it started. It is kept in the last slot."""
        return bytes(self._memory[-_SLOT_BYTES:]).rstrip(b"\0").decode() or None

    @accounted_instance.setter
    def accounted_instance(self, instance: str | None) -> None:
        self._memory[-_SLOT_BYTES:] = (instance or "").encode().ljust(_SLOT_BYTES, b"\0")

    def of_slot(self, slot: int) -> InflightFlags:
        return InflightFlags(self._memory[slot * _SLOT_BYTES :][:_SLOT_BYTES], slot, self._spools.of_slot(slot))

    def take(self, slot: int | None = None) -> InflightFlags:
        """Cleared flags in a free slot, or those in `slot` as the previous worker left them."""
        if slot is not None:
            self._taken.add(slot)
            return self.of_slot(slot)
        while self._next in self._taken:
            self._next += 1
        self._memory[self._next * _SLOT_BYTES : (self._next + 1) * _SLOT_BYTES] = bytes(_SLOT_BYTES)
        flags = self.take(self._next)
        if flags.spool:
            flags.spool.clear()
        return flags

    def release(self, flags: InflightFlags) -> None:
        self._taken.discard(flags.slot)
        self._next = min(self._next, flags.slot)
