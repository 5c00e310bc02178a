"""The one reader of a run with `backpressure`, for whom the process waits.

- Output is acknowledged when the reader comes back for more, so the process stays a bounded distance ahead.
- The lease is renewed beside the reader, so a slow reader keeps its run and a dead one loses it.
"""

import os
from contextlib import suppress

from termbus._library import link as links
from termbus._library.link import Link
from termbus._library.output import OnRecord, chunks
from termbus._library.port import Cancel
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.operations.process import Hold, Release

LEASE_SECONDS = 30.0
_RENEWALS_PER_LEASE = 5
# The smallest window that the config allows. With a larger step, such a run would wait for ever.
_ACK_BYTES = MIB


class Reader:
    def __init__(self, link: Link, lease: float = LEASE_SECONDS, on_record: OnRecord | None = None) -> None:
        self.link = link
        self.lease = lease
        self._viewer = os.urandom(8).hex()
        self._chunks = chunks(link, on_record=on_record)
        self._taken = 0
        self._acknowledged = 0
        self._failure: TermbusError | None = None
        self._chores: list[Cancel] = []
        link.port.closers.add(self.aclose)
        if not link.run.ended and not link.run.detached:
            self._chores.append(link.port.every(lease / _RENEWALS_PER_LEASE, self.renew))

    def feed(self, data: bytes | str) -> None:
        """Send all of the input beside the reading, since a process may print before it has read it all."""
        raw = data.encode(errors="surrogateescape") if isinstance(data, str) else data

        async def send_all() -> None:
            try:
                await links.send(self.link, raw)
                await links.end_input(self.link, raw)
            except TermbusError as error:
                # CONFLICT: the process has no use for the rest, which is its right.
                if error.code != "CONFLICT":
                    self._failure = error
                    await links.interrupt(self.link)

        self._chores.append(self.link.port.meanwhile(send_all))

    async def next(self) -> Chunk | None:
        """The next chunk, or None once the run has ended. A failure is raised again by each later call."""
        if self._failure is None:
            try:
                if self._taken - self._acknowledged >= _ACK_BYTES:
                    await self.hold()
                if chunk := await anext(self._chunks, None):
                    self._taken = chunk.end
                    return chunk
            except TermbusError as error:
                self._failure = error
        if self._failure is None and not self.link.run.ended:
            self._failure = TermbusError("CONFLICT", f"reading run {self.link.run.id} was interrupted: start it again")
        if self._failure:
            raise self._failure
        return None

    async def hold(self) -> None:
        run, taken = self.link.run, self._taken
        if not run.ended and not run.detached:
            await self.link.port.call(Hold(run.id, self._viewer, taken, self.lease))
        self._acknowledged = taken

    async def renew(self) -> None:
        # The lease stands still while the services are away, and the reader meets any lasting error by itself.
        with suppress(TermbusError):
            await self.hold()

    async def aclose(self) -> None:
        """Stop reading. A run that is still live is stopped."""
        port = self.link.port
        if self.aclose not in port.closers:
            return
        port.closers.discard(self.aclose)
        for cancel in self._chores:
            cancel()
        if not self.link.run.ended:
            with suppress(TermbusError):
                # Releasing gives the run its true reason. Stopping waits for its end, and also covers a queued run.
                await port.call(Release(self.link.run.id, self._viewer), retry=0)
                await links.stop(self.link)
        # It is running if another thread or task is in `next`, and then it ends there, with the run.
        with suppress(RuntimeError):
            await self._chunks.aclose()
