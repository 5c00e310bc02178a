"""The `command` probe: a command exits 0, in the run's folder and environment."""

import math
import shlex

from termbus_contracts.escapes.stripping import strip_escapes
from termbus_workercore import system
from termbus_workercore.live_run import LiveRun
from termbus_workercore.probes.prober import Pace, Prober, quoted
from termbus_workercore.run.process_tree import ProcessTree
from termbus_workercore.run.side_command import Captured, run_and_capture
from termbus_workercore.run.stop_sequence import KILL_NOW

_PACE = Pace(share=0.08, shortest=0.01, longest=1.0)


class CommandProber(Prober):
    def __init__(self, run: LiveRun, command: list[str] | str) -> None:
        super().__init__(run, f"command {quoted(command if isinstance(command, str) else shlex.join(command))}")
        self._launch = run.launch.with_command(command)
        # Every try has the same mark, in any worker. So `clean_up` also finds a try whose worker was killed.
        self._uid = f"{run.uid}-probe"

    async def wait(self) -> bool:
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
                self.not_yet(_describe(captured))
            await self.pause(_PACE)

    async def clean_up(self) -> None:
        """End what has left its try's session, as a daemon does."""
        marked = system.adopt_process(self._uid, 0, "", self.run.side_file(".probe"))
        try:
            await ProcessTree(marked).end(KILL_NOW, 0, daemons=True)
        finally:
            marked.release()


def _describe(captured: Captured) -> str:
    assert captured.exit is not None
    ending = f"was ended by {captured.exit.signal}" if captured.exit.signal else f"exited {captured.exit.code}"
    for stream in ("stderr", "stdout"):
        if text := strip_escapes(bytes(captured.streams[stream])).decode(errors="replace").strip():
            return f"it {ending}, and its last line was {quoted(text.splitlines()[-1])}"
    return f"it {ending}, and printed nothing"
