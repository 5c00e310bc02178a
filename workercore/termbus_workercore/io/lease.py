"""The one reader of a run with `backpressure`, and how far the run may get ahead of it. No I/O."""

from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import Hold

_FIRST_LEASE_SECONDS = 30.0
# Reading stops this far short of the limit, which leaves room for the read in hand and for the pipe's drain at exit.
_MARGIN_BYTES = 3 * MIB


class Lease:
    def __init__(self, limit: int, reader: str | None, ack: int) -> None:
        self.reader = reader
        self.window = limit - _MARGIN_BYTES
        self._ack = ack
        self._left = _FIRST_LEASE_SECONDS

    def hold(self, request: Hold, end: int) -> None:
        if self.reader not in (None, request.viewer):
            raise TermbusError("BUSY", f"run {request.id} already has its one reader")
        self.reader, self._left = request.viewer, request.lease
        self._ack = min(request.ack, end)

    def allows(self, end: int) -> bool:
        return end - self._ack < self.window

    def expires_after(self, seconds: float) -> bool:
        """Count `seconds` in which the reader could have reached us, and return whether the lease has run out."""
        # The check comes before the subtraction: the first tick after a `hold` may cover almost no time at all.
        run_out = self._left <= 0
        self._left -= seconds
        return run_out
