"""Operations that read what a run produces."""

import math
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

import termbus
from termbus._bus.reassembly import Gap
from termbus._library.lines import LineSplitter, as_text
from termbus._library.run_logging import OutputLogger, log_end
from termbus._library.tracked_run import TrackedRun
from termbus_contracts.events import Chunk
from termbus_contracts.fields import Record
from termbus_contracts.operations.output import (
    GetRecording,
    GetScreen,
    GetSnapshot,
    ListRecords,
    Read,
    ScreenText,
    Snapshot,
)
from termbus_contracts.runs import Run

OnOutput = Callable[[Chunk], object]
OnRecord = Callable[[Record], object]

# After this long without output, the run may be waiting for its reader: a new worker can have a smaller window.
_STALLED_SECONDS = 0.1


async def follow(
    tracked: TrackedRun,
    offset: int = 0,
    *,
    max_lag: int | None = None,
    heartbeat: float | None = None,
    times: bool = False,
) -> AsyncGenerator[Chunk | Gap | Snapshot | Run, None]:
    """All that happens to the run from `offset` on, in order. The ended Run comes last.

    A Chunk is output, a Gap is output that the log no longer has, and a Run is a change to the run. With `max_lag`, a
    Snapshot of a PTY's screen replaces each gap, and each backlog of more than so many bytes. With `heartbeat`, the
    Run comes again after so many seconds without an item. With `times`, each chunk has its `time`.
    """
    run, backend = tracked.run, tracked.backend
    lag_limit = max_lag if run.pty else None
    # An ended run is read from its log. Subscribing would take longer than all the rest of a short command.
    if run.ended and lag_limit is None:
        while offset < run.end_offset:
            page = await backend.call(Read(run.id, offset, times=times))
            if page.truncated:
                yield Gap(offset, page.offset)
            for chunk in page.chunks:
                yield chunk
            if page.next <= offset:
                break
            offset = page.next
        if offset >= run.end_offset:
            yield run
            return
    with backend.follower(run, offset) as follower:
        state = follower.state
        state.times = times
        while not state.finished:
            if (lease := tracked.lease) and lease.may_hold_up_run:
                if (item := await follower.next(_STALLED_SECONDS)) is None:
                    await lease.renew()
                    continue
            else:
                item = await follower.next(math.inf if heartbeat is None else heartbeat)
            if item is None:
                yield run
            elif isinstance(item, Run):
                tracked.update(run := item)
                yield run
            elif lag_limit is not None and (isinstance(item, Gap) or state.end - item.offset > lag_limit):
                snapshot = await backend.call(GetSnapshot(run.id))
                state.skip_to(snapshot.offset)
                yield snapshot
            else:
                yield item
            if lease := tracked.lease:
                await lease.acknowledge(state.offset)


async def offset_at(tracked: TrackedRun, time: float) -> int:
    """The offset of the first output that was logged at this Unix time or later, or else of the log's end."""
    return (await tracked.backend.call(Read(tracked.run.id, limit=0, since_time=time))).offset


async def chunks(
    tracked: TrackedRun, offset: int = 0, *, on_record: OnRecord | None = None
) -> AsyncGenerator[Chunk, None]:
    """The output from `offset` until the run ends, as it is printed. Each chunk has `stream`, `data` and `offset`.

    It raises OutputLost where the log no longer has what comes next.
    """
    logger, reported = OutputLogger(tracked.run), 0
    async with aclosing(follow(tracked, offset)) as items:
        async for item in items:
            if isinstance(item, Chunk):
                logger.feed(item)
                yield item
            elif isinstance(item, Gap):
                cause = f"{item.end - item.offset} bytes of the output of run {tracked.run.id} are no longer in its log"
                hint = "read sooner, use `stream`, or raise the log's size under [limits]"
                raise termbus.OutputLost(f"{cause}: {hint}", item.end)
            if on_record and tracked.run.record_count > reported:
                for record in await records(tracked, reported):
                    reported += 1
                    on_record(record)
    logger.flush()
    log_end(tracked.run)


async def lines(
    tracked: TrackedRun, *, stream: str | None = None, strip_colors: bool = False
) -> AsyncGenerator[str, None]:
    """The output as lines of text without their ends, until the run ends. `stream` picks `stdout` or `stderr`."""
    splitter = LineSplitter()
    async with aclosing(chunks(tracked)) as output:
        async for chunk in output:
            if stream in (None, "stdout" if chunk.stream == "pty" else chunk.stream, chunk.stream):
                for _, line in splitter.feed(chunk):
                    yield as_text(line, strip_colors=strip_colors)
    for _, line in splitter.flush():
        yield as_text(line, strip_colors=strip_colors)


async def screen(tracked: TrackedRun, history: int = 0, *, join: bool = False) -> ScreenText:
    """The screen of a run on a PTY as plain text, below `history` lines of its scrollback.

    With `join`, a line that wraps over several rows comes as one.
    """
    return await tracked.backend.call(GetScreen(tracked.run.id, history, join))


async def records(tracked: TrackedRun, since: int = 0) -> list[Record]:
    """The records so far, in order, after the first `since` of them."""
    found: list[Record] = []
    while True:
        page = await tracked.backend.call(ListRecords(tracked.run.id, since))
        found += page.records
        if page.next >= page.end or page.next <= since:
            return found
        since = page.next


async def recording(tracked: TrackedRun) -> bytes:
    """The run's asciicast v2 file, so far."""
    parts = [part := await tracked.backend.call(GetRecording(tracked.run.id))]
    while part.cursor is not None:
        parts.append(part := await tracked.backend.call(GetRecording(tracked.run.id, part.cursor)))
    return b"".join(part.data for part in parts)


class ResultCollector:
    def __init__(self, on_output: OnOutput | None, on_record: OnRecord | None) -> None:
        self._on_output = on_output
        self._on_record = on_record
        self._stdout: list[bytes] = []
        self._stderr: list[bytes] = []
        self._records: list[Record] = []

    def add(self, chunk: Chunk) -> None:
        (self._stderr if chunk.stream == "stderr" else self._stdout).append(chunk.data)
        if self._on_output:
            self._on_output(chunk)

    def add_record(self, record: Record) -> None:
        self._records.append(record)
        if self._on_record:
            self._on_record(record)

    def result(self, run: Run, *, check: bool, strip_colors: bool) -> "termbus.Result":
        stdout, stderr = b"".join(self._stdout), b"".join(self._stderr)
        if strip_colors:
            stdout, stderr = termbus.strip_escapes(stdout), termbus.strip_escapes(stderr)
        result = termbus.Result(run, stdout, stderr, self._records)
        return check_complete(result) if check else result


def check_complete(result: "termbus.Result") -> "termbus.Result":
    """Raise unless the run succeeded and none of its input or output is missing."""
    run = result.check().run
    if run.incomplete:
        cause = "; ".join(run.warnings) or "its worker died while it ran"
        raise termbus.OutputLost(
            f"run {run.id} succeeded, but some of its input or output may be missing: {cause}", run.end_offset
        )
    return result


async def result(
    tracked: TrackedRun,
    *,
    check: bool = False,
    strip_colors: bool = False,
    on_output: OnOutput | None = None,
    on_record: OnRecord | None = None,
) -> "termbus.Result":
    """Wait for the run's end, and collect its output and its records from the start."""
    collector = ResultCollector(on_output, on_record)
    async with aclosing(chunks(tracked, on_record=collector.add_record)) as output:
        async for chunk in output:
            collector.add(chunk)
    return collector.result(tracked.run, check=check, strip_colors=strip_colors)
