"""Resuming a PTY's first program at the next key, once it has suspended itself. No shell is there for `fg`.

A program suspends itself in one of two ways, and both end with SIGCONT:

- With SIGSTOP it really stops.
- SIGTSTP is discarded by the kernel, since the first program's process group is an orphaned one. The program has given
  up the terminal all the same, and many then wait for SIGCONT. Only the Ctrl+Z before it, or its handler, shows that.

The processes are looked at a moment after the key, so that its echo never waits. A run that a client has paused with
SIGSTOP stays paused.
"""

import asyncio
from enum import StrEnum

from termbus_ptyworker.system.interface import Terminal
from termbus_workercore.io.named_keys import keys_pattern
from termbus_workercore.live_run import LiveRun

# Long after an echo, and too soon for a person to notice. It is less than the time between a held key's repeats.
_LOOK_SECONDS = 0.02
_CTRL_Z = keys_pattern("ctrl+z")
_KEPT_BYTES = 64
# The kernel takes these for itself, so they seem to have been read even when the program is stopped.
_SIGNAL_KEYS = (b"\x03", b"\x1c")
_JOURNAL_KEY = "suspended_by"


class _By(StrEnum):
    CTRL_Z = "ctrl+z"
    CLIENT = "client"


class Resumer:
    def __init__(self, run: LiveRun, terminal: Terminal) -> None:
        self._run = run
        self._terminal = terminal
        self._loop = asyncio.get_running_loop()
        self._keys = b""
        """The last of what has been typed since the last look."""
        self._ctrl_z_was_a_jobs = False
        self._timer: asyncio.TimerHandle | None = None

    @staticmethod
    def forget(run: LiveRun) -> None:
        """The program that was suspended is gone."""
        run.save_extra(**{_JOURNAL_KEY: None})

    @property
    def paused_by_client(self) -> bool:
        return self._run.extra.get(_JOURNAL_KEY) == _By.CLIENT

    def before_input(self, data: bytes) -> None:
        """In a shell's job, Ctrl+Z is the shell's business. A moment later the shell has the terminal back."""
        if _CTRL_Z.search(data):
            self._ctrl_z_was_a_jobs = not self._terminal.probe.first_is_in_foreground()

    def on_input(self, data: bytes) -> None:
        self._keys = self._keys[-_KEPT_BYTES:] + data[-_KEPT_BYTES:]
        if self._timer is None:
            self._timer = self._loop.call_later(_LOOK_SECONDS, self._look_when_idle, self._keys)

    def on_signal(self, signal: str) -> None:
        if signal in ("SIGSTOP", "SIGTSTP", "SIGCONT"):
            self._save({"SIGSTOP": _By.CLIENT, "SIGTSTP": _By.CTRL_Z}.get(signal))

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _look_when_idle(self, keys_before: bytes) -> None:
        if self._keys is not keys_before:
            self._timer = self._loop.call_later(_LOOK_SECONDS, self._look_when_idle, self._keys)
            return
        keys, self._keys, self._timer = self._keys, b"", None
        if self._run.life.exit is None:
            self._look(keys)

    def _look(self, keys: bytes) -> None:
        probe = self._terminal.probe
        if self.paused_by_client and probe.is_stopped():
            return
        *before_ctrl_z, last = _CTRL_Z.split(keys)
        ctrl_z = bool(before_ctrl_z) and not self._ctrl_z_was_a_jobs and probe.first_is_in_foreground()
        follows_ctrl_z = self._run.extra.get(_JOURNAL_KEY) == _By.CTRL_Z or (ctrl_z and bool(last))
        self._save(_By.CTRL_Z if ctrl_z and not last else None)
        if follows_ctrl_z or (last and self._was_suspended_before(last)):
            probe.resume()

    def _was_suspended_before(self, keys: bytes) -> bool:
        """Keys that the program has read may be what made it suspend itself, as an editor's `:stop` does."""
        probe, by_lines = self._terminal.probe, self._terminal.line_rules() is not None
        readable = not keys.endswith(_SIGNAL_KEYS) and (not by_lines or keys.endswith((b"\r", b"\n")))
        if readable and not probe.has_unread_input():
            return False
        if probe.is_stopped():
            return True
        return (
            by_lines and probe.first_is_in_foreground() and probe.awaits_continue() and not probe.is_blocked_reading()
        )

    def _save(self, by: _By | None) -> None:
        self._run.save_extra(**{_JOURNAL_KEY: by and by.value})
