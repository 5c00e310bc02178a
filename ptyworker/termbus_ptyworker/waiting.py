"""Noticing that a run on a PTY waits for a person. It then raises attention once, and its `substate` is `waiting`.

A password prompt counts in any run. The other signs count only in a task that has no viewer and has gone quiet, since
waiting is all that a terminal usually does. Input ends the wait, and so does output after which no sign is left.
"""

import time
from contextlib import suppress

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.output import ScreenText
from termbus_ptyworker.run_screen import RunScreen
from termbus_ptyworker.system.interface import Terminal
from termbus_workercore.live_run import LiveRun

# A script that answers prompts has done so by then.
_QUIET_SECONDS = 1.5
# A task can begin to wait without printing anything, so a quiet one is looked at again, less and less often.
_LONGEST_GAP_SECONDS = 10.0
_JOURNAL_KEY = "asked_password"


class WaitDetector:
    def __init__(self, run: LiveRun, terminal: Terminal, screen: RunScreen) -> None:
        self._run = run
        self._terminal = terminal
        self._screen = screen
        self._typed_at = 0.0
        self._looked_at = 0.0
        self._shown: ScreenText | None = None

    @staticmethod
    def forget(run: LiveRun) -> None:
        """The program that asked is gone."""
        run.save_extra(**{_JOURNAL_KEY: False})

    @property
    def _waiting(self) -> bool:
        return self._run.reporter.state.substate == "waiting"

    def on_input(self) -> None:
        self._typed_at = time.monotonic()
        if self._waiting:
            self._run.save_extra(**{_JOURNAL_KEY: False})
            self._run.reporter.change(substate=None)

    def look_for_password(self) -> None:
        asks, asked = self._terminal.asks_for_password(), bool(self._run.extra.get(_JOURNAL_KEY))
        if asks and not asked:
            self._run.reporter.raise_attention("password", "")
        if asks or asked:
            self._run.save_extra(**{_JOURNAL_KEY: asks})
            self._run.reporter.change(substate="waiting" if asks else None)

    def is_look_due(self, *, watched: bool) -> bool:
        if self._run.spec.kind != "task" or self._run.extra.get(_JOURNAL_KEY):
            return False
        now, quiet = time.monotonic(), self._quiet_seconds()
        if not self._waiting and (watched or quiet < _QUIET_SECONDS):
            return False
        return now - self._looked_at >= min(quiet / 2, _LONGEST_GAP_SECONDS)

    async def look(self, *, paused: bool) -> None:
        """A task that a client has `paused` waits for that client."""
        self._looked_at = time.monotonic()
        # Asking loads a screen that was put away, so it is asked only about new output.
        if self._shown is None or self._shown.offset != self._run.io.output.end:
            with suppress(TermbusError):
                self._shown = await self._screen.text(0, join=False)
        shown, reporter = self._shown, self._run.reporter
        if shown is None or self._run.life.exit or self._run.extra.get(_JOURNAL_KEY):
            return
        if paused or (sign := self._sign(shown)) is None:
            reporter.change(substate=None)
        elif not self._waiting and self._quiet_seconds() >= _QUIET_SECONDS:
            if not self._has_asked_by_itself():
                reporter.raise_attention("waiting", printable(sign))
            reporter.change(substate="waiting")

    def _sign(self, shown: ScreenText) -> str | None:
        """What to tell the user, if the task waits."""
        probe = self._terminal.probe
        if probe.is_stopped():
            return "It has suspended itself"
        if shown.alternate:
            return "It shows a full-screen program"
        prompt = "".join(shown.text.split("\n")[shown.cursor.y :][:1]).strip()
        # A program that polls for single keys shows no read. A server with shortcut keys does that too, but leaves the
        # cursor on a line of its own.
        asks_for_key = prompt and shown.cursor.x > 0 and self._terminal.takes_single_keys()
        return (prompt or "It reads its terminal") if asks_for_key or probe.is_blocked_reading() else None

    def _has_asked_by_itself(self) -> bool:
        """Whether it sent a `prompt` record or a notification as it went quiet, which says more than we can."""
        attention = self._run.reporter.state.attention
        if attention is None or attention.cause not in ("prompt", "notification"):
            return False
        age = time.time() - attention.at
        return age < min(self._quiet_seconds() + _QUIET_SECONDS, time.monotonic() - self._typed_at)

    def _quiet_seconds(self) -> float:
        return time.monotonic() - max(self._run.io.output.last_at, self._typed_at)
