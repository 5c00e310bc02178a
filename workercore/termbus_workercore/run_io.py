"""The input, output and records of one live run, connected to its process and to each other."""

from collections.abc import Awaitable, Callable, Iterator
from functools import cached_property, partial
from itertools import accumulate

from msgspec import structs

from termbus_contracts import events
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.process import Held, Hold, Input, Typed
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.io.input import InputState, RunInput
from termbus_workercore.io.lease import Lease
from termbus_workercore.io.matching import Matcher
from termbus_workercore.io.named_keys import key_bytes, pasted
from termbus_workercore.io.output import RunOutput
from termbus_workercore.records.collector import RecordCollector, RecordsPosition
from termbus_workercore.run.lifecycle import Cause
from termbus_workercore.run.reporter import Reporter
from termbus_workercore.storage.archive import RunFiles
from termbus_workercore.storage.output_log import OutputLog
from termbus_workercore.storage.segment import RESIZE
from termbus_workercore.system.interface import Sink

# More than the largest event, which the previous worker may have logged and not yet searched.
_FAIL_ON_REPLAY_BYTES = 2 * MIB
_INPUT_LOST = "some of its input may have been lost with its worker"


class RunIo:
    def __init__(
        self,
        worker: WorkerContext,
        spec: LaunchSpec,
        files: RunFiles,
        flags: InflightFlags,
        reporter: Reporter,
        records: RecordsPosition | None,
    ) -> None:
        self.on_stop_needed: Callable[[Cause], None] = lambda cause: None
        """Called for `fail_on`, for lost input, and when the reader of a run with `backpressure` is gone."""
        self.on_records_progress: Callable[[RecordsPosition], None] = lambda position: None
        self.on_prompt: Callable[[str], None] = lambda message: None
        self.check_input: Callable[[bytes], None] = lambda data: None
        self.on_typed: Callable[[bytes, int], None] = lambda data, offset: None
        self.has_unread_input: Callable[[], bool] = lambda: False
        self.needs_enter_apart: Callable[[], bool] = lambda: False
        """Whether the program may take an Enter that comes along with other keys for part of a paste."""
        self.output = RunOutput(worker.publisher, spec, files.log, flags)
        self.input: RunInput | None = None
        self._worker = worker
        self._spec = spec
        self._files = files
        self._flags = flags
        self._reporter = reporter
        self._lease: Lease | None = None
        self._fail_on = [Matcher(text) for text in spec.fail_on]
        self.output.listeners.append(self._on_output)
        self._saved_records = records
        self.output.on_records = lambda data: self._records.feed(data)
        self.output.records_offset = self.records_taken
        self.output.on_log_error = self.report_log_error
        self.output.on_read_error = lambda error: self._mark_incomplete(
            f"its output could not be read: {error.strerror}"
        )
        if spec.backpressure:
            files.log.spare_bytes = worker.config.limits.backpressure_bytes

    def recover(self, try_offset: int) -> None:
        """Finish what the previous worker was doing with output that it had logged, and log what it had only read.

        Output before `try_offset` is that of earlier tries, and cannot fail this one.
        """
        log, position = self._files.log, self._saved_records or RecordsPosition()
        if position.count is None:
            self._saved_records = position = structs.replace(position, count=len(self._files.records), searched=log.end)
            self.on_records_progress(position)
        if self._spec.records_from_output:
            for chunk in _chunks(log, position.searched):
                self._records.search(chunk)
        if self._fail_on:
            for chunk in _chunks(log, max(log.end - _FAIL_ON_REPLAY_BYTES, try_offset)):
                self._check_fail_on(chunk)
        self.output.recover()

    def records_taken(self) -> int:
        if "_records" in vars(self):
            return self._records.taken
        return self._saved_records.taken if self._saved_records else 0

    def open_input(self, sink: Sink, state: InputState) -> RunInput:
        self.input = RunInput(sink, state, self._flags, self._worker.config.limits.input_bytes)
        self.input.before_write = self._before_input
        self.input.check = self.check_input
        self.input.on_typed = self.on_typed
        self.input.has_unread = self.has_unread_input
        self.input.on_lost = lambda: self._mark_incomplete(_INPUT_LOST)
        self.input.on_eof_withheld = lambda: self.on_stop_needed(Cause("input_lost", _INPUT_LOST))
        return self.input

    def abandon_input(self) -> None:
        if self.input:
            self.input.abandon()

    def type(self, request: Input) -> Typed | Awaitable[Typed]:
        if not self.input:
            if self._spec.on_pty or self._spec.stdin == "pipe":
                raise TermbusError("CONFLICT", f"run {request.id} is ending, and takes no more input")
            raise TermbusError("CONFLICT", f'run {request.id} has no stdin: start it with stdin="pipe", or on a PTY')
        text = request.data
        if request.paste and self._spec.on_pty:
            text = pasted(text, bracketed=self._flags[Flag.BRACKETED_PASTE])
        if not request.keys:
            return self.input.submit(request, text)
        pty, application_cursor = self._spec.on_pty, self._flags[Flag.APPLICATION_CURSOR]
        keys = [key_bytes(key, pty=pty, application_cursor=application_cursor) for key in request.keys]
        starts = accumulate(map(len, keys), initial=len(text))
        enters = [start for name, start in zip(request.keys, starts, strict=False) if name.lower() == "enter"]
        data = text + b"".join(keys)
        return self.input.submit(request, data, enters if enters and self.needs_enter_apart() else ())

    def start_backpressure(self, reader: str | None, ack: int) -> None:
        self._lease = Lease(self._worker.config.limits.backpressure_bytes, reader, ack)
        self._apply_backpressure()

    def end_backpressure(self) -> None:
        self._lease = None
        self._apply_backpressure()

    def hold(self, request: Hold) -> Held:
        if not self._spec.backpressure:
            raise TermbusError("CONFLICT", f"run {request.id} was not started with `backpressure`")
        if not self._lease:
            return Held()
        self._lease.hold(request, self.output.end)
        self._apply_backpressure()
        return Held(self._lease.window)

    def release(self, viewer: str) -> None:
        if self._lease and self._lease.reader == viewer:
            self.on_stop_needed(Cause("reader_left", "its reader left"))

    def count_against_lease(self, seconds: float) -> None:
        if self._lease and self._lease.expires_after(seconds):
            self.on_stop_needed(Cause("reader_left", "its reader stopped answering"))

    def flush(self) -> None:
        """The run has ended: deliver what has been read, and read no more."""
        self.output.close()
        self._finish_records()

    def close_try(self) -> None:
        """Keep what a try left unfinished from the next: unread input, half a record, half a text of `fail_on`."""
        self.abandon_input()
        self.input, self._flags[Flag.INPUT] = None, False
        self._finish_records()
        self._fail_on = [Matcher(text) for text in self._spec.fail_on]

    def _finish_records(self) -> None:
        if "_records" in vars(self) or (self._saved_records and self._saved_records.parsers):
            self._records.finish()

    def report_log_error(self, error: OSError) -> None:
        self._worker.problem(f"output cannot be logged in {self._files.folder.parent}: {error.strerror}")
        self._reporter.warn(f"some output could not be logged: {error.strerror}")
        # The one reader of a run with `backpressure` gets that output from the log's memory, and so misses none.
        if not self._spec.backpressure:
            self._reporter.change(incomplete=True)

    def _report_records_error(self, error: OSError) -> None:
        self.report_log_error(error)
        self._reporter.change(incomplete=True)

    def _mark_incomplete(self, why: str) -> None:
        self._reporter.change(incomplete=True)
        self._reporter.warn(why)

    @cached_property
    def _records(self) -> RecordCollector:
        """Made on first use, since most runs write no records."""
        records = RecordCollector(
            self._worker.config.limits, self._reporter, self._files.records, self._saved_records or RecordsPosition()
        )
        topic = events.record_topic(self._spec.kind, self._spec.id).encode()
        records.on_record = partial(self._worker.publisher.publish, topic)
        records.on_prompt = self.on_prompt
        records.on_store_error = self._report_records_error
        records.on_progress = self.on_records_progress
        return records

    def _before_input(self) -> int:
        self._files.last_input = self.output.before_input()
        return self._files.last_input

    def _on_output(self, chunk: Chunk) -> None:
        if self._lease:
            self._apply_backpressure()
        if self._spec.records_from_output:
            self._records.search(chunk)
        if self._fail_on:
            self._check_fail_on(chunk)

    def _check_fail_on(self, chunk: Chunk) -> None:
        # Where stderr is not a stream of its own, as on a PTY, all output counts.
        for matcher in self._fail_on if chunk.stream != "stdout" or self._spec.stderr == "stdout" else ():
            if matcher.feed(chunk.data) is not None:
                self._fail_on = []
                self.on_stop_needed(Cause("fail_on", f"its output contained {matcher.text!r}"))
                break

    def _apply_backpressure(self) -> None:
        self.output.pause("backpressure", bool(self._lease and not self._lease.allows(self.output.end)))


def _chunks(log: OutputLog, since: int) -> Iterator[Chunk]:
    return (Chunk(entry.offset, entry.kind, entry.data) for entry in log.entries(since) if entry.kind != RESIZE)
