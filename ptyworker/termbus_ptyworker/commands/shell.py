"""The one owner of what is known about a terminal's shell. It follows the marks, and stores and publishes each command.

The state is in the run's journal. It follows from the log, so a worker that died between logging a mark and journalling
its effect leaves the next worker only the end of the log to search again.
"""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from msgspec import structs

from termbus.results import SIGNALLED
from termbus_contracts import events, wire
from termbus_contracts.config import KIB, MIB
from termbus_contracts.events import Chunk
from termbus_contracts.operations.commands import Command
from termbus_ptyworker.commands.echo import echoed_line
from termbus_ptyworker.commands.injection import why_not_integrated, with_integration
from termbus_ptyworker.commands.marks import MAX_MARK_BYTES, Kind, Mark, MarkFinder
from termbus_ptyworker.commands.pacer import Pacer
from termbus_ptyworker.commands.shell_state import LineRequest, Phase, ShellState, advance, end_command
from termbus_ptyworker.commands.store import CommandStore, StoredCommand
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.named_keys import keys_pattern
from termbus_workercore.live_run import LiveRun
from termbus_workercore.storage.segment import RESIZE
from termbus_workercore.system import interface

_JOURNAL_KEY = "shell"
_HEAD_BYTES = 64 * KIB
_ECHO_BYTES = 64 * KIB
# The largest event, and the start of a mark before it.
_REPLAY_BYTES = MIB + MAX_MARK_BYTES
# A retry comes within seconds, so only the keys of this many of the latest commands are looked for.
_KEPT_KEYS = 100
# Enter, and the keys that open a search of the history or of files.
_ENGAGING_KEY = keys_pattern("enter", "ctrl+r", "ctrl+t")
# After output that ends in the middle of a line, PowerShell asks where the cursor is, and starts a new line.
_FRESH_LINE = b"\x1b[6n\r\n"


