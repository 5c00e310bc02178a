"""The broker's real catalog, queue and dispatcher, against a worker that is played by the test."""

import asyncio
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from msgspec import structs

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.groups import GroupOverride
from termbus_broker.handlers.runs import stop_queued
from termbus_broker.state import BrokerState
from termbus_broker.transport.worker_pool import WorkerInfo
from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.launch import ProcessState
from termbus_contracts.operations.catalog import ListActivity, ListRuns
from termbus_contracts.runs import TRANSITIONS, Run, RunSpec
from termbus_contracts.workers import Hello, Report, ReportAck, Start
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.problems import Problems

LIMITS = {"one": 1, "two": 2}
WORKER = "taskworker-1"


class RunStates(RuleBasedStateMachine):
    """It stands in for the broker's sockets, and so can drop, repeat and delay what goes over them."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.workers = {WORKER: WorkerInfo(WORKER, "taskworker", "0")}
        self.held, self.backups, self.sent, self.reports = {}, {}, [], []
        self.starts, self.statuses = Counter(), {}
        self.limits, self.paused = dict(LIMITS), set()
        self.dispatched = set()
        self.open()

    def open(self):
        self.db = Database(Path(self.folder.name, "catalog.db"), Problems())
        self.broker = asyncio.run(self.make_broker())
        worker = self.workers[WORKER]
        self.on_hello(worker, Hello(worker.kind, worker.instance, list(self.held)))

    async def make_broker(self):
        """Its stacks ask for the running loop, which nothing here uses afterwards."""
        return BrokerState(Config(groups=LIMITS), self.db, Problems(), self, self, BackgroundTasks())

    def teardown(self):
        self.db.close()
        self.folder.cleanup()

    def reachable(self, kind):
        return list(self.workers.values())

    def notify(self, name, notice):
        self.sent.append(notice)
        if isinstance(notice, Start) and notice.spec.id not in self.dispatched:
            self.check_its_turn(notice.spec.id)
            self.dispatched.add(notice.spec.id)
        return True

    acknowledge = notify

    def check_its_turn(self, id):
        oldest_first = self.runs()[::-1]
        runs = {run.id: run for run in oldest_first}
        if group := runs[id].group:
            live = [it for it in oldest_first if it.group == group and not it.ended]
            waiting = [it for it in live if it.id not in self.dispatched]
            ready = [it for it in waiting if all(runs[needed].status == "succeeded" for needed in it.after)]
            assert max(ready, key=lambda it: it.priority).id == id
            assert group not in self.paused
            assert len(live) - len(waiting) < self.limits[group]

    def ask_without_waiting(self, name, request, uid):
        assert self.held[uid].ended, "a run that nobody gave up on is being stopped"

    def publish(self, topic, body):
        if topic == "runs":
            run = wire.unpack(body, Run)
            before = self.statuses.get(run.id, "queued")
            skipped_running = before == "queued" and run.started_at and run.status in TRANSITIONS["running"]
            assert run.status == before or run.status in TRANSITIONS[before] or skipped_running
            self.statuses[run.id] = run.status

    def runs(self):
        return next(filter(None, self.broker.registry.table.search(ListRuns(limit=1000)))).runs

    def report(self, uid, **changes):
        self.held[uid] = structs.replace(self.held[uid], **changes)
        self.reports.append(Report(uid, int(self.held[uid].ended), WORKER, self.held[uid], self.backups[uid]))

    @rule(group=st.sampled_from([None, *LIMITS]), priority=st.integers(-1, 1), data=st.data())
    def submit(self, group, priority, data):
        after = data.draw(st.lists(st.sampled_from([run.id for run in self.runs()]), max_size=2)) if self.runs() else []
        self.broker.admission.announce(
            self.broker.admission.accept(RunSpec(argv=["a"], group=group, after=after, priority=priority), None)
        )
        self.broker.dispatcher.advance()

    @rule(group=st.sampled_from(list(LIMITS)), priorities=st.lists(st.integers(-1, 1), min_size=2, max_size=3))
    def submit_several_at_once(self, group, priorities):
        for priority in priorities:
            spec = RunSpec(argv=["a"], group=group, priority=priority)
            self.broker.admission.announce(self.broker.admission.accept(spec, None))
        self.broker.dispatcher.advance()

    @rule(group=st.sampled_from(list(LIMITS)), limit=st.none() | st.integers(1, 3), paused=st.booleans())
    def change_a_group(self, group, limit, paused):
        self.limits[group] = limit or LIMITS[group]
        (self.paused.add if paused else self.paused.discard)(group)
        self.broker.dispatcher.groups.save(group, GroupOverride(limit, paused))
        self.broker.dispatcher.advance()

    @rule()
    def deliver_to_the_worker(self):
        sent, self.sent = self.sent, []
        for notice in sent:
            if isinstance(notice, Start) and notice.uid not in self.held:
                self.starts[notice.spec.id] += 1
                self.held[notice.uid], self.backups[notice.uid] = ProcessState(), notice.backup
                self.report(notice.uid, status="running", started_at=1.0)
            elif isinstance(notice, ReportAck) and notice.serial:
                self.held.pop(notice.uid, None)

    @precondition(lambda self: any(not run.ended for run in self.held.values()))
    @rule(status=st.sampled_from(["succeeded", "failed"]), data=st.data())
    def end_a_run(self, status, data):
        uid = data.draw(st.sampled_from([uid for uid, run in self.held.items() if not run.ended]))
        self.report(uid, status=status, ended_at=2.0)

    @precondition(lambda self: self.reports)
    @rule(data=st.data())
    def deliver_any_reports(self, data):
        for report in data.draw(st.lists(st.sampled_from(self.reports[-4:]), min_size=1, max_size=3)):
            self.on_report(report)
        self.after_reports()

    @rule()
    def stop_the_latest_if_queued(self):
        stop_queued(self.broker, list(self.broker.registry.live.values())[-1:], "stop", "")

    @rule(worker_too=st.booleans())
    def crash(self, worker_too):
        self.sent = []
        if worker_too:
            self.workers[WORKER].instance += "+"
        self.db.close()
        self.open()

    @invariant()
    def promises_hold(self):
        runs = {run.id: run for run in self.runs()}
        assert {id: run.status for id, run in runs.items()} == self.statuses
        assert all(count == 1 for count in self.starts.values())
        busy = Counter(wire.unpack(self.backups[uid], Run).group for uid, it in self.held.items() if not it.ended)
        for group in LIMITS:
            sent = [it.id in self.dispatched for it in runs.values() if it.group == group and not it.ended]
            queue = self.broker.dispatcher.queue
            assert (queue.active_in(group), queue.waiting_in(group)) == (sent.count(True), sent.count(False))
            assert busy[group] <= queue.active_in(group)
        told = Counter((it.id, it.type) for it in self.broker.activity.page(ListActivity(limit=1000)).entries)
        for run in runs.values():
            ready = all(runs[id].status == "succeeded" for id in run.after)
            taken = sum(bool(it.worker) and not it.ended and it.group == run.group for it in runs.values())
            assert ready or not self.starts[run.id]
            no_room = run.group and (run.group in self.paused or taken >= self.limits[run.group])
            assert run.ended or run.worker or not ready or no_room, "it waits for nothing"
            assert run.ended or not any(runs[id].ended and runs[id].status != "succeeded" for id in run.after)
            assert told[run.id, "RunStarted"] == bool(run.started_at)
            assert told[run.id, "RunEnded"] + told[run.id, "RunNotStarted"] == run.ended


TestRunStates = RunStates.TestCase
TestRunStates.settings = settings(max_examples=60, stateful_step_count=40)
