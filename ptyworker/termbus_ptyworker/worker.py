"""What a ptyworker does that a taskworker does not."""

from termbus_contracts.fields import Done
from termbus_contracts.operations.output import GetPreview, GetScreen, GetSnapshot, Preview, ScreenText, Snapshot
from termbus_contracts.operations.process import Resize
from termbus_ptyworker import command_handlers
from termbus_ptyworker.pty_run import PtyRun
from termbus_ptyworker.run_screen import RunScreen
from termbus_ptyworker.screen import warm_up
from termbus_ptyworker.screen_executor import ScreenExecutor
from termbus_runtime.handler_table import HandlerTable
from termbus_workercore.handlers import RequestContext, reading
from termbus_workercore.worker import WorkerType

HANDLERS = HandlerTable[RequestContext](command_handlers.HANDLERS)


@HANDLERS.register(GetSnapshot)
async def snapshot(context: RequestContext, request: GetSnapshot) -> Snapshot:
    with _screen_of(context).in_use() as screen:
        return await screen.snapshot()


@HANDLERS.register(GetScreen)
async def screen_text(context: RequestContext, request: GetScreen) -> ScreenText:
    with _screen_of(context).in_use() as screen:
        return await screen.text(request.history, join=request.join)


@HANDLERS.register(GetPreview)
async def preview(context: RequestContext, request: GetPreview) -> Preview:
    if not isinstance(live := context.running, PtyRun):
        return reading.preview(context, request)
    with live.screen.in_use() as screen:
        return Preview(await screen.preview())


@HANDLERS.register(Resize)
def resize(context: RequestContext, request: Resize) -> Done:
    live = context.live
    assert isinstance(live, PtyRun)
    live.resize(request)
    return Done()


def _screen_of(context: RequestContext) -> RunScreen:
    """A live run's own, or one that is rebuilt from an ended run's files for as long as it is needed."""
    if isinstance(live := context.running, PtyRun):
        return live.screen
    return RunScreen(context.files.log, context.summary.size, context.worker.config.limits.scrollback_lines)


PTYWORKER = WorkerType(
    "ptyworker",
    lambda spec: PtyRun,
    HANDLERS,
    on_startup=lambda: ScreenExecutor(lambda working: None).later(warm_up),
)
