"""A terminal, or a task on a PTY."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

import psutil

from termbus_contracts.config import KIB
from termbus_contracts.errors import printable
from termbus_contracts.events import Chunk
from termbus_contracts.launch import base_name
from termbus_contracts.operations.process import Input, Resize, Typed
from termbus_contracts.runs import FOLDER_UNSURE
from termbus_ptyworker import system
from termbus_ptyworker.checkpointer import Checkpointer
from termbus_ptyworker.commands.line_typist import LineTypist
from termbus_ptyworker.commands.shell import Shell
from termbus_ptyworker.last_folder import LastFolder
from termbus_ptyworker.line_limit import LineLimit
from termbus_ptyworker.resuming import Resumer
from termbus_ptyworker.run_screen import RunScreen
from termbus_ptyworker.screen import Effects
from termbus_ptyworker.screen.modes import APPLICATION_CURSOR, BRACKETED_PASTE
from termbus_ptyworker.shells import is_interactive_shell
from termbus_ptyworker.system.interface import Terminal
from termbus_ptyworker.viewers import SizeRequest, Viewers
from termbus_ptyworker.waiting.detector import WaitDetector
from termbus_ptyworker.waiting.inspector import Inspector
from termbus_ptyworker.waiting.rules import program_name
from termbus_runtime.fd_store import Started
from termbus_workercore.context import WorkerContext
from termbus_workercore.io.inflight import Flag, InflightFlags
from termbus_workercore.io.named_keys import key_bytes, keys_pattern
from termbus_workercore.live_run import INTERRUPTED, LiveRun
from termbus_workercore.recovery.adoption import TakeDescriptors
from termbus_workercore.recovery.journal import Journal
from termbus_workercore.run.lifecycle import Cause, RetriesCancelled, State
from termbus_workercore.system.interface import BeforeExec, Child, Command, Process

_CTRL_C = keys_pattern("ctrl+c")
# A fish that has been quiet this long at its prompt has bracketed paste off for good, as with TERM=dumb.
_DRAWING_SECONDS = 1.0
_MAX_TITLE = 256
_MAX_PATH = 4096
# A screen that is not loaded catches up from the log, so on a full disk the latest output must wait in memory for it.
_SPARE_LOG_BYTES = 512 * KIB


class PtyRun(LiveRun):
    def __init__(self, worker: WorkerContext, uid: str, journal: Journal, flags: InflightFlags) -> None:
        super().__init__(worker, uid, journal, flags)
        self.files.log.spare_bytes += _SPARE_LOG_BYTES
        self._viewers = Viewers([SizeRequest(*request) for request in self.extra.get("viewers", ())])
        theme = next((it.theme for it in reversed(self._viewers.requests) if it.theme), self.spec.theme)
        self.screen = RunScreen(self.files.log, self.summary().size, worker.config.limits.scrollback_lines, theme)
        self.resources.enter_context(self.screen.in_use())
        self.screen.on_effects = self._on_effects
        self.screen.on_backlog = lambda full: self.io.output.pause("screen", full)
        self._checkpointer = Checkpointer(self, self.screen)
        self._terminal: Terminal | None = None
        self._resumer: Resumer
        self._waits: WaitDetector | None = None
        self._last_folder = LastFolder(self._folder)
        self._look_at_folder_again = False
        self._line_limit = LineLimit(lambda: self._terminal.line_rules() if self._terminal else None)
        self.io.check_input = self._before_typing
        self.io.output.listeners.append(self._feed_screen)
        self.io.output.on_quiet = self._on_quiet
        self.shell = Shell(worker, self)
        self.shell.on_change = self._on_shell_change
        self.typist = LineTypist(self, self.shell, self._is_editor_reading)
        if self.spec.elevate:
            self.resources.callback(self.side_file(".elevate").unlink, missing_ok=True)

    def spawn(self, command: Command, before_exec: BeforeExec) -> Child:
        """Each try has a PTY of its own, and goes on with the same screen."""
        cols, rows = self.summary().size
        if not self.life.between_tries:
            self.screen.start_blank()
            self._log_size(cols, rows)
        elevate_through = self.side_file(".elevate") if self.spec.elevate else None
        command = self.shell.prepare(command)
        return self._set_terminal(system.spawn_terminal(command, cols, rows, elevate_through, before_exec))

    def adopt(self, take_descriptors: TakeDescriptors, started: Started | None) -> None:
        self._checkpointer.adopt()
        self.shell.recover()
        super().adopt(take_descriptors, started)

    def reattach(self, process: Process, descriptors: dict[str, int]) -> Child | None:
        terminal = system.adopt_terminal(process, descriptors)
        return self._set_terminal(terminal) if terminal else None

    async def finish_output(self) -> None:
        self.shell.finish(self.life.exit)
        await self._checkpointer.finish()
        if self.life.state is State.HUNG_UP and is_interactive_shell(self.reporter.state.argv):
            self._settle_folder()

    def close_try(self) -> None:
        self._terminal = None
        Resumer.forget(self)

    async def hand_over(self) -> None:
        if self._waits:
            self._waits.close()
        await super().hand_over()

    def may_trim(self, wanted: int) -> int:
        return self._checkpointer.may_trim(wanted)

    def type(self, request: Input) -> Typed | Awaitable[Typed]:
        if request.viewer and self._viewers.typed(request.viewer):
            self._apply_size()
        if self.life.tries.retries_left:
            # No process would read it, and a refusal would tell the client that it can type no more.
            dropped = self.life.will_retry
            if _has_ctrl_c(request):
                self.handle(RetriesCancelled(INTERRUPTED))
            if dropped:
                return Typed(self.io.output.end)
        return super().type(request)

    def send_signal(self, signal: str) -> None:
        if self._terminal:
            self._terminal.signal_foreground(signal)
            self._resumer.on_signal(signal)

    def stop(self, cause: Cause, first_signal: str | None = None) -> None:
        if self.life.state is State.RUNNING:
            self._look_at_folder()
        # The kernel delivers a typed Ctrl+C to any user's process.
        if self.io.input and self._terminal and not self._terminal.may_signal():
            self.io.input.write_reply(b"\x03")
        super().stop(cause, first_signal)

    def resize(self, request: Resize) -> None:
        self._viewers.add(SizeRequest(request.viewer, request.cols, request.rows, request.theme))
        self._apply_size()

    def release(self, viewer: str) -> None:
        super().release(viewer)
        self._viewers.remove(viewer)
        self._apply_size()

    def tick(self, *, broker_reachable: bool) -> None:
        super().tick(broker_reachable=broker_reachable)
        watched = any(request.viewer for request in self._viewers.requests)
        self._checkpointer.tick(watched=watched)
        if self._look_at_folder_again:
            self._look_at_folder_again = False
            self._look_at_folder_if_live()

    def _apply_size(self) -> None:
        """Give the PTY and the screen the size and theme of the viewer that counts now."""
        self.request_tick()
        self.save_extra(viewers=[list(request) for request in self._viewers.requests])
        if not self._viewers.requests:
            return
        state, (_, cols, rows, theme) = self.reporter.state, self._viewers.requests[-1]
        if theme:
            self.screen.set_theme(theme)
        if (cols, rows) != (state.cols, state.rows):
            self.io.output.flush()
            if self._terminal:
                self._terminal.resize(cols, rows)
            self._log_size(cols, rows)
            self.screen.resize(cols, rows)
            self.maintenance.wake()
            # Reported at once, so that viewers change size at the very offset at which the screen did.
            self.reporter.report(cols=cols, rows=rows, size_offset=self.io.output.end)

    def _log_size(self, cols: int, rows: int) -> None:
        try:
            self.files.log.resize(cols, rows)
        except OSError as error:
            self.io.report_log_error(error)

    def _feed_screen(self, chunk: Chunk) -> None:
        if not self._checkpointer.screen_disabled:
            self.screen.feed(chunk)
        if self._waits:
            self._waits.look_soon()

    def _on_effects(self, effects: Effects) -> None:
        self.flags[Flag.APPLICATION_CURSOR] = self.screen.has_mode(APPLICATION_CURSOR)
        self.flags[Flag.BRACKETED_PASTE] = self.screen.has_mode(BRACKETED_PASTE)
        if effects.replies and self.io.input:
            self.io.output.before_reply()
            self.io.input.write_reply(effects.replies)
        if effects.title is not None:
            self.reporter.change(title=printable(effects.title[:_MAX_TITLE]) or None)
        if effects.current_dir is not None:
            self.save_extra(reports_folder=True)
            self.reporter.change(current_dir=printable(effects.current_dir[:_MAX_PATH]))
        for cause, text in effects.alerts:
            self.reporter.raise_attention(cause, printable(text))

    def _on_quiet(self) -> None:
        if self._waits:
            self._waits.on_quiet()
        self._look_at_folder_if_live()
        # A shell may change its folder after the last output, as when it starts a job that prints nothing.
        self._look_at_folder_again = True
        self.request_tick()

    def _look_at_folder_if_live(self) -> None:
        if not self.life.exit and not self.ended.done():
            self._look_at_folder()

    def _look_at_folder(self) -> None:
        if self.spec.kind != "terminal" or not self._terminal:
            return
        # Most shells do not report their folder unless they are set up to.
        if not self.extra.get("reports_folder"):
            with suppress(psutil.Error):
                if folder := psutil.Process(self.child.process.pid).cwd():
                    self.reporter.change(current_dir=printable(folder))
        if self._terminal.probe.first_is_in_foreground():
            self._last_folder.on_prompt(self._folder, self.io.output.end)
        else:
            self._last_folder.on_job()

    def _settle_folder(self) -> None:
        """The shell has exited by itself, and may have changed its folder since that was last seen."""
        if folder := self._last_folder.at_exit(self._folder, self.variable("HOME")):
            self.reporter.change(current_dir=printable(folder))
        else:
            self.reporter.warn(FOLDER_UNSURE, always=True)

    @property
    def _folder(self) -> str:
        return self.reporter.state.current_dir or self.reporter.state.cwd or ""

    def _is_editor_reading(self) -> bool:
        """Whether a key would reach the shell's line editor, and not a command that has been typed ahead."""
        terminal = self._terminal
        # PowerShell asks where the cursor is after its prompt, and can lose a key that comes before the answer.
        prompt_is_drawn = self.io.output.end > self.shell.state.prompt_offset and not self.screen.executor.pending
        if terminal is None or terminal.line_rules() or not prompt_is_drawn:
            return False
        # fish prints before it draws its prompt, and has lost a key that came then. Bracketed paste says that it reads.
        is_drawing = base_name(self.launch.argv[0]) == "fish" and not self.flags[Flag.BRACKETED_PASTE]
        if is_drawing and asyncio.get_running_loop().time() - self.io.output.last_at < _DRAWING_SECONDS:
            return False
        return terminal.probe.first_is_in_foreground() and not terminal.probe.has_unread_input()

    def _set_terminal(self, terminal: Terminal) -> Child:
        self._terminal = terminal
        self._resumer = Resumer(self, terminal)
        self._watch_for_waits(terminal)
        self._processes.resources.callback(self._resumer.close)
        self.io.on_typed = self._on_typed
        self.io.has_unread_input = terminal.probe.has_unread_input
        # In canonical mode a program gets nothing before Enter. A shell never goes by the timing of keys.
        self.io.needs_enter_apart = lambda: (
            terminal.line_rules() is None and not is_interactive_shell(terminal.probe.foreground_argv())
        )
        return terminal.child

    def _watch_for_waits(self, terminal: Terminal) -> None:
        inspector = Inspector(self, terminal, self.screen, self._worker.config)
        inspector.at_prompt = lambda: self.shell.at_prompt
        inspector.is_paused = lambda: self._resumer.paused_by_client
        self._waits = WaitDetector(self, terminal, inspector, self._tasks)
        self.substate.on_typed = self._waits.on_typed
        self._processes.resources.callback(self._waits.close)
        if self.reporter.state.foreground is None:
            self.reporter.change(foreground=program_name(self.reporter.state.argv[0]))

    def _on_shell_change(self) -> None:
        if self._waits and self.shell.at_prompt is False:
            self._waits.on_command()

    def _before_typing(self, data: bytes) -> None:
        self._line_limit.admit(data)
        self._resumer.before_input(data)

    def _on_typed(self, data: bytes, offset: int) -> None:
        self.shell.on_input(data)
        self._resumer.on_input(data)
        self.substate.on_input(data)
        self._last_folder.on_input(data, offset)


def _has_ctrl_c(request: Input) -> bool:
    keys = b"".join(key_bytes(key, pty=True, application_cursor=False) for key in request.keys)
    return bool(_CTRL_C.search(request.data + keys))
