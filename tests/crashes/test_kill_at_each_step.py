"""A worker is killed at each step at which a start, output or records are in its hands alone."""

import os
import subprocess

import pytest

from termbus_contracts.operations.output import ListRecords
from termbus_contracts.operations.process import CloseStdin
from termbus_runtime.fd_store import Starting, StoredDescriptors
from termbus_runtime.run_mark import mark_of_run, marking_children
from termbus_supervisor import interrupted_start
from tests.support.crash_points import CrashPoints
from tests.support.runs import python
from tests.support.waiting import until

CORE = "termbus_workercore"
RESOLVED = f"after {CORE}.launching.launch.child_environment"
JOURNAL_CREATED = f"before {CORE}.recovery.journal.Journal._append"
JOURNALLED = f"before {CORE}.launching.launch.Launch.command"
STORED = f"after {CORE}.recovery.fd_store_client.DescriptorStoreClient.store"
SPAWNED = f"before {CORE}.run_processes.RunProcesses._set_first"
PID_STORED = f"after {CORE}.run_processes.RunProcesses._set_first"
BEFORE_POPEN, AFTER_POPEN = "before subprocess.Popen.__init__", "after subprocess.Popen.__init__"
AT_THE_GATE = "before termbus_ptyworker.system.posix.open_gate"
BEFORE_LOG = f"before {CORE}.storage.output_log.OutputLog.append"
AFTER_LOG = f"after {CORE}.storage.output_log.OutputLog.append"
IN_THE_RELAY = f"before {CORE}.system.linux.output_spool._Region.splice_from"
RECORDS_READ = f"before {CORE}.storage.record_store.RecordStore.extend"
RECORDS_STORED = f"after {CORE}.storage.record_store.RecordStore.extend"
PIPES, PTY, DETACHED = {}, {"pty": True}, {"detached": True}


@pytest.mark.parametrize(
    ("fields", "steps"),
    [
        (PIPES, [RESOLVED, JOURNAL_CREATED, JOURNALLED, STORED]),
        (PIPES, [BEFORE_POPEN, AFTER_POPEN, PID_STORED]),
        (PTY, [JOURNALLED, STORED, AT_THE_GATE, SPAWNED]),
        (DETACHED, [STORED, AFTER_POPEN, SPAWNED]),
    ],
    ids=["pipes-early", "pipes-late", "pty", "detached"],
)
def test_a_run_starts_exactly_once_and_keeps_its_output_and_code(cold_stack, fields, steps):
    points = CrashPoints(cold_stack, steps)
    stack = cold_stack.up()
    for number, step in enumerate(steps):
        points.arm(step)
        run = stack.wait(stack.start(shell=f"echo {number} >>starts; echo out; exit 7", **fields))
        points.wait_for_crash()
        assert (run.status, run.exit_code, run.incomplete, stack.output(run).strip()) == ("failed", 7, False, b"out"), (
            step
        )
    assert (stack.root / "starts").read_text().split() == [str(number) for number in range(len(steps))]


def test_what_is_left_of_another_runs_input_casts_no_doubt_on_a_start(cold_stack):
    points = CrashPoints(cold_stack, [RESOLVED])
    stack = cold_stack.up()
    fed = stack.start(shell="cat; echo closed; sleep 600", stdin="pipe")
    stack.type(fed, "line\n")
    stack.call(CloseStdin(fed.id))
    stack.expect(fed, "closed")
    points.arm(RESOLVED)
    assert stack.wait(stack.start("true")).status == "succeeded"
    points.wait_for_crash()
    assert stack.get(fed).status == "running"


def test_a_process_that_is_still_running_is_found_and_not_taken_for_a_daemon_that_it_started(cold_stack):
    points = CrashPoints(cold_stack, [AFTER_POPEN])
    stack = cold_stack.up()
    points.arm(AFTER_POPEN)
    run = stack.start(shell="setsid -f sh -c 'exit 3'; echo $$; read line; exit 7", stdin="pipe")
    points.wait_for_crash()
    pid = int(until(lambda: stack.get(run).pid and stack.output(run)))
    stack.type(run, "\n")
    assert (stack.wait(run).exit_code, stack.get(run).pid) == (7, pid)


