"""Having a shell run a line, as `exec` asks.

The line is not typed key by key, where a tab would complete and a vi mode would take letters for commands. It is put in
a file, and one key makes the shell load that into its editor and accept it, unless the editor already holds something.
That key is sent only while the editor is reading, and is numbered input, so no retry or crash can send it twice.
"""

import asyncio
import time
from collections.abc import Callable
from inspect import isawaitable

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.commands import FIRST_PROMPT_SECONDS, PROMPT_SECONDS
from termbus_contracts.operations.process import Input
from termbus_ptyworker.commands.injection import take_key
from termbus_ptyworker.commands.marks import Kind
from termbus_ptyworker.commands.shell import Shell
from termbus_ptyworker.commands.shell_state import LineRequest, Phase
from termbus_runtime.files import write_private
from termbus_workercore.live_run import LiveRun
from termbus_workercore.run.quoting import quoted

_WRITER = "termbus exec"
# A shell answers Enter with a command or a new prompt. If it has not within this long, it wants more of the line.
_ENTER_SECONDS = 1.0
# An editor can start to read without printing anything.
_POLL_SECONDS = 0.01
_SHOWN_CHARACTERS = 60


class LineTypist:
    def __init__(self, run: LiveRun, shell: Shell, is_editor_reading: Callable[[], bool]) -> None:
        self._run = run
        self._shell = shell
        self._is_editor_reading = is_editor_reading
        self._turn = asyncio.Lock()

    async def start(self, line: str, key: str) -> int:
        """The number of the command, once it has started."""
        shell = self._shell
        async with self._turn:
            if key in shell.keys:
                return shell.keys[key]
            request = shell.state.request
            try:
                if not (request and request.key == key and self._was_sent(request)):
                    await self._await_editor()
                    request = await self._send(line, key)
                return await self._await_start(request)
            finally:
                # A worker that is handing over leaves the line for the shell, since the key may be on its way.
                if not _is_cancelled():
                    shell.line_file.unlink(missing_ok=True)

    async def _await_editor(self) -> None:
        shell = self._shell
        if not await shell.until(lambda: shell.at_prompt is not None or shell.why_no_marks, FIRST_PROMPT_SECONDS):
            raise self._refusal(
                "BUSY", "has not shown its first prompt: a start-up file may be asking or running something"
            )
        if reason := shell.why_no_marks:
            raise self._refusal("CONFLICT", f"has no shell integration, since {reason}. Use `send` to type into it")
        deadline = time.monotonic() + PROMPT_SECONDS
        while True:
            state = shell.state
            if state.phase is Phase.RUNNING and state.command:
                shown = quoted(state.command.line, _SHOWN_CHARACTERS)
                raise self._refusal("BUSY", f"is running command {state.last_number}, {shown}")
            if state.phase is Phase.PROMPT and (state.engaged or state.is_taken):
                if not await shell.until(lambda: shell.state is not state, _ENTER_SECONDS):  # noqa: B023
                    raise self._half_typed()
            elif state.phase is Phase.PROMPT and self._is_editor_reading():
                return
            elif time.monotonic() > deadline or self._run.ended.done():
                raise self._refusal("BUSY", "is not reading a line: its prompt hangs, or its line editing is off")
            else:
                await shell.until(self._is_editor_reading_at_prompt, _POLL_SECONDS)

    def _is_editor_reading_at_prompt(self) -> bool:
        return bool(self._shell.at_prompt) and self._is_editor_reading()

    async def _send(self, line: str, key: str) -> LineRequest:
        request = self._shell.offer(line, key)
        try:
            write_private(self._shell.line_file, f"{request.id}\n{line}".encode())
        except OSError as error:
            raise self._refusal("INTERNAL", f"cannot be given the line: {error.strerror}") from None
        press = Input(self._run.spec.id, take_key(self._run.launch.argv), writer=_WRITER, seq=request.id)
        if isawaitable(typed := self._run.type(press)):
            await typed
        return request

    def _was_sent(self, request: LineRequest) -> bool:
        input = self._run.io.input
        return input is not None and input.state.writers.get(_WRITER, 0) >= request.id

    async def _await_start(self, request: LineRequest) -> int:
        shell, number = self._shell, self._shell.state.last_number + 1

        def is_answered() -> bool:
            offered = shell.state.request
            return offered is None or offered.answer == Kind.BUSY or shell.state.last_number >= number

        answered = await shell.until(is_answered, PROMPT_SECONDS)
        if request.key in shell.keys:
            return shell.keys[request.key]
        if answered:
            raise self._half_typed()
        if shell.state.is_taken:
            raise self._refusal("BUSY", "has taken the line, and asks something before it runs that: see its screen")
        raise self._refusal(
            "BUSY", "did not take the line: its editor may be showing a menu, or has lost termbus's key"
        )

    def _half_typed(self) -> TermbusError:
        return self._refusal("BUSY", "has a line that is half typed: finish that, or clear it with Ctrl+C")

    def _refusal(self, code: str, cause: str) -> TermbusError:
        if self._run.ended.done():
            return TermbusError("CONFLICT", f"run {self._run.spec.id} has ended")
        return TermbusError(code, f"{self._run.spec.kind} {self._run.spec.id} {cause}")


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
