"""Operations on the commands of a terminal whose shell tells where each starts and ends."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.config import MIB
from termbus_contracts.fields import Count, NonEmptyText, PageSize, Seconds
from termbus_contracts.operations.catalog import AboutRun

DEFAULT_OUTPUT = MIB
FIRST_PROMPT_SECONDS = 30.0
"""How long `exec` waits for a shell that is starting."""
PROMPT_SECONDS = 10.0
"""How long it waits for a shell to draw its next prompt, and then again for it to take the line."""
PACE_SECONDS = 10.0
"""How long a command's output is held back for a caller that has stopped asking for it."""

OutputLimit = Annotated[int, Meta(ge=0, le=2 * MIB)]


class Command(Struct, frozen=True, kw_only=True):
    """One line that a shell has run, whoever typed it."""

    number: int
    """Counted from 1 in each terminal."""
    line: str
    cwd: str
    status: Annotated[str, Meta(examples=["running", "ended"])] = "running"
    exit_code: int | None = None
    started_at: float
    ended_at: float | None = None
    start_offset: int
    end_offset: int | None = None
    """Its output lies between the two offsets."""

    @property
    def ended(self) -> bool:
        return self.status != "running"


class CommandOutput(Struct):
    command: Command
    output: str
    """Plain text, without the echo and the prompts."""
    truncated: bool
    """Some is left out, since it is past `limit` or is no longer in the log."""


class Exec(AboutRun[CommandOutput]):
    """Type a line at the shell's prompt. Answer when it ends, or after `wait` seconds, while it goes on.

    The answer is BUSY, and nothing is typed, if a command is running or someone has half typed a line.
    """

    op = "exec"
    answered_by = "worker"
    duration = "timeout"
    repeat = "with_key"

    line: Annotated[NonEmptyText, Meta(max_length=MIB // 4)]
    wait: Seconds | None = None
    limit: OutputLimit = DEFAULT_OUTPUT
    """Past this many characters, `output` is the head and the tail."""
    pace: bool = False
    """Begin as if `command` had been given the start of the output as its `ack`."""

    @property
    def timeout(self) -> float | None:
        return None if self.wait is None else self.wait + FIRST_PROMPT_SECONDS + PROMPT_SECONDS


class GetCommand(AboutRun[CommandOutput]):
    """A command and its output: once it has ended, or as it is after `wait` seconds."""

    op = "command"
    answered_by = "worker"
    duration = "timeout"
    repeat = "safe"

    number: Count
    wait: Seconds | None = 0.0
    limit: OutputLimit = DEFAULT_OUTPUT
    ack: Count | None = None
    """The caller has the output below this offset. For 10 s, the command is slowed so that the log keeps the rest."""

    @property
    def timeout(self) -> float | None:
        return self.wait


class CommandList(Struct):
    commands: list[Command]


class ListCommands(AboutRun[CommandList]):
    """The terminal's commands in order, after the one numbered `since`. Ask again until none comes."""

    op = "commands"
    answered_by = "worker"
    repeat = "safe"
    costly = True

    since: Count = 0
    limit: PageSize = 1000
