"""What one page does to one run, in the order that it does it: keys, sizes, and leaving."""

import itertools
from collections import deque
from collections.abc import Callable

from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import Input, Release, Resize
from termbus_gateway.context import Context

# A page's `seq` must go on rising when it comes back to a run.
_numbers = itertools.count()


def input_part_bytes(config: Config) -> int:
    """How much input surely fits in one request, and in the worker's queue."""
    return min(config.limits.request_bytes // 2, config.limits.input_bytes)


class Controls:
    """One request is in flight at a time, so that a retry cannot be overtaken. What comes meanwhile is merged."""

    def __init__(self, context: Context, id: str, viewer: str, on_refusal: Callable[[str, TermbusError], None]) -> None:
        self._context = context
        self._id = id
        self._viewer = viewer
        self._on_refusal = on_refusal
        self._waiting: deque[bytearray | Resize | Release] = deque()
        self._sending = False
        self._fit: Resize | None = None

    @property
    def idle(self) -> bool:
        return not self._sending and self._fit is None

    def type(self, data: bytes) -> None:
        waiting = sum(len(item) for item in self._waiting if isinstance(item, bytearray))
        if waiting + len(data) > self._context.config.limits.input_bytes:
            raise TermbusError("BUSY", f"{waiting} bytes of input are waiting already (limits.input_bytes)")
        if self._waiting and isinstance(last := self._waiting[-1], bytearray):
            last += data
        else:
            self._add(bytearray(data))

    def resize(self, fit: Resize) -> None:
        if self._waiting and isinstance(self._waiting[-1], Resize):
            self._waiting.pop()
        self._fit = fit
        self._add(fit)

    def resize_again(self) -> None:
        """A run that was queued has not heard it."""
        if self._fit:
            self.resize(self._fit)

    def leave(self) -> None:
        if self._fit:
            self._fit = None
            self._add(Release(self._id, self._viewer))

    def _add(self, item: bytearray | Resize | Release) -> None:
        self._waiting.append(item)
        if not self._sending:
            self._sending = True
            self._context.tasks.start(self._send_all())

    async def _send_all(self) -> None:
        while self._waiting:
            request = self._next()
            try:
                await self._context.bus.call(request)
            except TermbusError as error:
                # Keys that follow lost ones would mean something else than they were meant to.
                self._waiting = deque(item for item in self._waiting if not isinstance(item, bytearray))
                if not isinstance(request, Release):
                    self._on_refusal(request.op, error)
        self._sending = False

    def _next(self) -> Input | Resize | Release:
        item = self._waiting.popleft()
        if not isinstance(item, bytearray):
            return item
        size = input_part_bytes(self._context.config)
        if len(item) > size:
            self._waiting.appendleft(item[size:])
        return Input(self._id, bytes(item[:size]), writer=self._viewer, seq=next(_numbers), viewer=self._viewer)