class Shell:
    def __init__(self, worker: WorkerContext, run: LiveRun) -> None:
        self.on_change: Callable[[], None] = lambda: None
        """Called when `at_prompt` has changed."""
        self.line_file = run.side_file(".line")
        self.store = CommandStore(run.files.folder, worker.config.limits.terminal_commands)
        self._pacer = Pacer(run.io.output, run.files.log.keep // 2)
        saved = run.extra.get(_JOURNAL_KEY)
        self.state = wire.convert(saved, ShellState) if saved else ShellState()
        self._worker = worker
        self._run = run
        self._finder = MarkFinder(self.state.secret)
        self._waiters: set[asyncio.Event] = set()
        self._head_saved_for = 0
        if self.state.secret:
            self._follow_output()

    @property
    def at_prompt(self) -> bool | None:
        """None without integration, and before the first prompt."""
        return None if self.state.phase is Phase.STARTING else self.state.phase is Phase.PROMPT

    @property
    def why_no_marks(self) -> str | None:
        if self.state.secret:
            return self.state.unsupported
        run, config = self._run, self._worker.config
        return (
            why_not_integrated(run.spec, run.launch.argv, config)
            or "it was opened before termbus had that: open a new one"
        )

    @cached_property
    def keys(self) -> dict[str, int]:
        """The numbers of the latest commands that `exec` has started, by its key."""
        state = self.state
        running = {state.key: state.last_number} if state.key else {}
        return self.store.keys(state.last_number - _KEPT_KEYS) | running

    def prepare(self, command: interface.Command) -> interface.Command:
        """The command to start in place of this one."""
        if why_not_integrated(self._run.spec, command.argv, self._worker.config):
            return command
        self._set(ShellState(secret=os.urandom(8).hex()))
        self._finder = MarkFinder(self.state.secret)
        self._follow_output()
        return with_integration(command, self.state.secret, self.line_file)

    def recover(self) -> None:
        """Act on the marks that the previous worker had logged and not dealt with."""
        log = self._run.files.log
        if self.state.secret:
            for entry in list(log.entries(max(self.state.offset, log.end - _REPLAY_BYTES))):
                if entry.kind != RESIZE:
                    self._on_output(Chunk(entry.offset, entry.kind, entry.data))

    def on_input(self, data: bytes) -> None:
        if self.state.phase is Phase.PROMPT and not self.state.engaged and _ENGAGING_KEY.search(data):
            self._set(structs.replace(self.state, engaged=True))

    def offer(self, line: str, key: str) -> LineRequest:
        """Note a line that the shell is about to be given."""
        request = LineRequest(self.state.requests + 1, line, key)
        self._set(structs.replace(self.state, request=request, requests=request.id))
        return request

    def pace(self, number: int, ack: int) -> None:
        """A caller has this command's output up to `ack`, and wants the rest."""
        if self.state.phase is Phase.RUNNING and self.state.last_number == number:
            self._pacer.acknowledge(ack)

    def finish(self, exit: interface.Exit | None) -> None:
        """The shell is gone. A command that was running, such as `exit 3`, ends as the shell did."""
        code = exit.code if exit else None
        if exit and exit.signal in signal.Signals.__members__:
            code = SIGNALLED + signal.Signals[str(exit.signal)]
        self._set(end_command(self.state, code, self._run.io.output.end, time.time()))

    async def until(self, condition: Callable[[], object], timeout: float | None) -> bool:
        """Wait for output after which `condition` is true. False if the timeout or the run's end comes first."""
        changed = asyncio.Event()

        def wake(_: object) -> None:
            changed.set()

        self._waiters.add(changed)
        self._run.ended.add_done_callback(wake)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not condition() and not self._run.ended.done():
                        changed.clear()
                        await changed.wait()
        finally:
            self._waiters.remove(changed)
            self._run.ended.remove_done_callback(wake)
        return bool(condition())

    def _follow_output(self) -> None:
        self._run.io.output.listeners.append(self._on_output)
        self._run.resources.callback(self.line_file.unlink, missing_ok=True)
        self._run.resources.callback(self._pacer.release)

    def _on_output(self, chunk: Chunk) -> None:
        for mark in self._finder.feed(chunk):
            self._set(advance(self.state, self._completed(mark), time.time()))
        if self.state.phase is Phase.RUNNING and (command := self.state.command):
            self._keep_head(command)
            self._pacer.apply()
        else:
            self._pacer.release()
        for waiter in self._waiters:
            waiter.set()

    def _completed(self, mark: Mark) -> Mark:
        """With what only the output before it can tell."""
        state = self.state
        if mark.kind == Kind.START and not mark.text and state.phase is Phase.PROMPT and not state.is_taken:
            return mark._replace(text=echoed_line(self._before(mark, _ECHO_BYTES), *self._run.summary().size))
        if mark.kind == Kind.DONE and self._before(mark, len(_FRESH_LINE)) == _FRESH_LINE:
            return mark._replace(offset=mark.offset - len(_FRESH_LINE))
        return mark

    def _before(self, mark: Mark, limit: int) -> bytes:
        """The output since the last mark that counted, or its end."""
        start = max(self.state.offset, mark.offset - limit)
        return b"".join(chunk.data for chunk in self._run.files.log.read(start, max(mark.offset - start, 0)).chunks)

    def _keep_head(self, command: Command) -> None:
        """The log is short, and the start of a long output often says the most."""
        log, start = self._run.files.log, command.start_offset
        if log.end - start > log.keep // 2 and self._head_saved_for != command.number:
            self._head_saved_for = command.number
            if not (head := log.read(start, _HEAD_BYTES)).truncated:
                with suppress(OSError):
                    self.store.save_head(start, b"".join(chunk.data for chunk in head.chunks))

    def _set(self, state: ShellState) -> None:
        before, was_at_prompt = self.state, self.at_prompt
        if state is before:
            return
        command = state.command
        started = command is not None and command.number != before.last_number
        ended = command is not None and command.ended and command != before.command
        if command and ended:
            try:
                self.store.append(StoredCommand(command, state.key))
            except OSError as error:
                self._run.reporter.warn(f"some of its commands could not be stored: {error.strerror}")
        if command and started and state.key:
            # `expect` looks at what follows the last input, and must not find its text in the line's echo.
            self._run.files.last_input = command.start_offset
            self.keys[state.key] = state.last_number
            if len(self.keys) > _KEPT_KEYS:
                del self.keys[next(iter(self.keys))]
        self.state = state
        self._run.save_extra(**{_JOURNAL_KEY: state})
        if started or ended:
            self._worker.publisher.publish(events.command_topic(self._run.spec.id).encode(), command)
        if self.at_prompt != was_at_prompt:
            self.on_change()
