"""What to tell the user between a stack's lines, and when. No I/O.

The status runs ahead of the output, and can skip a state that lasts a moment. So starts and ends are told from the
runs, of which none is missed, and what follows a run's end is held back until its last line has been printed.
"""

from collections import deque
from collections.abc import Callable
from functools import partial

from termbus_contracts.operations.stacks import BEING_STOPPED, ProcessInfo
from termbus_contracts.runs import Run


class Notices:
    """About one process or task."""

    def __init__(self, label: str, tell: Callable[[str], None]) -> None:
        self._label = label
        self._tell = tell
        self._held: dict[str, list[Callable[[], None]]] = {}
        """The runs that are not printed to their end, oldest first, each with what is to be told after that."""
        self._latest: str | None = None
        self._info: ProcessInfo | None = None
        self._restart_told = False
        self._reasons_told: deque[str | None] = deque(maxlen=2)
        """Why it was stopped and how it ended, which the next notice need not repeat."""

    @property
    def unprinted(self) -> list[str]:
        return list(self._held)

    def assume(self, info: ProcessInfo) -> None:
        """This is how it was before, which is no news."""
        self._info = info

    def on_live_run(self, run: Run) -> None:
        """A run that had started before is followed."""
        self._latest, self._held[run.id] = run.id, []

    def on_new_run(self, run: Run, info: ProcessInfo) -> None:
        if self._latest and info.restarts:
            self._tell_restart(info.message if info.run == run.id else None)
        self._after_all(f"starting {self._label}{_on_port(info)} (run {run.id})")
        self._restart_told = False
        self.on_live_run(run)

    def on_printed(self, id: str, run: Run | None) -> None:
        """No more lines will come from this run, which may be another member's. It is None if it has been removed."""
        if id not in self._held:
            return
        held = self._held.pop(id)
        if run:
            self._tell_ending(run)
        for tell in held:
            tell()

    def on_status(self, info: ProcessInfo) -> None:
        before = self._info or ProcessInfo(name=info.name, state="stopped")
        is_outdated = self._latest not in (None, info.run)
        if info == before or is_outdated:
            return
        self._info, same_run = info, info.run == before.run
        if info.state in ("starting", "ready") and info.message != BEING_STOPPED:
            if same_run and info.message and info.message != before.message:
                self._during_latest(f"{self._label}: {info.message}")
                self._reasons_told.append(info.message)
            elif info.state == "ready" and not (same_run and before.state == "ready"):
                self._during_latest(f"{self._label} is ready")
        elif info.state == "restarting":
            self._tell_restart(info.message)
        elif info.state == "failed":
            self._after_all(f"{self._label} has failed", info.message)
        elif info.state in ("blocked", "scheduled") and info.message:
            self._after_all(f"{self._label} is {info.state}: {info.message}")

    def _tell_restart(self, why: str | None) -> None:
        if not self._restart_told:
            self._restart_told = True
            self._after_all(f"{self._label} will restart", why)

    def _tell_ending(self, run: Run) -> None:
        if run.status == "succeeded":
            ending = "exited with code 0"
        elif run.reason in ("exit_code", "signal") and run.message:
            ending = run.message
        else:
            ending = "stopped" if run.reason == "stop" else f"{run.status}: {run.message or run.reason}"
        self._reasons_told.append(ending if run.status == "succeeded" else run.message)
        self._tell(f"{self._label} {ending}")
        for warning in (*run.warnings, *(["some of its output may be missing"] if run.incomplete else ())):
            self._tell(f"{self._label}: {warning}")

    def _after_all(self, notice: str, why: str | None = None) -> None:
        self._after(self.unprinted, partial(self._tell_with_reason, notice, why))

    def _during_latest(self, notice: str) -> None:
        if self._latest in self._held:
            self._after(self.unprinted[:-1], partial(self._tell, notice))

    def _after(self, ids: list[str], tell: Callable[[], None]) -> None:
        if ids:
            self._held[ids[-1]].append(tell)
        else:
            tell()

    def _tell_with_reason(self, notice: str, why: str | None) -> None:
        self._tell(f"{notice}: {why}" if why and why not in self._reasons_told else notice)


def _on_port(info: ProcessInfo) -> str:
    return f" on port {info.port}" if info.port else ""
