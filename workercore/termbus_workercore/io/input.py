"""A run's input. Each request is taken whole or refused whole, in its writer's order, and is never typed twice.

- A request that does not fit in the buffer waits for room, and its writer's later requests wait behind it.
- A writer numbers its requests with `seq`, so that a retry is recognised and only acknowledged.
- A `seq` that its writer has skipped was never typed. It is refused, since acknowledging it would lose it silently.
- Input is in the spool before it counts as accepted, so the next worker writes whatever this one could not.
- If accepted input is lost all the same, the process is never given end-of-file: it would take a part for the whole.
- On a PTY, the named key Enter may be held back for a moment: see enter_pacing.py. It counts as unwritten until then.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct, structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import Input, Typed
from termbus_workercore.io.enter_pacing import PacedSink
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.system.interface import InputSpool, Sink

# A retry comes within seconds, so only the latest writers and gaps need remembering.
_MAX_WRITERS = 64
_MAX_GAPS = 16
# Written input is erased from the spool this much later, since doing so at once would hold up each key's echo.
_ERASE_SECONDS = 1.0
# The next worker is told of this many of the Enters that are held back.
_MAX_ENTERS = 16
# The reply waits for an Enter that is held back, so that what the client does next comes after it. But a program that
# is not reading also takes input, so it waits only this long.
_ENTER_REPLY_SECONDS = 2.0


class InputState(Struct, frozen=True, omit_defaults=True):
    """What the next worker needs to know about a run's input."""

    closed: bool = False
    offset: int = 0
    """Where the output stood at the last input."""
    writers: dict[str, int] = {}
    """The last `seq` that was typed, for each writer."""
    gaps: tuple[tuple[str, int, int], ...] = ()
    """A writer, and a range of `seq` that it skipped: the first, and one past the last."""
    accepted: int = 0
    """How many bytes have been accepted in all."""
    lost: bool = False
    """Some of them may have died with a worker."""
    enters: tuple[int, ...] = ()
    """Where among them the latest Enters are that were to be held back."""

    def after(self, writer: str, seq: int) -> "InputState":
        writers = self.writers.copy()
        expected = writers.pop(writer, -1) + 1
        if len(writers) > _MAX_WRITERS:
            del writers[next(iter(writers))]
        writers[writer] = seq
        gaps = (*self.gaps, (writer, expected, seq))[-_MAX_GAPS:] if seq > expected else self.gaps
        return structs.replace(self, writers=writers, gaps=gaps)

    def is_repeat(self, request: Input) -> bool:
        writer, seq = request.writer, request.seq
        if (writer is None) != (seq is None):
            raise TermbusError("INVALID", "`writer` and `seq` go together: give both or neither")
        if writer is None or seq is None or seq > self.writers.get(writer, -1):
            return False
        if any(name == writer and first <= seq < end for name, first, end in self.gaps):
            raise TermbusError("CONFLICT", f"`seq` {seq} was never typed, and later input of its writer has been")
        return True


class _Waiting(NamedTuple):
    request: Input
    data: bytes
    enters: Sequence[int]
    reply: asyncio.Future[Typed]


