"""The request that waits for changes to a stack's files."""

from termbus_contracts.stack_plans import AwaitChanges, FileChanges
from termbus_runtime.handler_table import HandlerTable
from termbus_taskworker.watching.root_watch import RootWatch
from termbus_workercore.handlers import RequestContext

HANDLERS = HandlerTable[RequestContext]()
_watches: dict[str, RootWatch] = {}
"""By root."""


@HANDLERS.register(AwaitChanges)
async def await_changes(context: RequestContext, request: AwaitChanges) -> FileChanges:
    def forget() -> None:
        del _watches[request.root]

    watch = _watches.get(request.root)
    if watch is None or not watch.can_answer(request):
        replaced, watch = watch, RootWatch(context.worker, request, forget)
        _watches[request.root] = watch
        if replaced:
            replaced.close()
    return await watch.answer(request.since)
