"""The named pipe that carries a run's records. A name reaches every descendant, which an inherited handle does not."""

import asyncio
import sys
from collections.abc import Callable

assert sys.platform == "win32"

import _winapi

from termbus_contracts.config import MIB
from termbus_workercore.system.interface import RECORDS, Receiver
from termbus_workercore.system.windows import named_pipes
from termbus_workercore.system.windows.named_pipes import Operation

# Each opening takes an instance, and fails if none is free. A script may write several lines before we are woken.
_FREE_INSTANCES = 16
# A line is held back until it is whole, so that two writers' lines do not mix. Past this it is no record anyway.
_MAX_HELD_BYTES = 8 * MIB


class _Instance:
    """One writer's connection, or the place for one."""

    def __init__(self, name: str, wake: Callable[[], None]) -> None:
        self.taken = False
        self.finished = False
        self._wake = wake
        self._held = b""
        self._operation: Operation | None = None
        self._pipe = named_pipes.create(name, named_pipes.INBOUND)
        try:
            self._operation = Operation(_winapi.ConnectNamedPipe(self._pipe, overlapped=True), self._on_event)
        except OSError:
            # A writer has been and gone already.
            self.taken = True
            asyncio.get_running_loop().call_soon(wake)

    def look(self) -> int:
        """How many bytes are waiting."""
        self.taken = self.taken or bool(self._operation and self._operation.succeeded())
        count = named_pipes.waiting(self._pipe) if self.taken else 0
        self.finished = count is None
        return count or 0

    def lines(self, count: int) -> bytes:
        data = self._held + (named_pipes.read(self._pipe, count) if count else b"")
        if self.finished and data:
            data += b"\n"
        cut = len(data) if len(data) > _MAX_HELD_BYTES else data.rfind(b"\n") + 1
        self._held = data[cut:]
        return data[:cut]

    def listen(self) -> None:
        if not self._operation:
            try:
                self._operation = named_pipes.when_readable(self._pipe, self._on_event)
            except OSError:
                asyncio.get_running_loop().call_soon(self._wake)

    def close(self) -> None:
        if self._operation:
            self._operation.cancel()
        _winapi.CloseHandle(self._pipe)

    def _on_event(self) -> None:
        self.taken, self._operation = True, None
        self._wake()


class RecordsSource:
    def __init__(self) -> None:
        self.name = named_pipes.new_name()
        self.ended = asyncio.Event()
        """Set while nothing has the pipe open."""
        self._receiver: Receiver | None = None
        self._instances: list[_Instance] = []
        """Oldest first, which is the order in which Windows hands them to writers."""
        self._replenish()

    def resume(self, receiver: Receiver) -> None:
        self._receiver = receiver
        asyncio.get_running_loop().call_soon(self._wake)

    def pause(self) -> None:
        self._receiver = None

    def drain(self, receiver: Receiver) -> None:
        # The second round finds that writers have gone, and so ends their last lines.
        self._read(receiver)
        self._read(receiver)

    def close(self) -> None:
        self.pause()
        while self._instances:
            self._instances.pop().close()

    def _wake(self) -> None:
        if self._receiver:
            self._read(self._receiver)
            self._replenish()
            for instance in self._instances:
                instance.listen()

    def _read(self, receiver: Receiver) -> None:
        # Looking from the newest back, we cannot see a writer's later opening and miss what it wrote in an earlier one.
        counts = [instance.look() for instance in reversed(self._instances)][::-1]
        data = b"".join(instance.lines(count) for instance, count in zip(self._instances, counts, strict=True))
        for instance in [instance for instance in self._instances if instance.finished]:
            self._instances.remove(instance)
            instance.close()
        if data:
            receiver.received(RECORDS, data)

    def _replenish(self) -> None:
        taken = sum(instance.taken for instance in self._instances)
        while len(self._instances) < taken + _FREE_INSTANCES:
            self._instances.append(_Instance(self.name, self._wake))
        (self.ended.clear if taken else self.ended.set)()
