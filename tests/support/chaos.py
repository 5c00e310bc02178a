"""Mixed load while services are killed, restarted and taken down at random, and an audit of what became of it.

Each run is judged by the faults that could have touched it, so a bad ending with no such cause fails the audit.
"""

import hashlib
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psutil

from termbus._bus.bus import Bus
from termbus._bus.home import Home
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import ListRuns, Stop, Wait
from termbus_contracts.operations.commands import Exec
from termbus_contracts.operations.output import Expect, ListRecords, Read
from termbus_contracts.operations.process import CloseStdin, Input, SendSignal
from termbus_contracts.operations.stacks import GetStack, StackDown, StackRestart, StackUp
from termbus_contracts.runs import Run, RunSpec
from tests.support.runs import activity
from tests.support.waiting import until

SERVICES = ("gateway", "broker", "ptyworker-1", "taskworker-1", "supervisor")
# The workers have the most to lose, so they are killed the most.
KILLS = (*SERVICES, "ptyworker-1", "taskworker-1")
KILLS_BETWEEN_RESTARTS = 24
TIMEOUT = 120
LINES = b"".join(b"%d\n" % number for number in range(1, 30001))
RECORDS = [{"type": "item", "n": number} for number in range(1, 501)]
# A daemon that keeps only the variable by which the test finds it.
DAEMON = "env -i STACK_MARK=$STACK_MARK /usr/bin/setsid -f /bin/sleep 600"
PRINTS = "for part in 0 1 2; do seq $((part * 10000 + 1)) $((part * 10000 + 10000)); sleep 0.03; done"
# By kind of run: its command, and other fields of its spec. A reader sleeps first, so that its input has to wait.
KINDS = {
    "piped": (PRINTS, {}),
    "pty": (PRINTS, {"pty": True}),
    "detached": (PRINTS, {"detached": True}),
    "queued": (PRINTS, {"group": "one"}),
    "records": ("""seq -f '{"type": "item", "n": %g}' 500 >&$TERMBUS_RECORDS_FD; """ + PRINTS, {}),
    "fed": ("sleep 0.2; cat", {"stdin": "pipe"}),
    "typed": (f"stty raw -echo; echo ready; sleep 0.2; head -c {len(LINES)}", {"pty": True}),
    "stopped": (f"{DAEMON}; sleep 600 & echo ready; sleep 600", {"grace": 0.2}),
    "stopped-pty": (f"{DAEMON}; sleep 600 & echo ready; sleep 600", {"grace": 0.2, "pty": True}),
}

ALONE = "exec 9>{}.lock; flock -n 9 || echo $$ >>doubled; echo $TERMBUS_RUN_ID >>starts; echo up; sleep 600"
STACK = f"""
processes.db = {{ shell = "{ALONE.format("db")}", ready = {{ output = "up" }} }}
processes.api = {{ shell = "{ALONE.format("api")}", needs = ["db"] }}
"""


@dataclass
class Fault:
    name: str
    """A service that was killed, or `restart`, or `down`."""
    began: float
    ended: float


@dataclass
class Result:
    kind: str
    sent_at: float
    run: Run
    digest: bytes
    records: list


def chaos(stack, kills, seed, runs_between_faults=6):
    """Gives the counts of what happened, having checked every promise."""
    rng, done, results, faults = random.Random(seed), threading.Event(), [], []
    with ThreadPoolExecutor(5) as pool:
        loads = [pool.submit(_Load(stack, random.Random(seed + n)).run, f"s{n}", done, results) for n in range(3)]
        loads.append(pool.submit(_ShellLoad(stack, None).run, done))
        loads.append(pool.submit(_StackLoad(stack, random.Random(seed)).run, done))
        try:
            for name in _faults(rng, kills):
                wanted = len(results) + rng.randint(1, runs_between_faults)
                until(lambda: len(results) >= wanted or any(load.done() for load in loads), timeout=TIMEOUT)  # noqa: B023
                if any(load.done() for load in loads):
                    break
                # Without this, each fault would come just as a run ends.
                time.sleep(rng.uniform(0, 0.05))
                began = time.time()
                _cause(stack, name)
                faults.append(Fault(name, began, time.time()))
        finally:
            done.set()
    for load in loads:
        load.result()
    return (
        Counter(fault.name for fault in faults)
        + loads[-2].result()
        + loads[-1].result()
        + _audit(stack, results, faults)
    )


