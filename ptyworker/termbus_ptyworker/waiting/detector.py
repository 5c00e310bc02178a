"""When a run on a PTY is looked at, and when what is found raises attention.

Input and output only set a timer, so a keystroke's echo never waits for a look. A run that is idle is not looked at
again before either comes. Any other can begin or cease to wait without printing, so it is looked at now and then.
"""

import asyncio
import math
import time

from termbus_contracts.errors import printable
from termbus_ptyworker.system.interface import Terminal
from termbus_ptyworker.waiting.inspector import Inspector
from termbus_ptyworker.waiting.signs import GUESS_SECONDS, NO_SIGN, QUIET_SECONDS, Sign
from termbus_runtime.background import BackgroundTasks
from termbus_workercore.io.inflight import Flag
from termbus_workercore.live_run import LiveRun
from termbus_workercore.run.substate import IDLE, WAITING, WORKING

# How soon a look follows input or output. A spinner never goes quiet, so it is also their pace while output flows.
_SOON_SECONDS = QUIET_SECONDS + 0.02
# After this much quiet there is a look of the run's own: as each kind of sign begins to count, and once in between.
_LOOKS_AFTER_QUIET = (_SOON_SECONDS, 0.75, GUESS_SECONDS + 0.02)
# From then on a worker's quiet runs share two looks a second, so that a thousand cost no more than a few do.
_SECONDS_PER_QUIET_RUN = 0.5
_SHORTEST_QUIET_GAP_SECONDS = 0.5
# Until a program has read an answer and drawn something, it still shows the old question. It gets this long for that.
_REACTION_SECONDS = 2.0
# A notification of the program's own that is no older than this is about the same wait, and says more than we can.
_OWN_WORDS_SECONDS = 3.0
# A coding agent may draw its old question, or an empty prompt, again before it shows that it has gone to work.
_REDRAW_SECONDS = 1.5

_rechecked: set["WaitDetector"] = set()
"""Those of this worker that look again without being woken."""


class WaitDetector:
    def __init__(self, run: LiveRun, terminal: Terminal, inspector: Inspector, tasks: BackgroundTasks) -> None:
        self._run = run
        self._terminal = terminal
        self._inspector = inspector
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._due_at = math.inf
        self._looking: asyncio.Task[None] | None = None
        self._closed = False
        self._typed_at = self._answered_at = -math.inf
        self._in_line = False
        self._sign = NO_SIGN
        """The latest, but for one that was found while the program may not have reacted to input."""
        self._asked = ""
        """The text of the latest wait."""
        self._announced = run.substate.observed == WAITING
        """Attention has been raised for the present wait, which keys that only move about in it do not end."""
        self.look_soon()

    def look_soon(self, seconds: float = _SOON_SECONDS) -> None:
        if (at := self._loop.time() + seconds) < self._due_at and not self._closed:
            if self._timer:
                self._timer.cancel()
            self._due_at, self._timer = at, self._loop.call_at(at, self._on_due)

    def on_quiet(self) -> None:
        if self._run.substate.observed != IDLE and not self._is_typing():
            self.look_soon(0)

    def on_typed(self, data: bytes, ends_line: bool) -> None:
        self._typed_at, self._in_line = self._loop.time(), not ends_line
        if ends_line or not self._sign.by_lines:
            self._answered_at = self._typed_at
        if not self._sign.full_screen and (ends_line or (self._sign.by_rule and not data.startswith(b"\x1b["))):
            self._announced = False
        self.look_soon()

    def on_command(self) -> None:
        """The shell has left its prompt, which `exec` makes it do with no Enter."""
        self.on_typed(b"", ends_line=True)
        self._run.substate.observe(WORKING, by_lines=False)

    def close(self) -> None:
        self._closed = True
        _rechecked.discard(self)
        for pending in (self._timer, self._looking):
            if pending:
                pending.cancel()

    def _is_typing(self) -> bool:
        return self._in_line and self._loop.time() - self._typed_at < QUIET_SECONDS

    def _on_due(self) -> None:
        self._timer, self._due_at = None, math.inf
        if self._run.life.exit:
            return
        if (self._looking and not self._looking.done()) or self._is_typing() or self._has_yet_to_react():
            self.look_soon()
        else:
            self._looking = self._tasks.start(self._look())

    def _has_yet_to_react(self) -> bool:
        if (since := self._loop.time() - self._answered_at) >= _REACTION_SECONDS:
            return False
        if self._run.flags[Flag.INPUT] or self._terminal.probe.has_unread_input():
            return True
        return self._run.io.output.last_at < self._answered_at and (since < QUIET_SECONDS)

    async def _look(self) -> None:
        run, typed_at = self._run, self._typed_at
        quiet = self._loop.time() - max(run.io.output.last_at, typed_at)
        # Output does not end a wait whose sign is still there.
        sign, program = await self._inspector.inspect(math.inf if run.substate.observed == WAITING else quiet)
        if self._typed_at != typed_at:
            return
        run.reporter.change(foreground=program)
        if self._is_stale(sign):
            self.look_soon()
            return
        self._apply(sign)
        if sign.substate == IDLE and quiet >= QUIET_SECONDS:
            _rechecked.discard(self)
        else:
            _rechecked.add(self)
            shared = max(len(_rechecked) * _SECONDS_PER_QUIET_RUN, _SHORTEST_QUIET_GAP_SECONDS)
            self.look_soon(next((after - quiet for after in _LOOKS_AFTER_QUIET if after - quiet > 0.01), shared))

    def _is_stale(self, sign: Sign) -> bool:
        if not sign.may_be_stale or self._loop.time() - self._answered_at >= _REDRAW_SECONDS:
            return False
        return sign.substate == IDLE or (sign.substate == WAITING and sign.text == self._asked and not self._announced)

    def _apply(self, sign: Sign) -> None:
        if sign.substate == WAITING:
            is_new = not self._announced or (sign.cause == "password" and self._sign not in (sign, NO_SIGN))
            if is_new and not self._is_told(sign):
                self._run.reporter.raise_attention(sign.cause, printable(sign.text))
            self._announced, self._sign, self._asked = True, sign, sign.text
        elif sign.substate != WORKING or sign.by_rule or self._loop.time() - self._typed_at >= _REACTION_SECONDS:
            self._announced, self._sign = False, sign
        self._run.substate.observe(sign.substate, by_lines=sign.by_lines)

    def _is_told(self, sign: Sign) -> bool:
        """Whether attention that nobody has answered says it already."""
        attention = self._run.reporter.state.attention
        if attention is None or attention.seen or sign.cause == "password":
            return False
        is_recent = time.time() - attention.at < _OWN_WORDS_SECONDS
        return self._run.substate.asked or (attention.cause == "notification" and is_recent)
