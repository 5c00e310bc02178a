"""The request that gives a run a file."""

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.files import PutFile, StoredFile
from termbus_workercore import system
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.storage.pasted_files import store_part


@HANDLERS.register(PutFile)
def put_file(context: RequestContext, request: PutFile) -> StoredFile:
    if request.size > (limit := context.worker.config.limits.pasted_file_bytes):
        raise TermbusError("TOO_LARGE", f"a file of {request.size} bytes is past limits.pasted_file_bytes ({limit})")
    path = store_part(context.live.files.folder, request)
    return StoredFile(str(path), system.quote_path(str(path))) if path else StoredFile()