def test_a_worker_that_dies_with_the_mark_on_is_not_taken_for_the_run(tmp_path):
    """The supervisor gets a worker's children a moment before the worker's last thread is gone."""
    with marking_children(uid := str(tmp_path)):
        worker, child = subprocess.Popen(["true"]), subprocess.Popen(["true"])
    with worker, child:
        entry = StoredDescriptors(uid, starting=Starting(mark_of_run(uid), worker.pid, os.getpid()))
        interrupted_start.before_reaping(entry, child.pid)
    assert entry.pid == child.pid


def test_a_process_that_cannot_be_found_is_lost_and_never_started_again(cold_stack):
    points = CrashPoints(cold_stack, [AFTER_POPEN])
    stack = cold_stack.up()
    points.arm(AFTER_POPEN)
    run = stack.wait(stack.start("bash", "-c", "ulimit -x unlimited; echo once >>starts"))
    assert (run.status, run.reason, (stack.root / "starts").read_text()) == ("lost", "worker_lost", "once\n")


@pytest.mark.parametrize(
    ("fields", "steps"),
    [
        (PIPES, [BEFORE_LOG, AFTER_LOG]),
        (PTY, [IN_THE_RELAY, BEFORE_LOG, AFTER_LOG]),
        (DETACHED, [BEFORE_LOG, AFTER_LOG]),
    ],
    ids=["pipes", "pty", "detached"],
)
def test_no_byte_of_output_is_lost_or_doubled(cold_stack, fields, steps):
    points = CrashPoints(cold_stack, steps)
    stack = cold_stack.up()
    for step in steps:
        points.arm(step)
        run = stack.wait(stack.start("seq", "50000", **fields))
        points.wait_for_crash()
        assert stack.output(run).split() == [b"%d" % number for number in range(1, 50001)], step
        assert (run.status, run.incomplete) == ("succeeded", False), step


WRITES_RECORDS = """
import os
target = 1 if os.environ["WHERE"] == "output" else int(os.environ["TERMBUS_RECORDS_FD"])
os.write(target, b'{"type": "result", "first": true}\\n{"type": "item", "n"')
open("go").read()
os.write(target, b': 0}\\n' + b"".join(b'{"type": "item", "n": %d}\\n' % n for n in range(1, 300)))
"""


@pytest.mark.parametrize(("fields", "where"), [(PIPES, "descriptor"), (PTY, "output"), (DETACHED, "descriptor")])
def test_no_record_is_lost_or_doubled_even_one_that_was_half_read(cold_stack, fields, where):
    steps = [RECORDS_READ, RECORDS_STORED]
    points = CrashPoints(cold_stack, steps)
    stack = cold_stack.up()
    os.mkfifo(stack.root / "go")
    for step in steps:
        run = stack.start(
            *python(WRITES_RECORDS), env={"WHERE": where}, records_from_output=where == "output", **fields
        )
        until(lambda: stack.get(run).record_count)  # noqa: B023
        points.arm(step)
        (stack.root / "go").write_text("")
        ended = stack.wait(run)
        points.wait_for_crash()
        result, *items = stack.call(ListRecords(run.id, limit=1000)).records
        assert ([item["n"] for item in items], ended.result, ended.record_count) == (list(range(300)), result, 301), (
            step
        )
        assert (ended.incomplete, ended.warnings) == (False, []), step


def test_fail_on_sees_text_that_was_logged_and_not_yet_searched(cold_stack):
    points = CrashPoints(cold_stack, [AFTER_LOG])
    stack = cold_stack.up()
    points.arm(AFTER_LOG)
    assert stack.wait(stack.start(shell="echo FATAL >&2; sleep 600", fail_on=["FATAL"])).reason == "fail_on"
    points.wait_for_crash()
