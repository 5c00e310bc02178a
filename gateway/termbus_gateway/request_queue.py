"""Sends one page's `input`, `resize` and `release` requests for one run to the bus, in their original order."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import Input, Release, Resize
from termbus_gateway.context import GatewayContext

# The worker drops input whose `seq` it has already passed for that writer. A page gets a new queue when it returns to a
# run, so all queues share one counter, which never starts again.
_input_seq = itertools.count()
# A person types far fewer keys than this while a service is being replaced.
_MAX_PENDING = 1000


def input_part_bytes(config: Config) -> int:
    """The most input to put in one request, so that it fits both the request limit and the worker's input queue."""
    return min(config.limits.request_bytes // 2, config.limits.input_bytes)


@dataclass
class _Keys:
    data: bytearray
    writer: str | None
    offset: int


class RequestQueue:
    """Keeps one request in flight at a time, so that a later one cannot overtake a retry.

    While they wait, of consecutive resizes only the last is kept, and consecutive inputs with no writer are joined.
    Input with a writer is never joined: its `seq` is where it ends, and must be the same when the page sends it again.
    """

    def __init__(
        self,
        context: GatewayContext,
        id: str,
        viewer: str,
        on_error: Callable[[str, TermbusError], None],
        on_typed: Callable[[str, int], None],
    ) -> None:
        self._context = context
        self._id = id
        self._viewer = viewer
        self._on_error = on_error
        self._on_typed = on_typed
        self._pending: deque[_Keys | Resize | Release] = deque()
        self._sending = False
        self._last_resize: Resize | None = None
        self._refused_writer: str | None = None

    @property
    def idle(self) -> bool:
        return not self._sending and self._last_resize is None

    def write(self, data: bytes, writer: str | None, offset: int) -> None:
        # What was on its way when the page was told of a refusal would be typed with a part missing.
        if writer is not None and writer == self._refused_writer:
            return
        waiting = sum(len(item.data) for item in self._pending if isinstance(item, _Keys))
        last = self._pending[-1] if self._pending else None
        if waiting + len(data) > self._context.config.limits.input_bytes:
            self._refused_writer = writer
            raise TermbusError("BUSY", f"{waiting} bytes of input are waiting already (limits.input_bytes)")
        if writer is None and isinstance(last, _Keys) and last.writer is None:
            last.data += data
        elif len(self._pending) >= _MAX_PENDING:
            self._refused_writer = writer
            raise TermbusError("BUSY", f"{_MAX_PENDING} inputs and resizes are waiting already")
        else:
            self._add(_Keys(bytearray(data), writer, offset))

    def resize(self, request: Resize) -> None:
        if self._pending and isinstance(self._pending[-1], Resize):
            self._pending.pop()
        self._last_resize = request
        self._add(request)

    def repeat_resize(self) -> None:
        """Repeat the last resize when a queued run starts, since its worker has not yet heard of this viewer."""
        if self._last_resize:
            self.resize(self._last_resize)

    def release_size(self) -> None:
        """Withdraw the size that this page asked for, so that another viewer's applies."""
        if self._last_resize:
            self._last_resize = None
            self._add(Release(self._id, self._viewer))

    def _add(self, item: _Keys | Resize | Release) -> None:
        self._pending.append(item)
        if not self._sending:
            self._sending = True
            self._context.tasks.start(self._send_all())

    async def _send_all(self) -> None:
        while self._pending:
            item = self._pending.popleft()
            try:
                await (self._type(item) if isinstance(item, _Keys) else self._context.bus.call(item))
            except TermbusError as error:
                if isinstance(item, _Keys):
                    # Drop the waiting input too: with a part missing, the rest could form a different command.
                    self._pending = deque(other for other in self._pending if not isinstance(other, _Keys))
                    self._refused_writer = item.writer
                    self._on_error(Input.op, error)
                elif isinstance(item, Resize):
                    self._on_error(item.op, error)
        self._sending = False

    async def _type(self, keys: _Keys) -> None:
        """Send as much as one request takes, and put the rest back."""
        size = input_part_bytes(self._context.config)
        data = bytes(keys.data[:size])
        end = keys.offset + len(data)
        if len(keys.data) > size:
            self._pending.appendleft(_Keys(keys.data[size:], keys.writer, end))
        writer, seq = (self._viewer, next(_input_seq)) if keys.writer is None else (keys.writer, end)
        await self._context.bus.call(Input(self._id, data, writer=writer, seq=seq, viewer=self._viewer))
        if keys.writer is not None:
            self._on_typed(keys.writer, end)
