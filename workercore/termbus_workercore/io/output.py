"""A run's output on its way out: from the child's streams, through the batcher, into the log and onto the bus.

What has been read is also in the run's spool until it is logged, so that the next worker can log it if this one dies.
The spool holds one stream at a time, so the batch is flushed before another stream is read. Where the spool cannot be
used, the OUTPUT flag is set instead, and the next worker marks the run `incomplete`.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from termbus_contracts import events
from termbus_contracts.config import KIB
from termbus_contracts.events import Chunk
from termbus_contracts.launch import LaunchSpec
from termbus_workercore import system
from termbus_workercore.io.batcher import Batcher
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.io.plain_hint import PlainDetector
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.system.interface import RECORDS, Source, SpoolError

_READ_BYTES = 256 * KIB
# No other run has a turn during a read. So it is short for records, whose parsing takes a thousand times as long as
# copying them, and for a PTY while someone types into another.
_SHORT_READ_BYTES = 4 * KIB
# A viewer cannot tell that it has missed the last event, so an empty one follows once output has been quiet this long.
_QUIET_SECONDS = 0.05
# For this long after a keystroke another is likely, so the other runs' floods are read in short turns.
_TYPING_SECONDS = 2.0
# A helper such as `> >(tee log)` is still writing when its script exits, while a forgotten background job holds the
# pipe for ever. So what a run leaves behind gets this long after its latest output, for at most this many rounds.
_LINGER_SECONDS = 0.2
_LINGER_ROUNDS = 10


@dataclass
class Publisher:
    """What the outputs of all of a worker's runs share."""

    publish: Callable[[bytes, object], None]
    event_bytes: int
    last_input: tuple[bytes, float] = (b"", 0.0)
    """The topic of the run that had input last, and when that was by the loop's clock."""


