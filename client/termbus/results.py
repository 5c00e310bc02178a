"""What a finished run gives, and the errors that say it went wrong."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from termbus_contracts.errors import TermbusError
from termbus_contracts.exit_codes import NO_RESULT as NO_RESULT
from termbus_contracts.exit_codes import SIGNALLED as SIGNALLED
from termbus_contracts.exit_codes import TIMED_OUT as TIMED_OUT
from termbus_contracts.exit_codes import exit_status as exit_status
from termbus_contracts.fields import Record
from termbus_contracts.runs import Run

if TYPE_CHECKING:
    from termbus_contracts.operations.stacks import StackChange

# How much of the end of stderr an error quotes: enough to show the cause, without swamping a traceback.
_QUOTED_BYTES = 1000


@dataclass(frozen=True)
class Result:
    """An ended run, with its output and its records. On a PTY, all output is `stdout`."""

    run: Run
    stdout: bytes = b""
    stderr: bytes = b""
    records: list[Record] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.run.status == "succeeded"

    @property
    def exit_code(self) -> int:
        """The program's code; 128+N for signal N, 127 for a missing program, 124 for a timeout, 125 for the rest."""
        return exit_status(self.run)

    @property
    def text(self) -> str:
        """`stdout` as UTF-8, with a line feed for each CR LF."""
        return _decoded(self.stdout)

    @property
    def error_text(self) -> str:
        """The same for `stderr`."""
        return _decoded(self.stderr)

    def check(self) -> Self:
        """Raise RunFailed unless the run succeeded."""
        if not self.ok:
            raise (RunTimedOut if self.run.reason == "timeout" else RunFailed)(self)
        return self

    def __repr__(self) -> str:
        sizes = f"{len(self.stdout)} bytes of stdout, {len(self.stderr)} of stderr"
        return f"<Result of run {self.run.id}: {self.run.status}, exit code {self.exit_code}, {sizes}>"


class RunFailed(TermbusError):
    """A run did not succeed. `result` has its output and its records."""

    def __init__(self, result: Result) -> None:
        run = result.run
        quoted = _decoded((result.stdout if run.pty else result.stderr)[-_QUOTED_BYTES:]).strip()
        lines = [f"run {run.id} ({run.name}) {run.status}: {run.message or run.reason}", *run.warnings, quoted]
        super().__init__("TIMEOUT" if run.reason == "timeout" else "RUN_FAILED", "\n".join(filter(None, lines)))
        self.result = result
        # Pickling rebuilds an error from these, which is how it comes back from a process pool.
        self.args = (result,)


class RunTimedOut(RunFailed):
    """A run was stopped by its `timeout`."""


class StackNotReady(TermbusError):
    """Some of a stack's processes did not get ready. `stack` has the state of each, and the others stay up."""

    def __init__(self, stack: "StackChange") -> None:
        waited_for = [it for it in (*stack.tasks, *stack.processes) if it.name in stack.not_ready]
        super().__init__("NOT_READY", "\n".join(f"{it.name} is {it.state}: {it.message}" for it in waited_for))
        self.stack = stack
        self.args = (stack,)


class OutputLost(TermbusError):
    """Some of a run's output cannot be had. What follows the loss starts at the offset `resume_at`."""

    def __init__(self, message: str, resume_at: int) -> None:
        super().__init__("OUTPUT_LOST", message)
        self.resume_at = resume_at
        self.args = (message, resume_at)


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")
