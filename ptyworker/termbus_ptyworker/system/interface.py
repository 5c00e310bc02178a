"""What a ptyworker needs from the operating system, beyond what every worker does."""

from enum import Enum, auto
from typing import NamedTuple, Protocol

from termbus_workercore.system.interface import Child


class LineRules(NamedTuple):
    """How the kernel collects a line in canonical mode."""

    limit: int
    """The bytes that a line can have before its end. The kernel drops any more, and tells nobody."""
    ends: bytes
    """Each of these completes the line, or discards it."""
    erase: bytes


class InputMode(Enum):
    """How the program has set up its terminal."""

    LINES = auto()
    PASSWORD = auto()
    """Lines, with the echo turned off."""
    KEYS = auto()
    TIMED_KEYS = auto()
    """A read returns by itself when no key comes, as a monitor such as htop has it."""
    EDITOR = auto()
    """Keys with no echo, and Enter as it is: what line editors and relays such as ssh ask for."""
    UNKNOWN = auto()


class Activity(Enum):
    """What the processes in the foreground are doing. The first of these that is true of any of them counts."""

    READING = auto()
    """Blocked until the terminal has input."""
    RUNNING = auto()
    UNKNOWN = auto()
    POLLING = auto()
    """Blocked on several things at once, of which the terminal may be one."""
    SLEEPING = auto()
    """Blocked on something else."""


class Probe(Protocol):
    """What the programs on a PTY are doing. What a system cannot tell is false, or empty."""

    def has_unread_input(self) -> bool:
        """In canonical mode, a line counts only once it is complete."""

    def foreground_argv(self) -> list[str]:
        """That of the leader of the process group in the foreground."""

    def foreground_commands(self) -> list[list[str]]:
        """The argv of the first few processes in that group, the leader's first."""

    def activity(self) -> Activity: ...

    def first_is_in_foreground(self) -> bool: ...

    def is_stopped(self) -> bool:
        """Whether the first process is stopped, or another in its process group."""

    def awaits_continue(self) -> bool:
        """Whether one of those has a handler for SIGCONT."""

    def is_blocked_reading(self) -> bool:
        """Whether a process in the foreground is in the middle of a read of the terminal."""

    def resume(self) -> None:
        """Send SIGCONT to the first process's group."""


class Terminal(Protocol):
    child: Child
    probe: Probe

    def resize(self, cols: int, rows: int) -> None: ...

    def signal_foreground(self, signal: str) -> None: ...

    def may_signal(self) -> bool:
        """False if its first process now belongs to another user, as under sudo."""

    def line_rules(self) -> LineRules | None:
        """None unless the terminal is in canonical mode."""

    def input_mode(self) -> InputMode: ...