def _faults(rng, kills):
    """Each service is killed once in every few kills. A `restart` and a `down` come among each batch of them."""
    victims = itertools.chain.from_iterable(rng.sample(KILLS, len(KILLS)) for _ in itertools.count())
    for first in range(0, kills, KILLS_BETWEEN_RESTARTS):
        batch = list(itertools.islice(victims, min(KILLS_BETWEEN_RESTARTS, kills - first)))
        for name in ("restart", "down"):
            batch.insert(rng.randrange(len(batch)), name)
        yield from batch


def _cause(stack, name):
    if name in SERVICES:
        stack.crash(name, replaced=False)
    else:
        stack.cli(name)
    if name in ("supervisor", "down"):
        stack.up()
    for service in SERVICES:
        stack.service(service)


class _Load:
    def __init__(self, stack, rng):
        self._stack, self._rng = stack, rng

    def run(self, prefix, done, results):
        with Bus(Home.find(self._stack.home), retry=TIMEOUT) as self._bus:
            for number in itertools.count():
                results.append(self._one_run(self._rng.choice(list(KINDS)), f"{prefix}-{number}"))
                if done.is_set():
                    return

    def _one_run(self, kind, id):
        (body, fields), sent_at = KINDS[kind], time.time()
        self._call(
            RunSpec(id=id, shell=f"echo {id} >>starts; {body}; exit 7", cwd=str(self._stack.root), **fields), key=id
        )
        try:
            self._drive(kind, id)
        except TermbusError:
            # It has ended too early. The audit decides whether a fault explains that.
            if not self._call(Wait(id, TIMEOUT)).ended:
                raise
        run = self._call(Wait(id, TIMEOUT))
        output = b""
        while run.started_at and (page := self._call(Read(id, len(output)))).chunks:
            assert not page.truncated, run
            output += b"".join(chunk.data for chunk in page.chunks)
        records = self._call(ListRecords(id, limit=1000)).records if run.record_count else []
        return Result(kind, sent_at, run, _digest(output.replace(b"\r", b"").removeprefix(b"ready\n")), records)

    def _drive(self, kind, id):
        if "ready" in KINDS[kind][0]:
            self._call(Expect(id, text="ready", since=0, timeout=TIMEOUT))
        if kind in ("fed", "typed"):
            for seq, start in enumerate(range(0, len(LINES), 20_000)):
                self._call(Input(id, LINES[start : start + 20_000], writer="w", seq=seq))
        if kind == "fed":
            self._call(CloseStdin(id))
        elif kind.startswith("stopped"):
            self._call(Stop(id))

    def _call(self, request, **options):
        """The bus retries through a crash by itself. This also waits for the `up` that follows a `down`."""

        def answer():
            try:
                return [self._bus.call(request, **options)]
            except TermbusError as error:
                if error.code != "UNAVAILABLE":
                    raise

        return until(answer, f"an answer to {request.op}", timeout=TIMEOUT)[0]


class _StackLoad(_Load):
    """Crashes and restarts the processes of a stack that persists. Each start notes whether another copy is alive."""

    def run(self, done):
        (folder := self._stack.root / "shop").mkdir()
        (folder / "termbus.toml").write_text(STACK)
        where, counts = {"cwd": str(folder)}, Counter()
        with Bus(Home.find(self._stack.home), retry=TIMEOUT) as self._bus:
            self._call(StackUp(**where, persist=True), key="up")
            while True:
                name, ready = self._rng.choice(("db", "api")), until(lambda: self._ready(where), timeout=TIMEOUT)
                if done.is_set():
                    break
                # After a `down`, the stack is not up until it has been brought back, and the run may have ended.
                with suppress(TermbusError):
                    # A restart also ends the back-off, which would otherwise leave the stack idle for most faults.
                    if counts[name] % 3:
                        self._call(SendSignal(ready[name], "SIGKILL"))
                    else:
                        self._call(StackRestart(**where, names=[name], wait=False), key=f"{name} {counts[name]}")
                    self._call(Wait(ready[name], 5))
                counts[name] += 1
            self._call(StackDown(**where))
        assert not (folder / "doubled").exists(), (folder / "doubled").read_text()
        starts = (folder / "starts").read_text().split()
        assert len(starts) == len(set(starts)), "a run of the stack started twice"
        return Counter({"starts in a stack": len(starts)})

    def _ready(self, where):
        processes = self._call(GetStack(**where)).processes
        return all(it.state == "ready" for it in processes) and {it.name: it.run for it in processes}


