"""Requests that read what a run has produced, whether it is live or has ended."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.log_search import SearchLogs, SearchResult
from termbus_contracts.operations.output import (
    Expect,
    GetPreview,
    GetRecording,
    LastLines,
    ListRecords,
    Output,
    Preview,
    Read,
    RecordingPart,
    RecordPage,
    Seen,
    Tail,
)
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.io.matching import Matcher
from termbus_workercore.live_run import LiveRun
from termbus_workercore.recording.asciicast import read_recording
from termbus_workercore.storage import last_lines

# Searching this much takes up to about 10 ms. One such search is done at each turn of the loop, however many wait.
_SEARCH_BYTES = 32 << 10
_search_turn = asyncio.Lock()
# Even with a `timeout` of 0, and however long its turns take to come.
_ALWAYS_SEARCHED_BYTES = 256 << 10


@HANDLERS.register(Read)
def read(context: RequestContext, request: Read) -> Output:
    log = context.files.log
    offset = request.offset if request.since_time is None else max(request.offset, log.offset_at(request.since_time))
    return log.read(offset, request.limit, times=request.times)


@HANDLERS.register(Tail)
def tail(context: RequestContext, request: Tail) -> LastLines:
    return last_lines.tail(context.files.log, request.since, request.lines)


@HANDLERS.register(GetPreview)
def preview(context: RequestContext, request: GetPreview) -> Preview:
    return Preview(last_lines.preview_of_log(context.files.log))


@HANDLERS.register(ListRecords)
def records(context: RequestContext, request: ListRecords) -> RecordPage:
    return context.files.records.read(request.since, request.limit)


@HANDLERS.register(GetRecording)
async def recording(context: RequestContext, request: GetRecording) -> RecordingPart:
    run, folder = context.summary, context.files.folder
    if request.cursor is None and (live := context.runs.get(context.uid)):
        await live.maintenance.record()
    return read_recording(folder, run, request.cursor)


@HANDLERS.register(SearchLogs)
async def search_logs(context: RequestContext, request: SearchLogs) -> SearchResult:
    worker = context.worker
    return await worker.search_process.search(request, worker.archive.runs_folder, worker.config.limits.pattern_seconds)


@HANDLERS.register(Expect)
async def expect(context: RequestContext, request: Expect) -> Seen:
    if (request.text is None) == (request.idle is None):
        raise TermbusError("INVALID", "expect takes either `text` or `idle`")
    deadline = asyncio.get_running_loop().time() + request.timeout
    try:
        with _on_output_or_end(context.running) as changed:
            if request.text is not None:
                return await _await_text(context, request.text, request.since, changed, deadline)
            async with asyncio.timeout_at(deadline):
                return await _await_quiet(context, request.idle or 0, changed)
    except TimeoutError:
        what = f"print {request.text!r}" if request.text else f"stay quiet for {request.idle:g} s"
        raise TermbusError("TIMEOUT", f"run {request.id} did not {what} within {request.timeout:g} s") from None


async def _await_text(
    context: RequestContext, text: str, since: int | None, changed: asyncio.Event, deadline: float
) -> Seen:
    run, files = context.summary, context.files
    offset = first = files.last_input if since is None else since
    matchers: dict[str, Matcher] = {}
    missed = False
    while True:
        async with _search_turn:
            await asyncio.sleep(0)
            changed.clear()
            if (output := files.log.read(offset, _SEARCH_BYTES)).truncated:
                # What comes before a gap and what comes after it must not match as one text.
                missed, matchers = True, {}
            for chunk in output.chunks:
                if (found := matchers.setdefault(chunk.stream, Matcher(text)).feed(chunk.data)) is not None:
                    return Seen(chunk.offset + found)
        offset = max(offset, output.next)
        if offset >= output.end and not context.running:
            doubt = ", unless in output that is no longer in its log" if missed else ""
            raise TermbusError("CONFLICT", f"run {run.id} ended without printing {text!r}{doubt}")
        if offset >= output.end:
            async with asyncio.timeout_at(deadline):
                await changed.wait()
        if offset - first >= _ALWAYS_SEARCHED_BYTES and asyncio.get_running_loop().time() > deadline:
            raise TimeoutError


async def _await_quiet(context: RequestContext, seconds: float, changed: asyncio.Event) -> Seen:
    log = context.files.log
    while context.running:
        changed.clear()
        try:
            await asyncio.wait_for(changed.wait(), seconds)
        except TimeoutError:
            break
    return Seen(log.end)


@contextmanager
def _on_output_or_end(live: LiveRun | None) -> Iterator[asyncio.Event]:
    """An event that is set by each piece of output, and by the run's end."""
    changed = asyncio.Event()

    def wake(_: Chunk | asyncio.Future[None]) -> None:
        changed.set()

    if live is None:
        yield changed
        return
    live.io.output.listeners.append(wake)
    live.ended.add_done_callback(wake)
    try:
        yield changed
    finally:
        live.io.output.listeners.remove(wake)
        live.ended.remove_done_callback(wake)
