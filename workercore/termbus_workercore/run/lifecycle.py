"""The life of a run in its worker, as one table from a state and an event to the next state and its effects. No I/O.

    starting --> running --> stopping --> draining --> on_stop --> ended
                    |------------------------^  '--------------------^
                    '--> hung_up ------------------------------------'

- `advance` is the only place where a run changes state. `LiveRun` calls it, journals the result, and then carries out
  the effects. What an effect finds out comes back as another event.
- An event for which a state has no row is ignored. So a run ends once, whatever the order of its events.
- An error in any state ends the run.
- A worker that adopts a run loads its `Lifecycle` from the journal and sends `Adopted`, which repeats the effect that
  was in progress. The two effects that start a process are never repeated.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from termbus_contracts.launch import LaunchSpec
from termbus_workercore.run.stop_sequence import KILL, KILL_NOW, StopSequence
from termbus_workercore.system.interface import Exit


class State(StrEnum):
    STARTING = "starting"
    """Its first process is being started. That takes no turn of the event loop, so no request can come in between."""
    RUNNING = "running"
    STOPPING = "stopping"
    """Its stop signals are being sent."""
    DRAINING = "draining"
    """Its first process has exited. What that left behind is being ended, and the rest of the output read."""
    HUNG_UP = "hung_up"
    """It is a terminal whose first process has exited by itself, and the rest of its output is being read.

    As in any terminal, the kernel and the shell have sent SIGHUP to whatever should get it. The other jobs go on.
    """
    ON_STOP = "on_stop"
    """It was stopped, and its `on_stop` command is running."""
    ENDED = "ended"


class Cause(Struct, frozen=True):
    """Why a run ends other than by its process's own exit: the Run's `reason` and `message`."""

    reason: str
    message: str


class SpawnedProcess(Struct, frozen=True):
    """Enough for a later worker to find a process again."""

    pid: int
    identity: str
    started_at: float


class Lifecycle(Struct, frozen=True, omit_defaults=True):
    state: State = State.STARTING
    process: SpawnedProcess | None = None
    exit: Exit | None = None
    cause: Cause | None = None
    sequence: StopSequence = StopSequence()
    on_stop_process: SpawnedProcess | None = None


class Event(Struct, frozen=True):
    """Something that has happened to a run."""


class Accepted(Event, frozen=True):
    """The broker has sent the run to this worker."""


class Adopted(Event, frozen=True):
    """This worker found the run in a journal. Unless it is `reattached`, its pipes or its PTY are gone."""

    reattached: bool
    found: SpawnedProcess | None = None
    """Its first process, if the previous worker died before it could journal that."""


class Spawned(Event, frozen=True):
    process: SpawnedProcess


class Exited(Event, frozen=True):
    """The run's first process has exited."""

    exit: Exit


class StopRequested(Event, frozen=True):
    """By a client, a timeout, `fail_on`, a reader that left, or a shutdown."""

    cause: Cause
    first_signal: str | None = None


class Signalled(Event, frozen=True):
    rest: StopSequence


class StopDenied(Event, frozen=True):
    """The first process belongs to another user, and has not exited after SIGKILL."""


class Completed(Event, frozen=True):
    """An effect that takes time has finished."""

    effect: "Effect"


class Failed(Event, frozen=True):
    """An effect raised an exception. `exit` is the code that a shell would give for a program that cannot start."""

    cause: Cause
    exit: Exit | None = None


class Effect(Enum):
    SPAWN = auto()
    """Start the first process. Gives `Spawned`."""
    WATCH = auto()
    """Report the start, read output, take input, and wait for the timeout. Gives `Exited`."""
    END_TREE = auto()
    """Send `sequence` until the tree is gone. Gives `Signalled` for each signal, then `Completed` or `StopDenied`."""
    LINGER = auto()
    """Let processes that outlive the first one finish writing. Gives `Completed`, of END_TREE if there are none."""
    DRAIN = auto()
    """Read the rest of the output. Gives `Completed`."""
    REFUSE_STOP = auto()
    """Tell those who asked for the stop that it is not permitted."""
    SPAWN_ON_STOP = auto()
    """Start the `on_stop` command. Gives `Spawned` or, if it cannot start, what WATCH_ON_STOP gives."""
    WATCH_ON_STOP = auto()
    """Wait for the `on_stop` command, and read its output. Gives `Completed`."""
    KILL_TREE = auto()
    """Send SIGKILL to whatever the run has started."""
    FLUSH = auto()
    """Log and publish the last of the output and the records."""
    REPORT_END = auto()
    CLOSE = auto()
    """Close the run's descriptors and files."""


class Transition(NamedTuple):
    life: Lifecycle
    effects: tuple[Effect, ...] = ()


