"""A worker is killed at each step from one try to the next."""

from termbus_contracts.operations.catalog import Stop
from termbus_workercore.recovery.journal import Journal
from tests.support.crash_points import CrashPoints
from tests.support.waiting import until

CORE = "termbus_workercore"
CLEANING_UP = f"before {CORE}.live_run.LiveRun._clean_up"
NOT_CLOSED = f"before {CORE}.run_processes.RunProcesses.close_try"
IN_DELAY = f"before {CORE}.live_run.LiveRun._wait_for_next_try"
JOURNALLED = f"before {CORE}.launching.launch.Launch.command"
BEFORE_POPEN, AFTER_POPEN = "before subprocess.Popen.__init__", "after subprocess.Popen.__init__"
AT_THE_GATE = "before termbus_ptyworker.system.posix.open_gate"
WAITS_FOR = "until [ -e {} ]; do sleep 0.02; done"
# A try waits for the test to let it fail. The first has the text of `fail_on`, which must not count for the others.
LINE = """
echo >>starts; n=$(wc -l <starts); echo try$n
until [ -e go$n ]; do sleep 0.02; done
[ $n != 1 ] || { echo BAD >&2; sleep 600; }
exit $((n + 10))
"""


KINDS = {
    "pipes": ({}, [BEFORE_POPEN, AFTER_POPEN, CLEANING_UP]),
    "pty": ({"pty": True}, [NOT_CLOSED, JOURNALLED, AT_THE_GATE]),
    "detached": ({"detached": True}, [IN_DELAY, AFTER_POPEN]),
}


def test_each_try_starts_exactly_once(cold_stack):
    points = CrashPoints(cold_stack, [step for _, steps in KINDS.values() for step in steps])
    stack = cold_stack.up()
    for name, (fields, steps) in KINDS.items():
        (folder := stack.root / name).mkdir()
        run = stack.start(shell=LINE, cwd=str(folder), retries=len(steps), fail_on=["BAD"], **fields)
        crash_after_each_try(stack, points, run, steps, folder)


def crash_after_each_try(stack, points, run, steps, folder):
    for number, step in enumerate(steps, 1):
        until(lambda: b"try%d" % number in stack.output(run))  # noqa: B023
        points.arm(step)
        (folder / f"go{number}").touch()
        points.wait_for_crash()
    last = len(steps) + 1
    until(lambda: b"try%d" % last in stack.output(run))
    if not (run.pty or run.detached):
        stack.crash(run.worker)
    (folder / f"go{last}").touch()
    ended = stack.wait(run)
    assert (ended.reason, ended.exit_code, ended.attempt, ended.incomplete) == ("exit_code", last + 10, last, False)
    assert stack.output(run).split() == [b"try1", b"BAD", *(b"try%d" % number for number in range(2, last + 1))]
    assert ended.started_at == run.started_at
    until(lambda: not list(stack.home.glob("workers/*/live/*")), "its files to be deleted")


def test_a_delay_outlasts_every_service_but_not_a_reboot(cold_stack):
    points = CrashPoints(cold_stack, [IN_DELAY])
    stack = cold_stack.up()
    runs = [
        stack.start(
            shell=f"[ -e {name}.ran ] && exec sleep 600; touch {name}.ran; {WAITS_FOR.format(name)}; false", **fields
        )
        for name, fields in (("a", {"retries": 1}), ("b", {"retries": 1, "pty": True}))
    ]
    stack.crash("supervisor", replaced=False)
    for name in "ab":
        points.arm(IN_DELAY)
        (stack.root / name).touch()
        points.wait_for_crash()
    (path,) = stack.home.glob("workers/ptyworker-1/live/*")
    Journal.load(path).write(startup="an earlier boot")
    stack.up()
    assert (stack.wait(runs[1]).status, stack.get(runs[1]).attempt) == ("lost", 1)
    until(lambda: (run := stack.get(runs[0])).attempt == 2 and run.pid)
    assert not stack.call(Stop(runs[0].id)).incomplete