class RunOutput:
    def __init__(self, publisher: Publisher, spec: LaunchSpec, log: OutputLog, flags: InflightFlags) -> None:
        self.listeners: list[Callable[[Chunk], None]] = []
        self.on_records: Callable[[bytes], None] = lambda data: None
        self.records_offset: Callable[[], int] = lambda: 0
        """How many bytes of the records descriptor have been dealt with for good."""
        self.on_read_error: Callable[[OSError], None] = lambda error: None
        self.on_quiet: Callable[[], None] = lambda: None
        self.on_log_error: Callable[[OSError], None] = lambda error: None
        self._publisher = publisher
        self._on_pty = spec.on_pty
        self._log = log
        self._flags = flags
        self._topic = events.output_topic(spec.kind, spec.id).encode()
        self._loop = asyncio.get_running_loop()
        self._read_bytes = _SHORT_READ_BYTES if spec.records_from_output else _READ_BYTES
        self._batcher = Batcher(self._deliver, self._read_bytes)
        self._spool = flags.spool
        self._spooled_stream: str | None = None
        self._plain_detector = PlainDetector() if spec.on_pty else None
        self._search_step: Callable[[], None] = self._plain_detector.step if self._plain_detector else lambda: None
        self._sources: list[Source] = []
        self._pauses: set[str] = set()
        self._quiet_timer: asyncio.TimerHandle | None = None
        self._last_stream = ""
        self.last_at = self._loop.time()

    @property
    def end(self) -> int:
        return self._log.end

    @property
    def paused(self) -> bool:
        return bool(self._pauses)

    def attach(self, sources: list[Source]) -> None:
        self._sources = [*self._sources, *sources]
        if not self._pauses:
            for source in sources:
                source.resume(self)

    def pause(self, why: str, paused: bool) -> None:
        """Add or remove one reason to pause. Reading goes on only while there is none."""
        was_paused = self.paused
        (self._pauses.add if paused else self._pauses.discard)(why)
        if self.paused != was_paused:
            for source in self._sources:
                source.pause() if paused else source.resume(self)

    def recover(self) -> None:
        """Deliver what the previous worker had read and not yet stored."""
        if spooled := self._spool and self._spool.contents():
            stream, data = self._as_logged(spooled.stream, spooled.data)
            self.received(stream, data[max(self._offset_of(stream) - spooled.offset, 0) :])
            self.flush()

    def read_limit(self, stream: str) -> int:
        if stream == RECORDS or (stream == "pty" and self._is_typing_elsewhere()):
            return _SHORT_READ_BYTES
        return self._read_bytes

    def read(self, stream: str, descriptor: int, into: memoryview) -> int:
        count = 0
        if self._batcher.pending:
            self._search_step()
        if self._spool and not self._flags[Flag.OUTPUT]:
            if stream != self._spooled_stream:
                if self._batcher.pending:
                    self.flush()
                self._spool.begin(stream, self._offset_of(stream))
                self._spooled_stream = stream
            try:
                return self._spool.read(descriptor, into, is_pty=stream == "pty", meanwhile=self._search_step)
            except SpoolError as error:
                descriptor, count = error.descriptor, error.count
        self._flags[Flag.OUTPUT] = True
        return count + system.read_into(descriptor, into[count:])

    def received(self, stream: str, data: bytes) -> None:
        if data and stream == RECORDS:
            self.on_records(data)
        elif data:
            stream, data = self._as_logged(stream, data)
            if self._plain_detector:
                self._plain_detector.feed(data)
            self._batcher.add(stream, data)
        self._release_if_stored()

    def failed(self, error: OSError) -> None:
        self.on_read_error(error)

    def may_read_again(self, stream: str) -> bool:
        return not (self._pauses or self.read_limit(stream) == _SHORT_READ_BYTES or self._is_typing_elsewhere())

    def before_input(self) -> int:
        """The offset from which output can be an answer to input that is sent now."""
        if self._batcher.pending:
            self.flush()
        self._batcher.expect_echo()
        self._publisher.last_input = self._topic, self._loop.time()
        return self._log.end

    def before_reply(self) -> None:
        """A program that has asked its terminal something draws, or asks again, as soon as it has the answer."""
        self._batcher.expect_echo()

    def flush(self) -> None:
        self._batcher.flush()

    async def linger(self) -> None:
        """Wait until every stream has ended, or has been quiet for a moment."""
        rounds = 0
        while rounds < _LINGER_ROUNDS:
            before = self.end
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    for source in self._sources:
                        await source.ended.wait()
                    return
            # While reading is paused the writer may be blocked on us, so that time does not count.
            if not self.paused:
                rounds += 1 if self.end > before else _LINGER_ROUNDS

    def drain(self) -> None:
        """Take what the child has written, and read no more."""
        sources, self._sources = self._sources, []
        for source in sources:
            source.pause()
            source.drain(self)
        self.flush()

    def close(self) -> None:
        """Read no more, and leave what is unread where it is."""
        self.pause("closed", True)
        self.flush()
        if self._quiet_timer:
            self._quiet_timer.cancel()
        self._free_spool()

    def _is_typing_elsewhere(self) -> bool:
        typed_into, at = self._publisher.last_input
        return typed_into != self._topic and self._loop.time() - at <= _TYPING_SECONDS

    def _as_logged(self, stream: str, data: bytes) -> tuple[str, bytes]:
        """An `on_stop` command runs on pipes, and its output is shown on the run's terminal."""
        if self._on_pty and stream not in ("pty", RECORDS):
            return "pty", data.replace(b"\n", b"\r\n")
        return stream, data

    def _offset_of(self, stream: str) -> int:
        return self.records_offset() if stream == RECORDS else self._log.end

    def _release_if_stored(self) -> None:
        if not self._batcher.pending:
            self._flags[Flag.OUTPUT] = False
            self._spooled_stream = None
            if self._spool:
                self._spool.clear()

    def _free_spool(self) -> None:
        if self._spool:
            self._spool.free_memory()

    def _deliver(self, stream: str, data: bytes) -> None:
        size = self._publisher.event_bytes
        plain = self._plain_detector is not None and self._plain_detector.take()
        for start in range(0, len(data), size):
            chunk = Chunk(self._log.end, stream, data[start : start + size], plain)
            # Viewers need not wait for the disk. Should this worker die, the next logs the same bytes from the spool,
            # or leaves a gap if they are not there. Either way, no other bytes get their offsets.
            if self._flags[Flag.OUTPUT]:
                self._flags.end = chunk.end
            self._publisher.publish(self._topic, chunk)
            try:
                self._log.append(stream, chunk.data)
            except OSError as error:
                self.on_log_error(error)
            self._flags.end = self._log.end
            for listener in self.listeners:
                listener(chunk)
        self._release_if_stored()
        self._last_stream, self.last_at = stream, self._loop.time()
        if self._quiet_timer is None:
            self._quiet_timer = self._loop.call_later(_QUIET_SECONDS, self._check_quiet)

    def _check_quiet(self) -> None:
        if (left := self.last_at + _QUIET_SECONDS - self._loop.time()) > 0:
            self._quiet_timer = self._loop.call_later(left, self._check_quiet)
        else:
            self._quiet_timer = None
            self._publisher.publish(self._topic, Chunk(self._log.end, self._last_stream, b""))
            self._free_spool()
            self.on_quiet()
