"""What a ptyworker does that a taskworker does not."""

from termbus_contracts.fields import Done
from termbus_contracts.operations.output import GetScreen, GetSnapshot, ScreenText, Snapshot
from termbus_contracts.operations.process import Resize
from termbus_ptyworker.lane import Lane
from termbus_ptyworker.mirror import Mirror
from termbus_ptyworker.pty_run import PtyRun
from termbus_ptyworker.screen import warm_up
from termbus_workercore.handlers import Asked
from termbus_workercore.worker import Specialty


async def snapshot(asked: Asked, request: GetSnapshot) -> Snapshot:
    with _mirror(asked).in_use() as mirror:
        return await mirror.snapshot()


async def screen(asked: Asked, request: GetScreen) -> ScreenText:
    with _mirror(asked).in_use() as mirror:
        return await mirror.text(request.history)


def resize(asked: Asked, request: Resize) -> Done:
    live = asked.live
    assert isinstance(live, PtyRun)
    live.resize(request)
    return Done()


def _mirror(asked: Asked) -> Mirror:
    """A live run's own, or one that is rebuilt from an ended run's files for as long as it is needed."""
    if isinstance(live := asked.running, PtyRun):
        return live.mirror
    return Mirror(asked.files.log, asked.run, asked.host.config.limits.scrollback_lines)


PTYWORKER = Specialty(
    "ptyworker",
    lambda spec: PtyRun,
    {GetSnapshot: snapshot, GetScreen: screen, Resize: resize},
    on_begin=lambda: Lane(lambda working: None).later(warm_up),
)
