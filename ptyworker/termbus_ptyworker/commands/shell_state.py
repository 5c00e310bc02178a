"""What is known about a shell from its marks, and how each mark changes that. No I/O.

    starting ──► prompt ──► running ──► done ──► prompt ──► ...

A line that the shell does not run, such as an empty one, goes from one prompt to the next and makes no command.
"""

import re
from enum import StrEnum

from msgspec import Struct, structs

from termbus_contracts.operations.commands import Command
from termbus_ptyworker.commands.marks import Kind, Mark

_ONLY_COMMENTS = re.compile(r"(?:\s|#.*+)*+")


class Phase(StrEnum):
    STARTING = "starting"
    PROMPT = "prompt"
    RUNNING = "running"
    DONE = "done"
    """The command's output has ended, and its exit code comes with the next prompt."""


class LineRequest(Struct, frozen=True):
    """A line that `exec` has offered to the shell."""

    id: int
    line: str
    key: str
    answer: str | None = None
    """The kind of the mark with which the shell has answered."""


class ShellState(Struct, frozen=True, omit_defaults=True):
    secret: str = ""
    unsupported: str | None = None
    """Why it sends no marks."""
    phase: Phase = Phase.STARTING
    prompt: int = 0
    prompt_offset: int = 0
    cwd: str = ""
    offset: int = 0
    """The end of the last mark that counted."""
    command: Command | None = None
    """The latest."""
    key: str | None = None
    """That of the `exec` that started the latest command."""
    entry: int = 0
    """The history number of its last line."""
    request: LineRequest | None = None
    requests: int = 0
    engaged: bool = False
    """Since the prompt, someone has pressed Enter or opened a search, so the editor may not be on a first line."""

    @property
    def last_number(self) -> int:
        return self.command.number if self.command else 0

    @property
    def is_taken(self) -> bool:
        """Whether the next command to start is that of `request`."""
        return self.request is not None and self.request.answer == Kind.TAKEN


def advance(state: ShellState, mark: Mark, now: float) -> ShellState:
    """The same object, if the mark does not count."""
    if mark.offset < state.offset:
        return state
    changed = _next_prompt(state, mark, now) if mark.kind == Kind.PROMPT else _within_prompt(state, mark, now)
    return structs.replace(changed, offset=mark.end) if changed else state


def end_command(state: ShellState, exit_code: int | None, offset: int, now: float) -> ShellState:
    command = state.command
    if command is None or command.ended:
        return state
    end_offset = offset if command.end_offset is None else command.end_offset
    ended = structs.replace(command, status="ended", exit_code=exit_code, ended_at=now, end_offset=end_offset)
    return structs.replace(state, command=ended)


def _next_prompt(state: ShellState, mark: Mark, now: float) -> ShellState | None:
    if mark.prompt <= state.prompt:
        return None
    exit_code = mark.number
    if state.phase is Phase.PROMPT and state.request and state.is_taken:
        if _ONLY_COMMENTS.fullmatch(state.request.line):
            # The shell's code is still that of the command before.
            state, exit_code = _start(state, "", mark.offset, now), 0
        else:
            # The shell has rejected the line, and its message follows the echo.
            state = _start(state, "", state.offset, now)
    return structs.replace(
        end_command(state, exit_code, mark.offset, now),
        phase=Phase.PROMPT,
        prompt=mark.prompt,
        prompt_offset=mark.end,
        cwd=mark.text,
        engaged=False,
    )


def _within_prompt(state: ShellState, mark: Mark, now: float) -> ShellState | None:
    if mark.prompt != state.prompt:
        return None
    request, command = state.request, state.command
    match state.phase, mark.kind:
        case _, Kind.UNSUPPORTED:
            return structs.replace(state, unsupported=mark.text)
        case Phase.PROMPT, Kind.FOLDER:
            return structs.replace(state, cwd=mark.text)
        case Phase.PROMPT, Kind.TAKEN | Kind.BUSY if request and request.id == mark.number and not request.answer:
            return structs.replace(state, request=structs.replace(request, answer=mark.kind))
        case Phase.PROMPT, Kind.START:
            return structs.replace(_start(state, mark.text, mark.end, now), entry=mark.number)
        case Phase.RUNNING, Kind.START if command and mark.number > state.entry > 0:
            # bash starts each of several pasted lines, and ends only the last.
            longer = structs.replace(command, line=f"{command.line}\n{mark.text}")
            return structs.replace(state, command=longer, entry=mark.number)
        case Phase.RUNNING, Kind.DONE if command:
            return structs.replace(state, phase=Phase.DONE, command=structs.replace(command, end_offset=mark.offset))
    return None


def _start(state: ShellState, typed: str, offset: int, now: float) -> ShellState:
    request = state.request if state.is_taken else None
    line = request.line if request else typed
    command = Command(number=state.last_number + 1, line=line, cwd=state.cwd, started_at=now, start_offset=offset)
    return structs.replace(
        state, phase=Phase.RUNNING, command=command, key=request.key if request else None, request=None
    )
