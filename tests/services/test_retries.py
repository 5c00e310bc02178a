import time

import pytest

from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.output import ListRecords
from termbus_contracts.operations.process import Resize, SendSignal
from tests.support.runs import refused, shows
from tests.support.stack import alive
from tests.support.waiting import until

KINDS = {"pipes": {}, "pty": {"pty": True}, "detached": {"detached": True}}


def counting(name, line):
    """A shell line in which `$n` is the number of the try."""
    return f"echo >>{name}; n=$(wc -l <{name}); {line}"


def tries(stack, name):
    return len((stack.root / name).read_text())


def test_tries_are_one_run_with_one_log_and_the_last_outcome(stack):
    record = """printf '{"type": "result", "n": %s}' $n >&$TERMBUS_RECORDS_FD"""
    line = f"echo try$n; [ $n = 3 ] || {record}; exit $((3 - n))"
    runs = [stack.start(shell=counting(kind, line), retries=5, group=kind, **it) for kind, it in KINDS.items()]
    behind = stack.start("cat", "pipes", group="pipes", priority=9)
    for run in runs:
        ended = stack.wait(run)
        assert (ended.status, ended.attempt, ended.retry_at, ended.result) == ("succeeded", 3, None, None)
        assert (ended.last_failure, ended.started_at) == ("exited with code 1", run.started_at)
        assert ended.ended_at - ended.started_at >= 0.1 + 0.2
        assert stack.output(run).split() == [b"try1", b"try2", b"try3"]
        assert [record["n"] for record in stack.call(ListRecords(run.id)).records] == [1, 2]
    assert stack.output(stack.wait(behind)) == b"\n" * 3
    until(lambda: not list(stack.home.glob("workers/*/live/*")), "their files to be deleted")


def test_which_endings_are_tried_again(stack):
    fails_once = counting("said", "[ $n = 2 ] || { echo BAD >&2; sleep 600; }")
    cases = [
        ({"shell": counting("code", "exit $((n + 4))")}, ("failed", "exit_code", 2, 6)),
        ({"shell": "kill -9 $$"}, ("failed", "signal", 2, None)),
        ({"shell": "exec sleep 600", "timeout": 0.2, "on_stop": "echo >>safe"}, ("stopped", "timeout", 2, None)),
        ({"shell": fails_once, "fail_on": ["BAD"]}, ("succeeded", None, 2, 0)),
        ({"shell": "echo BAD >&2", "fail_on": ["BAD"], "stop_signals": ["SIGCONT"]}, ("failed", "fail_on", 2, 0)),
        ({"argv": ["no-such-program"]}, ("failed", "not_found", 1, 127)),
    ]
    for run, wanted in [(stack.start(*it.pop("argv", ()), retries=1, **it), wanted) for it, wanted in cases]:
        ended = stack.wait(run)
        assert (ended.status, ended.reason, ended.attempt, ended.exit_code) == wanted
    assert tries(stack, "safe") == 2
    for fields in ({"stdin": "pipe"}, {"backpressure": True}, {"kind": "terminal"}):
        with refused("INVALID", "`retries`"):
            stack.start("true", retries=1, **fields)


def test_a_try_and_its_daemons_are_gone_before_the_next(stack):
    daemon = """setsid -f sh -c 'trap "" TERM; echo $$ >pid; exec sleep 600'; until [ -s pid ]; do :; done"""
    run = stack.start(shell=f"[ -s pid ] && exec sleep 600; {daemon}; false", retries=1, grace=0.3)
    until(lambda: stack.get(run).attempt == 2)
    assert not alive(int((stack.root / "pid").read_text()))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stop_or_ctrl_c_is_never_followed_by_another_try(stack, kind):
    def interrupt(run):
        stack.type(run, "\x03") if run.pty else stack.call(SendSignal(run.id, "SIGINT"))

    enders = {"stop": lambda run: stack.call(Stop(run.id)), "interrupt": interrupt}
    fields = {"retries": 99, "on_stop": "echo >>safe", **KINDS[kind]}
    failing = {name: stack.start(shell=counting(name, "false"), **fields) for name in enders}
    for end in enders.values():
        run = stack.start(shell="echo up; exec sleep 600", **fields)
        stack.expect(run, "up")
        end(run)
        assert stack.wait(run).attempt == 1
    for name, end in enders.items():
        # Only a delay that has over a second left is sure to be what the request meets.
        waiting = until(lambda: (it := stack.get(failing[name])).retry_at and it.retry_at > time.time() + 1.5 and it)  # noqa: B023
        assert (waiting.status, waiting.pid) == ("running", None)
        end(waiting)
        ended = stack.wait(waiting)
        assert (ended.status, ended.reason, ended.retry_at) == ("stopped", "stop", None)
        assert ended.attempt == waiting.attempt == tries(stack, name)
    assert tries(stack, "safe") == 1


def test_each_try_on_a_pty_has_the_screen_and_the_size_but_not_the_input_of_the_last(stack):
    line = counting("n", 'echo "ask$n"; read word; echo "got $word $(stty size)"; [ $word = right ]')
    run = stack.start(shell=line, pty=True, retries=1)
    shows(stack, run, "ask1")
    stack.call(Resize(run.id, 91, 17))
    stack.type(run, "wrong\runread\r")
    shows(stack, run, "ask2")
    stack.type(run, "right\r")
    assert stack.wait(run).status == "succeeded"
    assert "got wrong 17 91" in shows(stack, run, "got right 17 91")
