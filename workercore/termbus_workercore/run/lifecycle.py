"""The life of a run in its worker, as one table from a state and an event to the next state and its effects. No I/O.

    starting --> running --> stopping --> draining --> on_stop --> ended
       ^            |------------------------^  '--------------------^
       |            '--> hung_up ------------------------------------'
       '-- backing_off <-- cleaning_up <-- in place of `ended`, after a try that is to be followed by another

- `advance` is the only place where a run changes state. `LiveRun` calls it, journals the result, and then carries out
  the effects. What an effect finds out comes back as another event.
- An event for which a state has no row is ignored. So a run ends once, whatever the order of its events.
- An error in any state ends the run.
- A try that surely failed, or timed out, is followed by another while `retries_left`. Any other stop sets that to 0.
- A worker that adopts a run loads its `Lifecycle` from the journal and sends `Adopted`, which repeats the effect that
  was in progress. An effect that starts a process is repeated only if that process surely never started.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from termbus_contracts.backoff import next_delay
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
    CLEANING_UP = "cleaning_up"
    """A try has failed, and its output is read. What it left running, daemons too, must be gone before the next."""
    BACKING_OFF = "backing_off"
    """It has no process, and waits for its next try."""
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


class Tries(Struct, frozen=True, omit_defaults=True):
    """The part of a `Lifecycle` that outlasts a try."""

    attempt: int = 1
    retries_left: int = 0
    delay: float = 0.0
    """The latest delay between two tries."""
    due_at: float = 0.0
    """The Unix time at which that delay ends."""
    false_starts: int = 0
    """How many workers have died just before they started this try."""


class Lifecycle(Struct, frozen=True, omit_defaults=True):
    state: State = State.STARTING
    process: SpawnedProcess | None = None
    exit: Exit | None = None
    cause: Cause | None = None
    sequence: StopSequence = StopSequence()
    on_stop_process: SpawnedProcess | None = None
    tries: Tries = Tries()

    @property
    def will_retry(self) -> bool:
        """Whether this try has failed, and another is to follow. One whose result is unknown may have succeeded."""
        if self.cause:
            return self.tries.retries_left > 0 and self.cause.reason in _RETRIED_REASONS
        return self.tries.retries_left > 0 and self.exit not in (None, Exit(0), Exit())

    @property
    def succeeded(self) -> bool:
        return self.cause is None and self.exit == Exit(0)

    @property
    def stopping(self) -> bool:
        """Whether a stop is in progress. A process that has exited by itself drains too, but with no cause."""
        return self.cause is not None and self.state in (State.STOPPING, State.DRAINING, State.ON_STOP)

    @property
    def between_tries(self) -> bool:
        """Whether all of one try's output is logged, and the next has no process yet."""
        first_start = self.state is State.STARTING and self.tries.attempt == 1
        return self.state in (State.CLEANING_UP, State.BACKING_OFF, State.STARTING) and not first_start


class Event(Struct, frozen=True):
    """Something that has happened to a run."""


class Accepted(Event, frozen=True):
    """The broker has sent the run to this worker."""


class Adopted(Event, frozen=True):
    """This worker found the run in a journal. Unless it is `reattached`, its pipes or its PTY are gone."""

    reattached: bool
    found: SpawnedProcess | None = None
    """Its first process, if the previous worker died before it could journal that."""


class AdoptedUnstarted(Event, frozen=True):
    """In place of `Adopted`: the previous worker died in `starting`, and this try's program surely never ran."""


class Spawned(Event, frozen=True):
    process: SpawnedProcess


class Exited(Event, frozen=True):
    """The run's first process has exited."""

    exit: Exit


class StopRequested(Event, frozen=True):
    """By a client, a timeout, `fail_on`, a reader that left, or a shutdown."""

    cause: Cause
    first_signal: str | None = None


class RetriesCancelled(Event, frozen=True):
    """The try in progress goes on, and is the last. If there is none, the run ends with this cause."""

    cause: Cause


class CleanedUp(Event, frozen=True):
    at: float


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
    CLEAN_UP = auto()
    """As END_TREE, with daemons. Gives `CleanedUp`, after `RetriesCancelled` if some process cannot be ended."""
    BACK_OFF = auto()
    """Close the try's descriptors, report its failure, and wait until the next is due. Gives `Completed`."""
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
_RETRIED_REASONS = ("timeout", "fail_on")
# A start that kills its worker must not be repeated by each successor for ever.
_MAX_FALSE_STARTS = 3
_LOST_SEQUENCE = StopSequence(("SIGHUP", "SIGTERM", KILL))