_END = (Effect.FLUSH, Effect.REPORT_END, Effect.CLOSE)
_IN_PROGRESS = {State.STOPPING: Effect.END_TREE, State.DRAINING: Effect.LINGER, State.ON_STOP: Effect.WATCH_ON_STOP}
_LOST_SEQUENCE = StopSequence(("SIGHUP", "SIGTERM", KILL))


def advance(life: Lifecycle, event: Event, spec: LaunchSpec) -> Transition:
    def to(state: State, *effects: Effect, **changes: object) -> Transition:
        return Transition(replace(life, state=state, **changes), effects)

    match life.state, event:
        case State.ENDED, Adopted():
            return to(State.ENDED, *_END)
        case State.ENDED, _:
            pass
        case _, Failed(cause, exit):
            return to(State.ENDED, Effect.KILL_TREE, *_END, cause=cause, exit=life.exit or exit)
        case State.HUNG_UP, Adopted():
            return to(State.HUNG_UP, Effect.WATCH, Effect.LINGER)
        case State.STARTING, Adopted(True, SpawnedProcess() as process):
            return to(State.RUNNING, Effect.WATCH, process=process)
        case state, Adopted(reattached) if state is State.STARTING or not reattached:
            message = "its worker died while starting it" if state is State.STARTING else "it was lost with its worker"
            cause = Cause("worker_lost", message)
            return to(State.STOPPING, Effect.WATCH, Effect.END_TREE, cause=cause, sequence=_LOST_SEQUENCE)
        case State.RUNNING, Adopted():
            return to(State.RUNNING, Effect.WATCH)
        case state, Adopted():
            return to(state, Effect.WATCH, _IN_PROGRESS[state])

        case State.STARTING, Accepted():
            return to(State.STARTING, Effect.SPAWN)
        case State.STARTING, Spawned(process):
            return to(State.RUNNING, Effect.WATCH, process=process)

        case State.RUNNING, StopRequested(cause, first_signal):
            return to(State.STOPPING, Effect.END_TREE, cause=cause, sequence=StopSequence.of(spec, first_signal))
        case State.RUNNING, Exited(exit) if spec.kind == "terminal":
            return to(State.HUNG_UP, Effect.LINGER, exit=exit)
        case State.RUNNING, Exited(exit):
            # A script's background jobs ignore SIGINT, so a PTY task's usual first signal would only cost time.
            return to(State.DRAINING, Effect.LINGER, exit=exit, sequence=StopSequence.of(spec, "SIGTERM"))

        # A stop is answered only when the tree is gone, so it ends the jobs even though it is too late to be the cause.
        case State.HUNG_UP, StopRequested(cause, first_signal):
            failing = cause if cause.reason == "fail_on" else None
            return to(State.DRAINING, Effect.END_TREE, cause=failing, sequence=StopSequence.of(spec, first_signal))
        case State.HUNG_UP, Completed(Effect.LINGER | Effect.END_TREE):
            return to(State.HUNG_UP, Effect.DRAIN)
        case State.HUNG_UP, Completed(Effect.DRAIN):
            return to(State.ENDED, *_END)

        case State.STOPPING | State.DRAINING, StopRequested(_, first_signal) if first_signal == KILL:
            return to(life.state, Effect.END_TREE, sequence=KILL_NOW)
        case State.STOPPING | State.DRAINING, Signalled(rest):
            return to(life.state, sequence=rest)
        case State.STOPPING | State.DRAINING, Completed(Effect.END_TREE):
            return to(State.DRAINING, Effect.DRAIN)

        case State.STOPPING, Exited(exit):
            return to(State.STOPPING, exit=exit)
        case State.STOPPING, StopDenied():
            return to(State.RUNNING, Effect.REFUSE_STOP, cause=None)

        # A process can exit before the text that fails it has been read. Any other stop comes too late by now.
        case State.DRAINING, StopRequested(cause) if cause.reason == "fail_on" and life.cause is None:
            return to(State.DRAINING, cause=cause)
        case State.DRAINING, Completed(Effect.LINGER):
            return to(State.DRAINING, Effect.END_TREE)
        case State.DRAINING, Completed(Effect.DRAIN) if spec.on_stop and _was_stopped(life):
            return to(State.ON_STOP, Effect.SPAWN_ON_STOP)
        case State.DRAINING, Completed(Effect.DRAIN):
            return to(State.ENDED, *_END)

        case State.ON_STOP, Spawned(process):
            return to(State.ON_STOP, Effect.WATCH_ON_STOP, on_stop_process=process)
        case State.ON_STOP, Completed(Effect.WATCH_ON_STOP):
            return to(State.ENDED, *_END)
    return Transition(life)


def _was_stopped(life: Lifecycle) -> bool:
    return life.cause is not None and life.cause.reason != "worker_lost"
