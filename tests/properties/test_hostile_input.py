"""Random bytes and mutated messages at every socket and route give errors, never a crash or an INTERNAL."""

import copy
import json
import random
import re
import socket as sockets
from urllib.parse import quote, urlsplit

import msgpack
import pytest
import zmq

from termbus_contracts import untrusted
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations import OPERATIONS
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.output import GetSnapshot
from termbus_contracts.operations.process import Resize
from termbus_gateway.app import routes
from termbus_runtime.request_parsing import parse_request
from tests.support.runs import bare_socket
from tests.support.stack import program
from tests.support.web import page_socket, session

ODD = [
    *(None, True, -1, 0, 1, 2**53, 2**64 - 1, 0.001, float("nan"), float("inf")),
    *("", "x", "\0", "\n", "\udcff", "é" * 300, "x" * 5000, "../..", "~nobody-at-all", "1.1", "true"),
    *(b"\xff", [], [""], ["\udcff"], [None], {}, {"": ""}, {"\udcff": "\udcff"}, {"argv": ["\udcff"]}),
]
# `kill` and `shutdown` are left out, since a valid one would end the test's own processes.
SEEDS = {op: {} for op in OPERATIONS if op not in ("kill", "shutdown")} | {
    "run": {"argv": ["true"]},
    "wait": {"timeout": 0},
    "expect": {"text": "a", "timeout": 0},
    "rename": {"name": "a"},
    "signal": {"signal": "SIGCONT"},
    "resize": {"cols": 80, "rows": 24},
    "hold": {"viewer": "a"},
    "release": {"viewer": "a"},
    "grep": {"pattern": "a"},
    "usage": {"ids": ["live"]},
    "save_task": {"name": "a", "task": {"argv": ["true"]}},
    "run_task": {"name": "a"},
    "dry_run": {"spec": {"argv": ["true"]}},
    "workspace_add": {"root": "~"},
}
# A valid value in these would only make the test wait, or run something of the machine's.
LEFT_ALONE = {"timeout", "idle", "elevate", "backpressure"}


def mutations(op, chance, count):
    fields = OPERATIONS[op].__struct_fields__
    for _ in range(count):
        args = copy.deepcopy(SEEDS[op])
        if "id" in fields and op not in ("run", "workspace_add"):
            spaces = ["work", "spare"] if op != "workspace_remove" else ["spare"]
            runs = ["live", "ended"] if op not in ("stop", "remove", "rerun") else ["spare"]
            args["id"] = chance.choice(spaces if op.startswith(("workspace", "process")) else runs)
        for name in chance.choices(
            [name for name in fields if name not in LEFT_ALONE] or ["x"], k=chance.randint(1, 2)
        ):
            args[name] = chance.choice(ODD)
        yield args


def prepare(stack):
    stack.wait(stack.start("echo", "a", id="ended"))
    stack.wait(stack.start("true", id="spare"))
    return stack.start("cat", id="live", pty=True)


def assert_well(stack):
    assert stack.wait(stack.start("true")).status == "succeeded"
    assert not any(stack.service("supervisor").restarts.values())


def pack(message):
    return msgpack.packb(message, unicode_errors="surrogateescape")


def test_a_short_request_and_a_long_one_are_read_alike(monkeypatch):
    def read(frame):
        try:
            return repr(parse_request(frame, OPERATIONS))
        except TermbusError as error:
            return error.message

    chance = random.Random(1)
    envelopes = [{"v": 1, "op": op, "args": args} for op in SEEDS for args in mutations(op, chance, 60)]
    envelopes += [{"v": 1, "op": "status", name: odd} for name in ("v", "op", "args", "ref", "key", "x") for odd in ODD]
    as_short = [read(pack(envelope)) for envelope in envelopes]
    monkeypatch.setattr(untrusted, "SHORT_FRAME_BYTES", 0)
    assert [read(pack(envelope)) for envelope in envelopes] == as_short
    assert sum(text.startswith("ParsedRequest") for text in as_short) > 100


def test_each_start_gets_an_environment_of_its_own():
    def env_of(**args):
        return parse_request(pack({"v": 1, "op": "run", "args": args}), OPERATIONS).request.env

    env_of(env={"A": "1"}).clear()
    assert [env_of(env={"A": "1"}), env_of(env={"A": "2"}), env_of()] == [{"A": "1"}, {"A": "2"}, {}]
    with pytest.raises(TermbusError, match="env"):
        env_of(env={"A": "\0"})


