"""A client that asks for too much is slowed or refused, and the others are served. `scripts/bench` has the times."""

import os

import msgpack
import psutil
import pytest
import zmq

from termbus_contracts.config import MIB
from termbus_contracts.operations.catalog import GetStatus, ListRuns, Stop
from termbus_contracts.operations.process import Input, Resize
from tests.support.runs import bare_socket, python, refused
from tests.support.waiting import until


def request(op, ref, **args):
    return msgpack.packb({"v": 1, "op": op, "args": args, "ref": ref})


def peak_memory(stack):
    with open(f"/proc/{stack.service('broker').pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


@pytest.fixture
def dealer(stack):
    """Like a client that is stopped, it takes nothing off its connection until it is read."""
    with bare_socket(stack.connection["control"], zmq.DEALER, rcvhwm=1, sndhwm=0) as socket:
        yield socket


@pytest.mark.parametrize(("megabytes", "code"), [(15, "TOO_LARGE"), (3, "INVALID")])
def test_a_request_of_nested_empty_maps_is_refused_without_being_unpacked(stack, dealer, megabytes, code):
    before, args = peak_memory(stack), {"argv": [[{}] * 50_000] * 20 * megabytes, "env": {"ref": "not this"}}
    for envelope in ({"v": 1, "op": "run", "args": args, "ref": 7}, {"ref": 7, "v": 1, "op": "run", "args": args}):
        dealer.send(msgpack.packb(envelope))
        reply = msgpack.unpackb(dealer.recv())
        assert (reply["error"]["code"], reply["ref"]) == (code, 7)
    assert peak_memory(stack) - before < 80 * MIB


def test_a_client_that_takes_no_replies_costs_little_memory_and_gets_them_all_later(stack, dealer):
    run = stack.wait(stack.start("head", "-c", str(2 * MIB), "/dev/zero"))
    before = peak_memory(stack)
    for ref in range(200):
        dealer.send(request("read", ref, id=run.id))
    for _ in range(20):
        assert len(stack.output(run)) == 2 * MIB
    assert peak_memory(stack) - before < 80 * MIB
    replies = (msgpack.unpackb(dealer.recv()) for _ in range(200))
    assert [(reply["ref"], reply["result"]["next"]) for reply in replies] == [(ref, 2 * MIB) for ref in range(200)]


def test_listings_that_come_all_at_once_are_made_a_few_at_a_time(stack, dealer):
    for _ in range(5):
        stack.start("true", *["x" * 100_000] * 10)
    before, broker = peak_memory(stack), psutil.Process(stack.service("broker").pid)
    broker.suspend()
    for ref in range(70):
        dealer.send(request("list", ref))
    broker.resume()
    for _ in range(20):
        stack.call(GetStatus())
    assert peak_memory(stack) - before < 120 * MIB
    assert [msgpack.unpackb(dealer.recv())["ref"] for _ in range(70)] == list(range(70))


def test_a_client_that_leaves_without_its_replies_still_has_its_requests_carried_out(stack):
    output, run = stack.wait(stack.start("head", "-c", str(2 * MIB), "/dev/zero")), stack.start("cat", stdin="pipe")
    with bare_socket(stack.connection["control"], zmq.DEALER, rcvhwm=1) as leaver:
        leaver.linger = -1
        for ref in range(40):
            leaver.send(request("read", ref, id=output.id))
        for ref in range(300):
            leaver.send(request("input", ref, id=run.id, data=b"%d " % ref))
    until(lambda: stack.output(run) == b"".join(b"%d " % ref for ref in range(300)))


def test_unanswered_requests_past_the_clients_limit_are_refused_and_a_keystroke_is_not(stack, dealer):
    deaf, shell = stack.start("sleep", "600", stdin="pipe"), stack.shell()
    # This fills limits.input_bytes. Otherwise the first few would be answered, each making room for a later one.
    for _ in range(4):
        stack.call(Input(deaf.id, bytes(2 * MIB)))
    for ref in range(30):
        dealer.send(request("input", ref, id=deaf.id, data=bytes(3 * MIB), timeout=600))
    dealer.send(request("input", "key", id=shell.id, data=b"x"))
    replies = {}
    while "key" not in replies:
        reply = msgpack.unpackb(dealer.recv())
        replies[reply["ref"]] = reply
    assert replies["key"]["ok"]
    assert (replies[29]["error"]["code"], "limits.client_bytes" in replies[29]["error"]["message"]) == ("BUSY", True)
    stack.call(Stop(deaf.id))


def test_a_client_past_its_limit_that_takes_no_refusals_either_is_reported(stack, dealer):
    run = stack.wait(stack.start("true", "x" * 100_000))
    for ref in range(200):
        dealer.send(request("get", ref, id=run.id))

    def reported():
        dealer.send(request("input", 0, id=run.id, data=bytes(3 * MIB)))
        return any("takes no replies" in problem for problem in stack.call(GetStatus()).problems)

    until(reported)
    assert psutil.Process(stack.service("broker").pid).memory_info().rss < 200 * MIB


def test_the_library_refuses_a_number_that_msgpack_cannot_carry(stack):
    with refused("INVALID", "64 bits"):
        stack.call(Resize("any", 10**30, 24))


@pytest.mark.parametrize("op", ["run", "expect"])
def test_input_does_not_wait_behind_a_burst_of_work_for_its_worker(stack, dealer, op):
    run = stack.start(*python(r"print('a\x1b]0;\a' * 10_000, 'end'); input()"), pty=True)
    stack.expect(run, "end")
    # Searching this PATH makes each start take longer than the worker reads its socket at a time.
    long_path = ":".join([*(f"/{number}" for number in range(10_000)), os.defpath])
    args = {
        "run": {"argv": ["cat"], "pty": True, "env": {"PATH": long_path}},
        "expect": {"id": run.id, "text": "end", "since": 0, "timeout": 0},
    }
    # While the worker is stopped, the requests line up in its socket. A `status` shows that they have been passed on.
    worker = psutil.Process(stack.service("ptyworker-1").pid)
    worker.suspend()
    for burst in ([request(op, 0, **args[op])] * 30, [request("input", "key", id=run.id, data=b"x")]):
        for frame in (*burst, request("status", "passed on")):
            dealer.send(frame)
        assert msgpack.unpackb(dealer.recv())["ref"] == "passed on"
    worker.resume()
    replies = [msgpack.unpackb(dealer.recv()) for _ in range(31)]
    assert [reply for reply in replies if not reply["ok"]] == []
    assert [reply["ref"] for reply in replies].index("key") < 15


def test_a_page_of_runs_with_huge_commands_is_cut_short_and_its_cursor_leads_on(stack):
    ids = [stack.start("true", *["x" * 100_000] * 10).id for _ in range(6)]
    first = stack.call(ListRuns())
    assert first.cursor
    assert [run.id for run in first.runs + stack.call(ListRuns(cursor=first.cursor)).runs] == ids[::-1]
