import msgpack
import zmq

from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.operations.process import Resize
from tests.support.runs import activity, bare_socket, refused
from tests.support.waiting import until


def request(op, **args):
    return msgpack.packb({"v": 1, "op": op, "args": args})


def test_each_bad_request_gets_an_error_that_names_its_cause(stack):
    cases = [
        (b"", "INVALID", "msgpack"),
        (b"\xc1", "INVALID", "msgpack"),
        (msgpack.packb([1]), "INVALID", "Expected `object`"),
        (msgpack.packb({"op": "list"}), "INVALID", "`v`"),
        (msgpack.packb({"v": 2, "op": "list"}), "INVALID", "version"),
        (request("explode"), "INVALID", "'explode'"),
        (request("run", argv="ls"), "INVALID", "argv"),
        (request("run", argv=["ls"], colour=1), "INVALID", "colour"),
        (request("run", argv=["a\0b"]), "INVALID", "NUL"),
        (request("run", argv=["ls"], id="../x"), "INVALID", "letter or digit"),
        (request("run"), "INVALID", "needs a command"),
        (request("run", argv=["ls"], detached=True, pty=True), "INVALID", "detached"),
        (request("run", argv=["ls"], workspace="nowhere"), "NOT_FOUND", "nowhere"),
        (request("run", argv=["ls"], worker="ptyworker-1"), "INVALID", "taskworker"),
        (request("run", argv=["x"] * 70_000), "INVALID", "exceeds"),
        (request("run", argv=["x" * (5 << 20)]), "TOO_LARGE", "limits.request_bytes"),
        (request("run", kind="terminal", cols=1001), "TOO_LARGE", "limits.terminal_cells"),
        (request("list", cursor="x"), "INVALID", "cursor"),
    ]
    with bare_socket(stack.connection["control"], zmq.REQ) as socket:
        for frame, code, words in cases:
            socket.send(frame)
            error = msgpack.unpackb(socket.recv())["error"]
            assert (error["code"], words in error["message"]) == (code, True), error
        socket.send(msgpack.packb({"v": 1, "op": "list", "ref": 7}))
        assert msgpack.unpackb(socket.recv()) == {"ok": True, "result": {"runs": [], "cursor": None}, "ref": 7}
    assert not any(stack.service("supervisor").restarts.values())


def test_the_limits_on_runs_are_enforced(cold_stack):
    cold_stack.configure("[limits]\nlive_runs = 2\nqueued_runs = 1\nended_runs = 3\nactivity_entries = 4")
    stack = cold_stack.up()
    ended = [stack.wait(stack.start("true")).id for _ in range(5)]
    until(lambda: [run.id for run in stack.call(ListRuns()).runs] == ended[:1:-1])
    assert len(activity(stack)) == 4
    shell = stack.shell(group="g")
    stack.start("sleep", "600")
    with refused("BUSY", "limits.live_runs"):
        stack.start("true")
    assert stack.start("true", group="g").status == "queued"
    with refused("BUSY", "limits.queued_runs"):
        stack.start("true", group="g")
    with refused("TOO_LARGE", "limits.terminal_cells"):
        stack.call(Resize(shell.id, 80, 1001))