class _ShellLoad(_Load):
    """Runs one command after another in a shell. Only a `down` may end the shell, and then it opens another."""

    def run(self, done):
        answered, shell = [], None
        with Bus(Home.find(self._stack.home), retry=TIMEOUT) as self._bus:
            for number in itertools.count():
                if done.is_set():
                    break
                spec = RunSpec(kind="terminal", cwd=str(self._stack.root))
                shell = shell or self._call(spec, key=f"shell {number}")
                line = f"echo {number} >>commands; sleep 0.05; echo {number}; (exit {number % 100})"
                try:
                    result = self._call(Exec(shell.id, line), key=str(number))
                    outcome = result.output, result.command.exit_code
                except TermbusError as error:
                    outcome = error
                if outcome == (f"{number}\n", number % 100):
                    answered.append(str(number))
                    continue
                assert (ended := self._call(Wait(shell.id, 20))).reason == "shutdown", (outcome, ended)
                shell = None
            if shell:
                self._call(Stop(shell.id))
        ran = Counter((self._stack.root / "commands").read_text().split())
        assert (max(ran.values()), set(answered) - set(ran)) == (1, set())
        return Counter({"commands in a shell": len(answered)})


def _digest(output):
    return hashlib.sha256(output).digest()


def _audit(stack, results, faults):
    listed, cursor = {}, None
    while cursor or not listed:
        page = stack.call(ListRuns(limit=1000, cursor=cursor))
        listed, cursor = (
            listed | {run.id: run.status for run in page.runs if not run.stack and run.kind == "task"},
            page.cursor,
        )
    assert listed == {result.run.id: result.run.status for result in results}
    starts = Counter((stack.root / "starts").read_text().split())
    logged = Counter((entry.id, entry.type) for entry in activity(stack))
    counts = Counter(runs=len(results))
    for result in results:
        run = result.run
        assert starts[run.id] <= 1, f"{run.id} started twice"
        assert logged[run.id, "RunStarted"] == logged[run.id, "RunEnded"] == bool(run.started_at), run
        overlapping = [it for it in faults if it.began <= run.ended_at and result.sent_at <= it.ended]
        counts["overlapped a kill of their worker"] += any(fault.name == run.worker for fault in overlapping)
        counts[_judge(result, starts[run.id], overlapping, faults)] += 1
    until(lambda: not stack.processes(), "no process to be left")
    services = [psutil.Process(stack.service(name).pid) for name in SERVICES]
    until(lambda: {child for it in services for child in it.children()} <= set(stack.own_processes()), "no zombie")
    return counts


def _judge(result, starts, overlapping, faults):
    run, why = result.run, (result.run, overlapping)
    if run.status == "lost":
        assert _lost_its_reaper(run, overlapping, faults), why
        return "lost"
    assert not run.incomplete, why
    if run.reason == "shutdown":
        assert any(fault.name == "down" for fault in overlapping), why
        return "stopped by down"
    if result.kind.startswith("stopped"):
        assert (run.status, run.reason, starts) == ("stopped", "stop", 1), why
    else:
        assert (run.status, run.exit_code, starts, result.digest) == ("failed", 7, 1, _digest(LINES)), why
        assert result.records == (RECORDS if result.kind == "records" else []), why
    return "right"


def _lost_its_reaper(run, overlapping, faults):
    """Whether the run's worker went while it ran, and the supervisor that had started that worker went as well."""
    replacements = [fault for fault in faults if fault.name in (run.worker, "restart", "down")]
    for earlier, fault in zip([Fault("up", 0, 0), *replacements], replacements, strict=False):
        supervisor_kills = (it for it in faults if it.name == "supervisor" and earlier.began < it.began <= run.ended_at)
        if fault in overlapping and any(supervisor_kills):
            return True
    return False
