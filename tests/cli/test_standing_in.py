"""A command behaves under `termbus run` as it does without: the order of its output, and its terminal."""

import os
import signal

import pytest

from termbus import Client
from tests.support.waiting import until

ALTERNATING = "for i in $(seq 300); do echo out $i; echo err $i >&2; done"
IN_ORDER = "".join(f"out {i}\nerr {i}\n" for i in range(1, 301))


def streams(handle):
    found = {}
    for chunk in handle.output():
        found[chunk.stream] = found.get(chunk.stream, "") + chunk.data.decode()
    return found


def test_streams_that_go_to_one_place_keep_their_order_and_others_stay_apart(stack, sh):
    assert sh(f"termbus run -c '{ALTERNATING}' 2>&1").stdout == IN_ORDER
    assert sh(f"termbus run -c '{ALTERNATING}' >f 2>&1; cat f").stdout == IN_ORDER
    both = "-c 'echo out; echo err >&2'"
    assert sh(f"termbus run --id watched --fail-on out {both} 2>&1").returncode == 0
    assert sh(f"termbus run --id discarded {both} >/dev/null 2>&1").returncode == 0
    with Client(stack.home) as client:
        for id in ("watched", "discarded"):
            assert streams(client.handle(id)) == {"stdout": "out\n", "stderr": "err\n"}
        assert client.start(shell="echo BAD >&2; sleep 60", stderr="stdout", fail_on=["BAD"]).wait().reason == "fail_on"


@pytest.mark.crash
@pytest.mark.usefixtures("cold_stack")
def test_one_stream_for_both_outlasts_the_worker(stack):
    line = f"until [ -e go ]; do sleep 0.05; done; {ALTERNATING}"
    with Client(stack.home) as client:
        handles = [client.start(shell=line, cwd=stack.root, stderr="stdout", detached=it) for it in (False, True)]
        until(lambda: all(handle.refresh().pid for handle in handles))
        os.kill(stack.service("taskworker-1").pid, signal.SIGKILL)
        (stack.root / "go").touch()
        for handle in handles:
            assert streams(handle) == {"stdout": IN_ORDER}
            assert (handle.run.status, handle.run.warnings) == ("succeeded", [])