class RunInput:
    def __init__(self, sink: Sink, state: InputState, flags: InflightFlags, limit: int) -> None:
        self.state = state
        self.has_unread: Callable[[], bool] = lambda: False
        """Whether the process has yet to read some of what was written to it."""
        self.on_typed: Callable[[bytes, int], None] = lambda data, offset: None
        """Called after a request's input has been given to the sink, with the offset that its reply has."""
        self.before_write: Callable[[], int] = lambda: 0
        """Returns the offset from which output can be an answer to the input that follows."""
        self.check: Callable[[bytes], None] = lambda data: None
        """Called with input that is about to be accepted. It raises to refuse it."""
        self.on_change: Callable[[InputState], None] = lambda state: None
        """Called with a state that has to be journalled, before the input that it describes is written."""
        self.on_eof: Callable[[], None] | None = None
        """Called once, when the process has been given end-of-file."""
        self.on_eof_withheld: Callable[[], None] = lambda: None
        """Called instead, if input was lost."""
        self.on_lost: Callable[[], None] = lambda: None
        self.create_spool: Callable[[], InputSpool | None] = lambda: None
        """Called at the first input, since most runs get none."""
        self._spool: InputSpool | None = None
        self._erase_due = False
        self._sink = PacedSink(sink, lambda: self.has_unread())
        self._enters_written: asyncio.Event | None = None
        self._flags = flags
        self._limit = limit
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[str | None, deque[_Waiting]] = {}
        # By writer: the `seq` and the size of its latest request that was refused for lack of room.
        self._refused: dict[str | None, tuple[int, int]] = {}
        self._sink.on_progress = self.update

    def recover(self, spool: InputSpool | None) -> None:
        """Write what the previous worker had accepted and not written. Call this before anything else."""
        self._spool = spool
        if not self._flags[Flag.INPUT]:
            unwritten: bytes | None = b""
        else:
            unwritten = spool.unwritten(self.state.accepted) if spool else None
        if unwritten is None:
            self._change(lost=True)
        if self.state.lost:
            self.on_lost()
        if spool and not unwritten:
            spool.reset(self.state.accepted)
        start = self.state.accepted - len(unwritten or b"")
        self._sink.write_paced(unwritten or b"", [at - start for at in self.state.enters if at >= start])

    def submit(self, request: Input, data: bytes, enters: Sequence[int] = ()) -> Typed | Awaitable[Typed]:
        """`enters` are the positions in `data` of the Enters to hold back."""
        if self.state.is_repeat(request):
            return Typed(self.state.offset)
        if len(data) > self._limit:
            raise TermbusError(
                "TOO_LARGE", f"{len(data)} bytes of input are past limits.input_bytes: send them in parts"
            )
        if self.state.closed:
            raise _closed(request)
        if request.writer not in self._waiting and (typed := self._write_if_room(request, data, enters)):
            return self._after_enters(typed) if enters else typed
        waiting = _Waiting(request, data, enters, self._loop.create_future())
        self._waiting.setdefault(request.writer, deque()).append(waiting)
        timer = self._loop.call_later(request.timeout, self._time_out, waiting)
        waiting.reply.add_done_callback(lambda _: timer.cancel())
        return waiting.reply

    def write_reply(self, data: bytes) -> None:
        """Write the terminal's answer to a query. It is dropped if the program asks and asks without ever reading."""
        if self._sink.pending < self._limit // 2 and not self._sink.broken:
            self._write(data)

    def close(self) -> None:
        """Take no more input, and give end-of-file after what has been submitted."""
        self._change(closed=True)
        self.update()

    def abandon(self) -> None:
        """The run has ended. Requests that are still waiting are refused."""
        self.on_eof = self._spool = None
        self._sink.close()
        self._admit_waiting()

    def update(self) -> None:
        """Act on how much the process has read."""
        self._flags[Flag.INPUT] = self._sink.pending > 0
        if self._enters_written and not self._sink.holds_input:
            self._enters_written.set()
            self._enters_written = None
        if self._spool and not self._sink.pending and not self._erase_due:
            self._erase_due = True
            self._loop.call_later(_ERASE_SECONDS, self._erase_spool)
        if self._waiting:
            # Not at once, since this is also called from inside a write.
            self._loop.call_soon(self._admit_waiting)
        elif self.state.closed and not self._sink.pending and (on_eof := self.on_eof):
            self.on_eof = None
            if self.state.lost:
                self.on_eof_withheld()
            else:
                self._sink.close()
                on_eof()

    async def _after_enters(self, typed: Typed) -> Typed:
        if self._sink.holds_input:
            self._enters_written = self._enters_written or asyncio.Event()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._enters_written.wait(), _ENTER_REPLY_SECONDS)
        return typed

    def _write_if_room(self, request: Input, data: bytes, enters: Sequence[int]) -> Typed | None:
        if self._sink.broken:
            raise _closed(request)
        room = self._limit - self._sink.pending
        refused_seq, refused_size = self._refused.get(request.writer, (0, 0))
        # Small input must not overtake a larger one that was just refused, and that its writer will send again.
        if request.seq is not None and request.seq > refused_seq and refused_size > room:
            raise self._busy()
        if len(data) > room:
            return None
        self.check(data)
        self._refused.pop(request.writer, None)
        self.state = structs.replace(self.state, offset=self.before_write())
        if request.writer is not None and request.seq is not None:
            self.state = self.state.after(request.writer, request.seq)
        self._write(data, enters)
        if data:
            self.on_typed(data, self.state.offset)
        return Typed(self.state.offset)

    def _write(self, data: bytes, enters: Sequence[int] = ()) -> None:
        if self._spool is None and not self._sink.pending and (spool := self.create_spool()):
            self._spool = spool
            spool.reset(self.state.accepted)
        if self._spool:
            self._spool.append(data, self.state.accepted)
        self._flags[Flag.INPUT] = True
        start = self.state.accepted
        if enters:
            held = (*self.state.enters, *(start + at for at in enters))
            self._change(accepted=start + len(data), enters=held[-_MAX_ENTERS:])
            self._sink.write_paced(data, enters)
        else:
            self._change(accepted=start + len(data))
            self._sink.write(data)

    def _erase_spool(self) -> None:
        self._erase_due = False
        if self._spool and not self._sink.pending:
            self._spool.reset(self.state.accepted)

    def _change(self, **fields: object) -> None:
        self.state = structs.replace(self.state, **fields)
        self.on_change(self.state)

    def _admit_waiting(self) -> None:
        for writer, queue in list(self._waiting.items()):
            while queue and self._try_to_answer(queue[0]):
                queue.popleft()
            if not queue:
                del self._waiting[writer]
                self.update()

    def _try_to_answer(self, waiting: _Waiting) -> bool:
        request, data, enters, reply = waiting
        if not reply.done():
            try:
                repeat = self.state.is_repeat(request)
                if typed := Typed(self.state.offset) if repeat else self._write_if_room(request, data, enters):
                    reply.set_result(typed)
            except TermbusError as error:
                reply.set_exception(error)
        return reply.done()

    def _time_out(self, waiting: _Waiting) -> None:
        """Refuse a request. If it is numbered, also refuse those behind it, which would otherwise overtake it."""
        request, data, _, reply = waiting
        if reply.done():
            return
        queue = self._waiting[request.writer]
        if request.seq is not None and queue[0] is waiting:
            self._refused[request.writer] = request.seq, len(data)
            if len(self._refused) > _MAX_WRITERS:
                del self._refused[next(iter(self._refused))]
        for refused in [waiting] if request.seq is None else list(queue)[queue.index(waiting) :]:
            queue.remove(refused)
            if not refused.reply.done():
                refused.reply.set_exception(self._busy())
        self._admit_waiting()

    def _busy(self) -> TermbusError:
        waiting = f"{self._sink.pending} bytes of input wait (limits.input_bytes)"
        return TermbusError("BUSY", f"the process is not reading: {waiting}")


def _closed(request: Input) -> TermbusError:
    return TermbusError("CONFLICT", f"the stdin of run {request.id} is closed")
