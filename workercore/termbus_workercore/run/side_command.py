"""Running a command that is not a run of its own: a run's `on_stop` or probe, or a task's `dry_run`."""

import asyncio
import os
from collections import defaultdict
from dataclasses import dataclass, field

from termbus_contracts.config import MIB
from termbus_contracts.escapes.stripping import strip_escapes
from termbus_workercore import system
from termbus_workercore.launching.launch import Launch
from termbus_workercore.run.process_tree import ProcessTree
from termbus_workercore.run.quoting import quoted
from termbus_workercore.run.stop_sequence import KILL, StopSequence
from termbus_workercore.system.interface import Exit, Process

# What a stream prints beyond this is dropped, since all of it goes into one reply.
MAX_STREAM_BYTES = MIB
_GRACE_SECONDS = 1.0


@dataclass
class Captured:
    """A `Receiver` that keeps the output in memory."""

    exit: Exit | None = None
    """None if it ran out of time."""
    streams: defaultdict[str, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    cut_short: bool = False
    warnings: list[str] = field(default_factory=list)

    def describe(self) -> str:
        """How a command that has exited ended, for a person."""
        assert self.exit is not None
        ending = f"was ended by {self.exit.signal}" if self.exit.signal else f"exited {self.exit.code}"
        for stream in ("stderr", "stdout"):
            if text := strip_escapes(bytes(self.streams[stream])).decode(errors="replace").strip():
                return f"it {ending}, and its last line was {quoted(text.splitlines()[-1])}"
        return f"it {ending}, and printed nothing"

    def read_limit(self, stream: str) -> int:
        return MAX_STREAM_BYTES

    def read(self, stream: str, descriptor: int, into: memoryview) -> int:
        return system.read_into(descriptor, into)

    def failed(self, error: OSError) -> None:
        self.cut_short = True

    def received(self, stream: str, data: bytes) -> None:
        room = MAX_STREAM_BYTES - len(self.streams[stream])
        self.streams[stream] += data[:room]
        self.cut_short |= len(data) > room

    def may_read_again(self, stream: str) -> bool:
        return True


async def wait_and_clean_up(process: Process, timeout: float) -> Exit | None:
    """Wait for a command, and then end whatever it left running. None if it had to be ended itself, at `timeout`."""
    exited = asyncio.create_task(process.wait())
    try:
        await asyncio.wait([exited], timeout=timeout)
        exit = exited.result() if exited.done() else None
        if exit is None or await process.has_leftovers():
            await ProcessTree(process).end(StopSequence(("SIGTERM", KILL)), _GRACE_SECONDS, daemons=exit is None)
            await asyncio.wait([exited], timeout=_GRACE_SECONDS)
        return exit
    finally:
        exited.cancel()


async def run_and_capture(launch: Launch, timeout: float, uid: str | None = None) -> Captured:
    """Raises OSError if it cannot start. Its processes are gone on return, also after a cancellation.

    They have the mark of `uid`, or else one of their own.
    """
    captured = Captured()
    child = system.spawn_pipes(launch.command(uid or os.urandom(12).hex(), captured.warnings.append), stdin=False)
    for source in child.sources.values():
        source.resume(captured)
    try:
        captured.exit = await wait_and_clean_up(child.process, timeout)
    except asyncio.CancelledError:
        await wait_and_clean_up(child.process, 0)
        raise
    finally:
        for source in child.sources.values():
            source.drain(captured)
        child.close()
    return captured