def advance(life: Lifecycle, event: Event, spec: LaunchSpec) -> Transition:
    def to(state: State, *effects: Effect, **changes: object) -> Transition:
        return Transition(replace(life, state=state, **changes), effects)

    def end_try() -> Transition:
        if life.will_retry:
            return to(State.CLEANING_UP, Effect.CLEAN_UP, sequence=StopSequence.of(spec, "SIGTERM"))
        return to(State.ENDED, *_END)

    tries = life.tries
    match life.state, event:
        case State.ENDED, Adopted():
            return to(State.ENDED, *_END)
        case State.ENDED, _:
            pass
        case _, Failed(cause, exit):
            return to(State.ENDED, Effect.KILL_TREE, *_END, cause=cause, exit=life.exit or exit)

        case State.BACKING_OFF, StopRequested(cause) | RetriesCancelled(cause) if cause.reason not in _RETRIED_REASONS:
            return to(State.ENDED, *_END, cause=cause)
        case _, RetriesCancelled():
            return to(life.state, tries=replace(tries, retries_left=0))
        case _, StopRequested(cause) if tries.retries_left and cause.reason not in _RETRIED_REASONS:
            return _stop_retrying(life, event, spec)
        case State.CLEANING_UP, Adopted():
            return to(State.CLEANING_UP, Effect.CLEAN_UP)
        case State.CLEANING_UP, CleanedUp(at) if life.will_retry and life.process:
            delay = next_delay(tries.delay, at - life.process.started_at)
            return to(State.BACKING_OFF, Effect.BACK_OFF, tries=replace(tries, delay=delay, due_at=at + delay))
        case State.CLEANING_UP, CleanedUp():
            return to(State.ENDED, *_END)
        case State.BACKING_OFF, Adopted():
            return to(State.BACKING_OFF, Effect.BACK_OFF)
        case State.BACKING_OFF, Completed(Effect.BACK_OFF):
            following = Tries(tries.attempt + 1, tries.retries_left - 1, tries.delay)
            return Transition(Lifecycle(tries=following), (Effect.SPAWN,))
        case State.STARTING, AdoptedUnstarted() if tries.false_starts < _MAX_FALSE_STARTS:
            return to(State.STARTING, Effect.SPAWN, tries=replace(tries, false_starts=tries.false_starts + 1))
        case State.STARTING, AdoptedUnstarted():
            return advance(life, Adopted(reattached=False), spec)

        case State.HUNG_UP, Adopted():
            return to(State.HUNG_UP, Effect.WATCH, Effect.LINGER)
        case State.STARTING, Adopted(True, SpawnedProcess() as process):
            return to(State.RUNNING, Effect.WATCH, process=process)
        case state, Adopted(reattached) if state is State.STARTING or not reattached:
            message = "its worker died while starting it" if state is State.STARTING else "it was lost with its worker"
            cause = Cause("worker_lost", message)
            last = replace(tries, retries_left=0)
            return to(State.STOPPING, Effect.WATCH, Effect.END_TREE, cause=cause, sequence=_LOST_SEQUENCE, tries=last)
        case State.RUNNING, Adopted():
            return to(State.RUNNING, Effect.WATCH)
        case state, Adopted():
            return to(state, Effect.WATCH, _IN_PROGRESS[state])

        case State.STARTING, Accepted():
            return to(State.STARTING, Effect.SPAWN, tries=Tries(retries_left=spec.retries))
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

        case State.CLEANING_UP, StopRequested(_, first_signal) if first_signal == KILL:
            return to(State.CLEANING_UP, Effect.CLEAN_UP, sequence=KILL_NOW)
        case State.STOPPING | State.DRAINING, StopRequested(_, first_signal) if first_signal == KILL:
            return to(life.state, Effect.END_TREE, sequence=KILL_NOW)
        case State.STOPPING | State.DRAINING | State.CLEANING_UP, Signalled(rest):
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
            return end_try()

        case State.ON_STOP, Spawned(process):
            return to(State.ON_STOP, Effect.WATCH_ON_STOP, on_stop_process=process)
        case State.ON_STOP, Completed(Effect.WATCH_ON_STOP):
            return end_try()
    return Transition(life)


def _stop_retrying(life: Lifecycle, stop: StopRequested, spec: LaunchSpec) -> Transition:
    """A stop that comes after a try has failed is too late for that try, but it is why the run ends."""
    last = replace(life, tries=replace(life.tries, retries_left=0), cause=stop.cause if life.will_retry else life.cause)
    if life.will_retry and life.state is State.DRAINING:
        # Only in `stopping` are daemons ended too.
        sequence = KILL_NOW if stop.first_signal == KILL else life.sequence
        return Transition(replace(last, state=State.STOPPING, sequence=sequence), (Effect.END_TREE,))
    return advance(last, stop, spec)


def _was_stopped(life: Lifecycle) -> bool:
    return life.cause is not None and life.cause.reason != "worker_lost"
