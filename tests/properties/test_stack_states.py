"""A stack's rules, driven by requests, exits and time in random order."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from msgspec.structs import replace

from termbus_broker.catalog.stacks import Life
from termbus_broker.scheduling.stacks import transitions
from termbus_broker.scheduling.stacks.stack import Stack
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.stack_plans import Probe, ProcessPlan


def plan(name, **fields):
    return ProcessPlan(name=name, spec=RunSpec(argv=["true"]), digest="", **fields)


def run_of(status="running", **fields):
    return Run(id="", name="", kind="task", pty=True, argv=[], created_at=0, status=status, **fields)


PLANS = [
    plan("db", ready=Probe(port=1)),
    plan("migrate", kind="task", needs=["db"], restart="never"),
    plan("api", needs=["db", "task:migrate"], watch=["*"], max_restarts=2),
    plan("web", needs=["api"], restart="always"),
]
keys = st.sampled_from([it.key for it in PLANS])


class Model(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.now, self.live, self.disarmed = Stack("/"), 1000.0, {}, set()
        self.stack.change_plans(PLANS)

    @rule(key=keys, again=st.booleans())
    def start(self, key, again):
        (self.stack.restart if again else self.stack.start)([key], "key")
        self.disarmed -= set(self.stack.with_needs([key]))

    @rule(key=keys)
    def down(self, key):
        self.stack.stop(stopped := self.stack.with_dependants([key]))
        self.disarmed |= set(stopped)

    @rule(key=keys, digest=st.sampled_from("ab"))
    def edit(self, key, digest):
        self.stack.change_plans([replace(it, digest=digest) if it.key == key else it for it in PLANS])

    @rule()
    def change_a_file(self):
        self.stack.on_files_changed("api", ["app.py"], self.now)

    @rule(key=keys, status=st.sampled_from(["succeeded", "failed", "lost"]))
    def exit(self, key, status):
        if run := self.live.pop(key, None):
            self._see(key, replace(run, status=status, ended_at=self.now))

    @rule(ready=st.booleans())
    def probe(self, ready):
        life = self.stack.lives["db"]
        answered = transitions.on_ready(life, self.now) if ready else transitions.on_not_ready(life, PLANS[0], "no")
        self.stack.lives["db"] = answered

    @rule(seconds=st.sampled_from([0.05, 1, 60]))
    def wait(self, seconds):
        self.now += seconds

    @invariant()
    def one_copy_starts_after_its_needs_and_never_after_a_stop(self):
        stack = self.stack
        for key, planned in stack.plans.items():
            stack.lives[key] = transitions.on_time(stack.lives[key], planned, self.now)
            if stack.may_start(key):
                assert (key in self.live, key in self.disarmed) == (False, False)
                assert all(stack.lives[needed].was_ready for needed in planned.needs)
                stack.lives[key] = transitions.on_submitted(stack.lives[key], planned, "id", "uid", self.now)
                self.live[key] = run_of(started_at=self.now)
                self._see(key, self.live[key])
        assert set(self.live) == {key for key, life in stack.lives.items() if life.state in transitions.LIVE_STATES}

    def teardown(self):
        self.stack.take_down()
        while self.live:
            key = next(key for key in self.live if self.stack.may_stop(key))
            assert not set(self.stack.with_dependants([key])[1:]) & set(self.live)
            self._see(key, replace(self.live.pop(key), status="stopped", reason="stop"))
        assert {it.state for it in self.stack.status().processes} == {"stopped"}

    def _see(self, key, run):
        self.stack.lives[key] = transitions.on_run(self.stack.lives[key], self.stack.plans[key], run, self.now)


TestStack = Model.TestCase
TestStack.settings = settings(max_examples=150, stateful_step_count=40)


def test_the_delay_doubles_up_to_its_limit_and_starts_over_after_a_good_life():
    life, delays = Life(), []
    for lived in [0] * 11 + [10, 0]:
        life = transitions.on_submitted(life, plan("api"), "id", "uid", 1)
        life = transitions.on_run(life, plan("api"), run_of("failed", started_at=1, ended_at=1 + lived), 1 + lived)
        delays.append(round(life.due_at - 1 - lived, 1))
    assert delays == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30, 0.1, 0.2]


def test_a_nightly_time_comes_once_on_the_nights_that_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")
    for evening, expected in (((2027, 3, 27), ["28 03:00", "29 02:30"]), ((2027, 10, 30), ["31 02:30", "01 02:30"])):
        now, times = datetime(*evening, 12, tzinfo=zone).timestamp(), []
        for _ in range(2):
            now = transitions.next_time("30 2 * * *", now, zone)
            times.append(datetime.fromtimestamp(now, zone).strftime("%d %H:%M"))
        assert times == expected


def test_the_times_that_a_sleeping_machine_missed_count_once():
    hourly = plan("backup", schedule="0 * * * *")
    life = transitions.on_time(transitions.start(Life(), hourly, None), hourly, 1e9)
    life = transitions.on_time(life, hourly, woken := 1e9 + 86400)
    assert life.state == "blocked"
    life = transitions.on_submitted(life, hourly, "id", "uid", woken)
    life = transitions.on_run(life, hourly, run_of("succeeded"), woken)
    assert woken < transitions.on_time(life, hourly, woken).due_at <= woken + 3600


def watched(probe, *, saves=(), writes_at=(), later_by=0):
    """Ten minutes of a process whose code a person `saves`, and that writes a log at these ages. Gives its starts.

    After every other start, it writes `later_by` this much.
    """
    api, starts = plan("api", watch=["*"], ready=probe), []
    life = transitions.start(Life(), api, None)
    for now in (tenth / 10 for tenth in range(1, 6000)):
        writes = starts and round(now - starts[-1] - len(starts) % 2 * later_by, 1) in writes_at
        if paths := ["code"] * (now in saves) + ["log"] * bool(writes):
            life = transitions.on_files_changed(life, paths, now)
        life = transitions.on_time(life, api, now)
        if life.state == "stopping":
            life = transitions.on_run(life, api, None, now)
        if life.state == "blocked":
            life = transitions.on_submitted(life, api, "id", "uid", now)
            life = transitions.on_run(life, api, run_of(started_at=now), now)
            starts.append(now)
    return starts, life.message


@pytest.mark.parametrize("probe", [None, Probe(port=1)], ids=["ready", "never ready"])
def test_the_last_save_always_runs_however_regularly_a_person_saves(probe):
    for gap in (0.5, 1, 2, 2.5, 3, 3.5, 4, 6, 6.5, 9, 20):
        for count in (6, 7, 8, 9, 20):
            saves = {5 + gap * number for number in range(count)}
            assert 0 <= watched(probe, saves=saves)[0][-1] - max(saves) <= 6, (gap, count)


@pytest.mark.parametrize(("probe", "age"), [(None, 0.3), (None, 2.5), (Probe(port=1), 10)])
def test_a_process_that_writes_what_it_watches_comes_to_rest_and_says_so(probe, age):
    starts, message = watched(probe, writes_at={age})
    assert (len(starts), message) == (8, "it seems to write log itself: leave that out of `watch`")


def test_a_process_that_never_stops_writing_what_it_watches_is_left_running():
    starts, message = watched(None, writes_at={half / 2 for half in range(1, 1200)})
    assert (len(starts), "log changes after each start" in message) == (6, True)


def test_a_process_comes_to_rest_also_if_it_writes_at_a_different_time_after_each_start():
    starts, message = watched(None, writes_at={0.3}, later_by=2)
    assert (len(starts), "it seems to write log itself" in message) == (21, True)


def test_a_log_that_is_never_left_alone_does_not_put_off_the_restart_for_a_save():
    saves = {30 + 6 * number for number in range(7)}
    starts, _ = watched(None, saves=saves, writes_at={half / 2 for half in range(1, 1200)}, later_by=2)
    assert 0 <= starts[-1] - max(saves) <= 6
