"""What a worker needs from the operating system. Each platform's folder provides it, and nothing else asks which."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import psutil
from msgspec import Struct

from termbus_contracts.traits import Traits
from termbus_runtime.fd_store import Started

RECORDS = "records"
"""The name of the source that carries records, beside `pty`, `stdout` and `stderr`."""
LOOPBACK_ADDRESSES = ("127.0.0.1", "::1")


class Listener(NamedTuple):
    """A listening TCP socket. Systems differ in which of the optional fields they tell."""

    address: str
    pid: int | None = None
    inode: int | None = None
    user: int | None = None
    """The id of the user who made it."""


class Command(NamedTuple):
    uid: str
    program: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    traits: Traits | None = None
    warn: Callable[[str], None] = lambda warning: None
    """Told of each trait that the child could not be given."""

    def for_script(self) -> dict[str, Any]:
        """What a bare script needs in order to start it, as JSON can hold it."""
        return {"program": self.program, "argv": self.argv, "cwd": self.cwd, "env": self.env}


class TerminalRequest(NamedTuple):
    """Asks that a command on pipes have a controlling terminal too, whose master is sent to `socket`."""

    socket: str
    as_stdin: bool
    cols: int
    rows: int
    on_failure: Callable[[str], None]
    """Called with the cause, if the command has to start without one."""


BeforeExec = Callable[[Started | None, dict[str, int]], None]
"""Called at the last moment at which a run's program has surely not started, with what the next worker would need.

That is our ends of its streams, and its process if that exists by then. `find_started` takes the same.
"""


class Exit(Struct, frozen=True):
    """How a process ended. With neither a code nor a signal, that cannot be known."""

    code: int | None = None
    signal: str | None = None


class Spooled(NamedTuple):
    stream: str
    offset: int
    data: bytes


class SpoolError(Exception):
    """The spool cannot take this read. It has given `count` bytes, and the rest must be read from `descriptor`."""

    def __init__(self, descriptor: int, count: int = 0) -> None:
        self.descriptor = descriptor
        self.count = count


class OutputSpool(Protocol):
    """Keeps what has been read from one of a run's streams until that is stored, and outlives the worker."""

    def begin(self, stream: str, offset: int) -> None:
        """Say which stream the next reads are from, and where their first byte belongs."""

    def read(self, descriptor: int, into: memoryview, *, is_pty: bool, meanwhile: Callable[[], None]) -> int:
        """Like `os.readv`, but the bytes are also kept. Raises SpoolError.

        It may read a PTY several times, and calls `meanwhile` in between, while the kernel fills the PTY again.
        """

    def contents(self) -> Spooled | None: ...

    def clear(self) -> None: ...

    def free_memory(self) -> None:
        """A cleared spool keeps its memory for the next batch, until this is called."""


class InputSpool(Protocol):
    """Keeps a run's accepted input until its `Sink` has written it, and outlives the worker."""

    descriptor: int

    def unwritten(self, accepted: int) -> bytes | None:
        """What the previous worker had not written of the first `accepted` bytes. None if that is not all there."""

    def append(self, data: bytes, offset: int) -> None:
        """Call this before giving the sink the same data."""

    def reset(self, offset: int) -> None:
        """Nothing before `offset` remains to be written, so erase it."""

    def close(self) -> None: ...


class Receiver(Protocol):
    def read_limit(self, stream: str) -> int:
        """How much of this stream one read may take."""

    def read(self, stream: str, descriptor: int, into: memoryview) -> int:
        """Read from a descriptor, as `os.readv` does. `received` follows with the bytes of one or more such reads."""

    def received(self, stream: str, data: bytes) -> None: ...

    def failed(self, error: OSError) -> None:
        """A stream has ended with an error, so some of it may be missing."""

    def may_read_again(self, stream: str) -> bool:
        """Whether to read on at once, before the loop's other work has had a turn."""


class Source(Protocol):
    """One stream of a child's output. It starts paused."""

    ended: asyncio.Event

    def resume(self, receiver: Receiver) -> None: ...

    def pause(self) -> None: ...

    def drain(self, receiver: Receiver) -> None:
        """Deliver what has been written so far, even if paused, without waiting for more."""

    def close(self) -> None: ...


class Sink(Protocol):
    """A child's input. Writing never blocks: what the child has no room for waits here."""

    pending: int
    broken: bool
    """The child has closed its end."""
    on_progress: Callable[[], None]

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Process(Protocol):
    """A run's first process, and all that descends from it."""

    pid: int
    command_pid: int
    """The same as `pid`, unless that process only leads the session for the command, which is its child."""
    identity: str
    """Tells it from a later process with the same pid."""
    pidfd: int | None
    """On Linux, a descriptor of the process. Since 6.15 it tells any holder the exit code, whoever reaps it."""

    async def wait(self) -> Exit: ...

    async def members(self, *, daemons: bool) -> list[psutil.Process]:
        """The tree's live processes. With `daemons`, also those that have left it on purpose."""

    async def has_leftovers(self) -> bool:
        """Once it has exited: a quick check of whether `members`, without daemons, could find any process."""

    def signal_tree(self, signal: str, members: list[psutil.Process]) -> list[psutil.Process]:
        """Signal each process once, and give those that we may not signal."""

    def signal(self, signal: str) -> None:
        """Signal the command's process group."""

    def release(self) -> None:
        """Reap it, and close its `pidfd`. Call this only once its exit code is in the journal."""


@dataclass
class Child:
    process: Process
    sources: dict[str, Source]
    sink: Sink | None = None
    descriptors: dict[str, int] = field(default_factory=dict)
    """What the next worker needs in order to go on with it."""

    def close(self) -> None:
        self.process.release()
        for end in (self.sink, *self.sources.values()):
            if end:
                end.close()


def is_live(process: psutil.Process) -> bool:
    try:
        # A process whose main thread has ended looks like a zombie while its other threads run on.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        # One that cannot be inspected must not be taken for gone.
        return True
