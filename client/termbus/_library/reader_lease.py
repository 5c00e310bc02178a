"""The lease that makes this client the one reader of a run with `backpressure`.

- Output is acknowledged once the reader has consumed it, so the process stays a bounded distance ahead.
- Each acknowledgement is a round trip, so one is sent for each half of that distance, which the worker tells.
- The lease is renewed in the background, so a slow reader keeps its run, and the run of a dead one is stopped.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from termbus._library.backend import Backend, Coro
from termbus_contracts import wire
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import Hold, Release

LEASE_SECONDS = 30.0
_RENEWALS_PER_LEASE = 5
# The config allows no smaller window, so acknowledging this often keeps any run going.
_SMALLEST_WINDOW = MIB


class ReaderLease:
    def __init__(self, backend: Backend, id: str, seconds: float, on_client_close: Callable[[], Coro[None]]) -> None:
        self._backend = backend
        self._id = id
        self._seconds = seconds
        self._on_client_close = on_client_close
        self._viewer = os.urandom(8).hex()
        self._consumed = 0
        self._acknowledged = 0
        self._window = 0
        self._cancel_renewals = backend.repeat(seconds / _RENEWALS_PER_LEASE, self._renew_in_background)
        backend.close_callbacks.add(on_client_close)

    @property
    def may_hold_up_run(self) -> bool:
        """Whether so much is unacknowledged that a run with the smallest window would be waiting."""
        return self._consumed - self._acknowledged >= _SMALLEST_WINDOW

    async def acknowledge(self, offset: int) -> None:
        """The reader has consumed all output below `offset`."""
        self._consumed = max(self._consumed, offset)
        if self._consumed - self._acknowledged >= max(self._window // 2, _SMALLEST_WINDOW):
            await self.renew()

    def set_duration(self, seconds: float) -> None:
        """Make every later renewal for this long."""
        wire.validate({"id": self._id, "viewer": self._viewer, "lease": seconds}, Hold, "the lease")
        if seconds != self._seconds and self._on_client_close in self._backend.close_callbacks:
            self._seconds = seconds
            self._cancel_renewals()
            self._cancel_renewals = self._backend.repeat(seconds / _RENEWALS_PER_LEASE, self._renew_in_background)

    async def renew(self) -> None:
        consumed = self._consumed
        held = await self._backend.call(Hold(self._id, self._viewer, consumed, self._seconds))
        self._acknowledged, self._window = consumed, held.window

    async def release(self) -> None:
        """Tell the worker that the reader has left, which stops the run with the reason `reader_left`."""
        self.close()
        await self._backend.call(Release(self._id, self._viewer), retry=0)

    def close(self) -> None:
        """Stop renewing it, without telling the worker."""
        self._cancel_renewals()
        self._backend.close_callbacks.discard(self._on_client_close)

    async def _renew_in_background(self) -> None:
        # A lease does not run down while the services are away, and the reader's own calls raise any lasting error.
        with suppress(TermbusError):
            await self.renew()
