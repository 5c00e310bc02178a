"""Requests that read what a run has produced, whether it is live or has ended."""

from termbus_contracts.log_search import SearchLogs, SearchResult
from termbus_contracts.operations.output import (
    GetPreview,
    GetRecording,
    LastLines,
    ListRecords,
    Output,
    Preview,
    Read,
    RecordingPart,
    RecordPage,
    Tail,
)
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.recording.asciicast import read_recording
from termbus_workercore.recording.recorder import recording_from_log
from termbus_workercore.storage import last_lines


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
    if request.cursor is None and (whole := recording_from_log(context.files.log, run)):
        return RecordingPart(whole)
    return read_recording(folder, run, request.cursor)


@HANDLERS.register(SearchLogs)
async def search_logs(context: RequestContext, request: SearchLogs) -> SearchResult:
    worker = context.worker
    return await worker.search_process.search(request, worker.archive.runs_folder, worker.config.limits.pattern_seconds)
