"""The table of a run's life, under events in any order, errors at any point, and workers that die at any point."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from termbus_contracts import wire
from termbus_contracts.launch import LaunchSpec
from termbus_workercore.run import lifecycle as table
from termbus_workercore.run.lifecycle import Cause, Completed, Effect, Lifecycle, SpawnedProcess, State
from termbus_workercore.run.outcome import failure, outcome
from termbus_workercore.run.stop_sequence import KILL, KILL_NOW, StopSequence
from termbus_workercore.system.interface import Exit

SIGNALS = st.sampled_from(["SIGHUP", "SIGINT", "SIGTERM", "SIGUSR1", KILL])
SPECS = st.builds(
    lambda kind, retries, **fields: LaunchSpec(kind=kind, retries=retries if kind == "task" else 0, **fields),
    retries=st.sampled_from([0, 1, 3]),
    kind=st.sampled_from(["task", "terminal"]),
    pty=st.booleans(),
    on_stop=st.sampled_from([None, "true"]),
    stop_signals=st.lists(SIGNALS, max_size=4),
)
CAUSES = st.builds(Cause, st.sampled_from(["stop", "timeout", "fail_on", "shutdown"]), st.just(""))
STOPS = st.builds(table.StopRequested, CAUSES, st.none() | SIGNALS)
EXITS = st.sampled_from([Exit(0), Exit(7), Exit(signal="SIGTERM"), Exit()])
SPAWNED = table.Spawned(SpawnedProcess(10, "a", 1.0))
TAKE_TIME = (Effect.END_TREE, Effect.LINGER, Effect.DRAIN, Effect.WATCH_ON_STOP, Effect.CLEAN_UP, Effect.BACK_OFF)
RETRIED = ("exit_code", "signal", "timeout", "fail_on")


class Run:
    """Applies the table as a worker does, and knows which events its effects have yet to give."""

    def __init__(self, spec):
        self.spec, self.life = spec, Lifecycle()
        self.effects = Counter()
        self.step, self.watching = None, False
        self.cancelled = False
        self.handle(table.Accepted())

    def handle(self, event):
        before = self.life
        self.life, effects = table.advance(before, event, self.spec)
        assert before.state is not State.ENDED or self.life == before
        if isinstance(event, table.StopRequested | table.RetriesCancelled) and event.cause.reason not in RETRIED:
            self.cancelled = True
            assert before.state is not State.BACKING_OFF or self.life.state is State.ENDED
        self.cancelled |= outcome(self.life)["reason"] == "worker_lost"
        if self.life.tries.attempt > before.tries.attempt:
            assert (before.state, self.cancelled, outcome(before)["reason"] in RETRIED) == ("backing_off", False, True)
            self.watching = False
            self.effects[Effect.SPAWN_ON_STOP] = 0
        else:
            assert before.exit in (None, self.life.exit)
        if self.life.state is State.BACKING_OFF and before.state is not State.BACKING_OFF:
            assert isinstance(event, table.CleanedUp), "a try's tree must be gone before the next"
            assert self.life.tries.delay == 0.1 * 2 ** (self.life.tries.attempt - 1)
        self.effects.update(effects)
        for effect in effects:
            if effect in (*TAKE_TIME, Effect.SPAWN, Effect.SPAWN_ON_STOP):
                self.step = effect
            self.watching |= effect is Effect.WATCH
        if isinstance(event, table.StopRequested) and event.first_signal == KILL:
            has_processes = before.state in (State.RUNNING, State.STOPPING, State.DRAINING, State.HUNG_UP)
            assert not has_processes or (self.life.sequence, self.step) == (KILL_NOW, Effect.END_TREE)
            assert before.state is not State.CLEANING_UP or self.life.sequence == KILL_NOW

    def change_worker(self, reattached, found):
        self.life = wire.unpack(wire.pack(self.life), Lifecycle)
        self.step, self.watching = None, False
        if self.life.state is State.STARTING and self.life.between_tries and not found:
            # The start that the dead worker was at has had no effect, so another takes its place.
            self.handle(table.AdoptedUnstarted())
            self.effects[Effect.SPAWN] -= self.step is Effect.SPAWN
        else:
            self.handle(table.Adopted(reattached, SPAWNED.process if found else None))

    def due(self):
        """The events that are sure to come, unless something else does first."""
        events = [EXITS.map(table.Exited)] if self.watching and self.life.exit is None else []
        match self.step:
            case Effect.SPAWN:
                return [st.just(SPAWNED)]
            case Effect.SPAWN_ON_STOP:
                return [st.sampled_from([SPAWNED, Completed(Effect.WATCH_ON_STOP)])]
            case Effect.END_TREE if self.life.exit is None:
                return [*events, st.just(table.StopDenied())]
            case Effect.CLEAN_UP:
                return [st.just(table.CleanedUp(2.0))]
            case Effect.LINGER:
                return [st.sampled_from([Completed(Effect.LINGER), Completed(Effect.END_TREE)])]
        return [*events, st.just(Completed(self.step))] if self.step else events

    def go_on(self, data, steps):
        for _ in range(steps):
            if self.life.state is not State.ENDED:
                self.let_happen(data)

    def let_happen(self, data):
        assert self.due(), f"nothing will ever move a run that is {self.life.state}"
        event = data.draw(st.one_of(self.due()))
        if not isinstance(event, table.Exited):
            self.step = None
        self.handle(event)


MOVES = ["due"] * 6 + ["on"] * 4 + ["stop"] * 3 + ["signal", "cancel", "die", "die", "die", "error"]


@settings(max_examples=500)
@given(SPECS, st.lists(st.sampled_from(MOVES), min_size=6), st.data())
def test_every_path_ends_once_and_starts_each_process_at_most_once(spec, moves, data):
    run = Run(spec)
    for move in moves:
        if run.life.state is State.ENDED:
            break
        if move == "stop" and run.step is not Effect.SPAWN:
            run.handle(data.draw(STOPS))
        elif move == "signal" and run.step is Effect.END_TREE:
            run.handle(table.Signalled(run.life.sequence.take(0, 1)[1]))
        elif move == "cancel" and run.step is not Effect.SPAWN:
            run.handle(table.RetriesCancelled(Cause("stop", "")))
        elif move == "on":
            run.go_on(data, 5)
        elif move == "die":
            run.change_worker(data.draw(st.sampled_from([True, True, False])), data.draw(st.booleans()))
        elif move == "error":
            run.handle(failure(ValueError("planted"), run.life.state, "program"))
            assert (run.life.state, run.effects[Effect.KILL_TREE]) == (State.ENDED, 1)
            assert (outcome(run.life)["status"], "planted" in outcome(run.life)["message"]) == ("failed", True)
        else:
            run.let_happen(data)
    run.go_on(data, 50)

    assert run.life.state is State.ENDED
    assert [run.effects[effect] for effect in (Effect.SPAWN, Effect.REPORT_END, Effect.CLOSE)] == [
        run.life.tries.attempt,
        1,
        1,
    ]
    status, reason = (outcome(run.life)[name] for name in ("status", "reason"))
    assert (status == "succeeded") == (run.life.exit == Exit(0) and run.life.cause is None)
    assert run.life.tries.attempt <= spec.retries + 1
    assert run.life.tries.attempt == spec.retries + 1 or run.cancelled or reason not in RETRIED
    # A stop between two tries finds no process, and so starts no `on_stop`.
    if reason not in ("worker_lost", "internal_error") and not (spec.retries and run.cancelled):
        was_stopped = status == "stopped" or reason == "fail_on"
        assert run.effects[Effect.SPAWN_ON_STOP] == bool(spec.on_stop and was_stopped)
    assert run.effects[Effect.SPAWN_ON_STOP] <= 1


@settings(max_examples=300)
@given(
    SPECS,
    st.lists(
        STOPS
        | EXITS.map(table.Exited)
        | st.sampled_from(TAKE_TIME).map(Completed)
        | st.sampled_from([SPAWNED, table.StopDenied(), table.Failed(Cause("internal_error", ""))]),
        max_size=30,
    ),
)
def test_even_events_that_make_no_sense_close_a_run_only_as_it_ends(spec, events):
    life, closes = Lifecycle(), 0
    for event in events:
        life, effects = table.advance(life, event, spec)
        closes += effects.count(Effect.CLOSE)
        assert closes == (life.state is State.ENDED)


@given(SPECS, st.none() | SIGNALS)
def test_a_stop_sequence_starts_as_asked_waits_between_signals_and_ends_with_sigkill(spec, first_signal):
    sequence, sent = StopSequence.of(spec, first_signal), []
    while sequence.signals:
        now = sequence.due_at
        signal, sequence = sequence.take(now, 3)
        sent.append(signal)
        assert signal == KILL or sequence.due_at == now + 3
    assert (sent.index(KILL), sequence.take(0, 3)[0]) == (len(sent) - 1, KILL)
    assert first_signal in (None, sent[0])