def test_the_control_socket(stack):
    prepare(stack)
    chance, outcomes = random.Random(1), set()
    with bare_socket(stack.connection["control"], zmq.DEALER) as control:

        def ask(*frames):
            control.send_multipart(frames)
            reply = msgpack.unpackb(control.recv_multipart()[-1], unicode_errors="surrogateescape")
            outcomes.add(code := reply.get("error", {}).get("code"))
            assert code != "INTERNAL", frames

        for op in SEEDS:
            for args in mutations(op, chance, 600 if op == "run" else 80):
                ask(pack({"v": 1, "op": op, "args": args, "ref": chance.choice([1, "\udcff"])}))
        valid = pack({"v": 1, "op": "read", "args": {"id": "live", "offset": 1}, "key": "k"})
        for _ in range(1000):
            flipped = bytearray(valid)
            flipped[chance.randrange(len(valid))] = chance.randrange(256)
            ask(bytes(flipped))
            ask(*(chance.randbytes(chance.randrange(20)) for _ in range(chance.randint(1, 3))))
        for field in ("v", "op", "args", "ref", "key"):
            for value in (*ODD, [[[[[]]]]] * 9):
                ask(pack({"v": 1, "op": "run", "args": SEEDS["run"], field: value}))
        ask(b"\x91" * 100_000)
    assert outcomes >= {None, "INVALID", "NOT_FOUND", "CONFLICT"}
    assert_well(stack)


def test_the_other_sockets_of_the_bus(stack):
    chance, folder = random.Random(2), stack.home / "sockets"
    peers = {"publish": zmq.XPUB, "subscribe": zmq.XSUB, "worker_events": zmq.XPUB, "worker_control": zmq.DEALER}
    for name, kind in peers.items():
        with bare_socket(stack.connection["control"].removesuffix("control") + name, kind) as peer:
            peer.linger = 5000
            if kind == zmq.XPUB:
                peer.recv()
            for args in mutations("run", chance, 200):
                topic = chance.choice([b"request", b"\x00report", b"", b"\x00\x00report", b"\x01"])
                peer.send_multipart([topic, pack(args)])
                peer.send_multipart([topic, *(chance.randbytes(9) for _ in range(chance.randrange(3)))])
    for path in folder.glob("*"):
        for kind in (sockets.SOCK_STREAM, sockets.SOCK_SEQPACKET):
            with sockets.socket(sockets.AF_UNIX, kind) as raw:
                if raw.connect_ex(str(path)) == 0:
                    raw.send(chance.randbytes(500))
    assert_well(stack)


async def test_every_route_and_the_pages_socket(stack):
    live, chance = prepare(stack), random.Random(3)
    async with session(stack) as http:
        for route in routes(""):
            if route.path.endswith(("/token", "/events")) or route.method == "DELETE":
                continue
            for _ in range(300 if "{op}" in route.path else 25):
                op = chance.choice([op for op in SEEDS if op not in ("stop", "remove", "rerun", "wait", "expect")])
                args = next(mutations(op, chance, 1))
                args.pop("id", None)
                path = route.path.replace("{op}", op).replace("{action:start|stop|restart}", "start")
                path = re.sub(r"{[^}]*}", chance.choice(["live", "ended", "work", "%00", "%ff", "x" * 300]), path)
                query = "&".join(f"{name}={quote(str(value)[:99], errors='replace')}" for name, value in args.items())
                body = chance.choice([json.dumps(args, default=repr), chance.randbytes(30), "[" * 5000])
                async with http.request(route.method, f"{path[1:]}?{query * chance.randrange(2)}", data=body) as answer:
                    assert answer.status != 500, (path, args)
        async with page_socket(http, live) as page:
            seeds = [{"type": "watch", "view": 1, "offset": 0}, {"type": "ack", "view": 1, "count": 1}]
            seeds += [{"type": "resize", "cols": 9, "rows": 9}, {"type": "input", "data": b"a"}, {"type": "unwatch"}]
            for _ in range(500):
                message = {"topic": page.output_topic} | chance.choice(seeds)
                await page.socket.send_bytes(pack(message | {chance.choice(list(message)): chance.choice(ODD)}))
                await page.socket.send_bytes(chance.randbytes(9))
            await page.socket.send_str("text")
            await page.socket.send_bytes(pack({"type": "ping"}))
            await page.next("pong")
    for _ in range(50):
        with sockets.create_connection(("127.0.0.1", urlsplit(stack.url).port)) as raw:
            raw.sendall(
                chance.choice([b"", b"GET /", b"GET / HTTP/1.1\r\nHost: "]) + chance.randbytes(40) + b"\r\n\r\n"
            )
            raw.shutdown(sockets.SHUT_WR)
            assert b" 500 " not in raw.recv(100)
    assert_well(stack)


def test_random_output_with_resizes_in_its_midst_never_crashes_or_stalls_the_worker(stack):
    chance = random.Random(4)
    line = r"""stty raw -echo; while :; do "$@"; printf '\033[99999999999b\033[9999999;9999999H\033[999999999@'; done"""
    run = stack.start("sh", "-c", line, "sh", *program("random_bytes", 300_000), pty=True)
    for _ in range(40):
        stack.call(Resize(run.id, chance.choice([1, 2, 80, 300]), chance.choice([1, 2, 24, 100])))
        snapshot = stack.call(GetSnapshot(run.id))
    assert snapshot.offset > 0
    assert stack.call(Stop(run.id, "SIGKILL")).status == "stopped"
    assert_well(stack)
