"""The one owner of a running run's `substate`, and of whether its attention has been answered.

A run that has asked for its user, with a `prompt` record or `notify`, is `waiting` until input comes. Otherwise its
substate is what was last observed, which on pipes is always `working`.
"""

import re
import time
from collections.abc import Callable
from typing import Any

from msgspec import structs

from termbus_workercore.io.named_keys import keys_pattern
from termbus_workercore.run.reporter import Reporter

WORKING, WAITING, IDLE = "working", "waiting", "idle"

# A viewer's terminal sends these by itself: the focus came or went, or the mouse moved with no button down.
_NOT_TYPED = re.compile(rb"(?:\x1b\[(?:[IO]|<35;\d+;\d+M))+")
_ENDS_LINE = keys_pattern("enter", "ctrl+c", "ctrl+d", "ctrl+z", "ctrl+\\")


class Substate:
    def __init__(self, reporter: Reporter, *, asked: bool, save_asked: Callable[[bool], None]) -> None:
        self.on_typed: Callable[[bytes, bool], None] = lambda data, ends_line: None
        """Called with what a person or a script has typed, and whether that ends a line."""
        self.asked = asked
        self._reporter = reporter
        self._save_asked = save_asked
        self._observed: str | None = WORKING if asked else reporter.state.substate or WORKING
        self._by_lines = self._observed == IDLE

    @property
    def observed(self) -> str | None:
        return self._observed

    def at_start(self) -> dict[str, Any]:
        """The fields to report when a try's process has started, or has been adopted."""
        return self._changes()

    def at_end(self) -> dict[str, Any]:
        """The fields to report when that process is gone."""
        self._set_asked(False)
        self._observed = WORKING
        return {"substate": None, "substate_since": None, "foreground": None}

    def ask(self, cause: str, text: str) -> None:
        """Each call begins a wait of its own."""
        self._reporter.raise_attention(cause, text)
        if self._is_running:
            self._set_asked(True)
            self._reporter.change(substate=WAITING, substate_since=time.time())

    def observe(self, substate: str | None, *, by_lines: bool) -> None:
        """With `by_lines`, keys that do not end a line leave it as it is, so typing a line reports nothing."""
        self._observed, self._by_lines = substate, by_lines
        if self._is_running:
            self._reporter.change(**self._changes())

    def on_input(self, data: bytes) -> None:
        if data[0] == 0x1B and _NOT_TYPED.fullmatch(data):
            return
        ends_line = _ENDS_LINE.search(data) is not None
        self.on_typed(data, ends_line)
        self.answer(whole=ends_line or not self._by_lines)

    def answer(self, *, whole: bool = True) -> None:
        """Reported at once, so that whoever has answered does not find the run still waiting."""
        if (attention := self._reporter.state.attention) and not attention.seen:
            self._reporter.change(attention=structs.replace(attention, seen=True))
        if self.asked or (whole and self._observed in (WAITING, IDLE)):
            self._set_asked(False)
            self._observed = WORKING if whole and self._observed else self._observed
            if self._is_running and (changes := self._changes()):
                self._reporter.report(**changes)

    @property
    def _is_running(self) -> bool:
        """Between two tries a run has the status `running`, and no process."""
        return self._reporter.state.status == "running" and self._reporter.state.retry_at is None

    def _set_asked(self, asked: bool) -> None:
        if asked != self.asked:
            self.asked = asked
            self._save_asked(asked)

    def _changes(self) -> dict[str, Any]:
        substate = WAITING if self.asked else self._observed
        if substate == self._reporter.state.substate:
            return {}
        return {"substate": substate, "substate_since": time.time() if substate else None}
