"""The `command` probe: a command exits 0, in the run's folder and environment."""

import math
import os
import shlex

from termbus_runtime.background import BackgroundTasks
from termbus_workercore import system
from termbus_workercore.live_run import LiveRun
from termbus_workercore.probes.prober import Pace, Prober
from termbus_workercore.run.process_tree import ProcessTree
from termbus_workercore.run.quoting import quoted
from termbus_workercore.run.side_command import run_and_capture
from termbus_workercore.run.stop_sequence import KILL_NOW

_PACE = Pace(share=0.08, shortest=0.01, longest=1.0)


class CommandProber(Prober):
    def __init__(self, run: LiveRun, command: list[str] | str) -> None:
        super().__init__(run, f"command {quoted(command if isinstance(command, str) else shlex.join(command))}")
        self._launch = run.launch.with_command(command)
        self._uid = os.urandom(12).hex()
        """The processes of every try have its mark."""

    async def wait(self) -> bool:
        if not self.run.ended.done():
            self.run.save_extra(probe_uid=self._uid)
        while True:
            try:
                captured = await run_and_capture(self._launch, math.inf, self._uid)
            except FileNotFoundError:
                self.not_yet(f"{self._launch.argv[0]} was not found")
            except (OSError, ValueError) as error:
                self.not_yet(f"it could not start: {getattr(error, 'strerror', error)}")
            else:
                if captured.exit and captured.exit.code == 0:
                    return True
                self.not_yet(captured.describe())
            await self.pause(_PACE)

    async def clean_up(self) -> None:
        """End what has left its try's session, as a daemon does."""
        await _kill_marked(self.run, self._uid)


def end_orphaned_probe(adopted: LiveRun, tasks: BackgroundTasks) -> None:
    """A worker that was killed during a try has left that command running."""
    if uid := adopted.extra.get("probe_uid"):
        tasks.start(_kill_marked(adopted, uid))


async def _kill_marked(run: LiveRun, uid: str) -> None:
    marked = system.adopt_process(uid, 0, "", run.side_file(".probe"))
    try:
        await ProcessTree(marked).end(KILL_NOW, 0, daemons=True)
    finally:
        marked.release()
