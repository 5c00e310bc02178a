"""The receivers of `[notify]`: a command, and a URL on loopback."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from termbus._bus.home import Home
from termbus_contracts.operations.catalog import GetStatus, Rename, Wait
from termbus_contracts.operations.process import Notify
from termbus_contracts.operations.stacks import GetStack, StackUp
from termbus_runtime.config import load_config
from tests.support.runs import refused
from tests.support.waiting import DEADLINE, until
from tests.waiting.substates import reach

ASKS = ["bash", "-c", "read -p 'Name: ' a; sleep 600"]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.put((body, self.path, self.headers["Authorization"]))
        if "slow" in body:
            self.server.closing.wait()
        else:
            self.send_response(302 if "moved" in body else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.closing = queue.Queue(), threading.Event()
        server.next = lambda: server.requests.get(timeout=DEADLINE)[0]
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def configure(stack, receiver, more):
    stack.env["no_proxy"] = "127.0.0.1"
    stack.configure(f'[notify]\nurl = "http://me:p%40ss@127.0.0.1:{receiver.server_port}/topic"\n{more}')
    return stack.up()


@pytest.mark.crash
def test_each_event_is_told_once_as_text_and_not_while_someone_types(cold_stack, receiver, tmp_path):
    told = tmp_path / "told"
    command = ["sh", "-c", f'printf "%s|%s\\n" $# "$1" >>{told}', "sh"]
    stack = configure(cold_stack, receiver, f"command = {json.dumps(command)}\nafter_typing = 3")
    name = "-$(touch x) `touch x` 'é\r\nX-Header: 1"
    asking = stack.start(*ASKS, pty=True, name=name)
    first = "Waiting: -$(touch x) `touch x` 'é X-Header: 1: Name:"
    assert receiver.requests.get(timeout=DEADLINE) == (first, "/topic", "Basic bWU6cEBzcw==")
    stack.call(Rename(asking.id, "renamed"))

    answered, left, exits = (stack.shell(name=name) for name in ("answered", "left", "exits"))
    stack.type(exits, "exit 1\r")
    for run in (answered, left):
        stack.type(run, "read -p Sure: a\r")
    reach(stack, answered, "waiting")
    stack.type(answered, "y\r")
    stack.wait(stack.start("true"))
    assert receiver.next() == "Waiting: left: Sure:"

    stack.crash("broker")
    stack.crash("ptyworker-1")
    stack.wait(stack.start("no-such-program", name="missing"))
    assert receiver.next().startswith("Failed: missing: ")
    with refused("TIMEOUT"):
        stack.call(Wait(asking.id, 1.5))
    stack.call(Notify(asking.id, "Again"))
    assert receiver.next() == "Waiting: renamed: Again"
    lines = until(lambda: len(lines := told.read_text().splitlines()) == 4 and lines)
    assert (lines[0], receiver.requests.empty()) == (f"1|{first}", True)
    assert not list(tmp_path.rglob("x"))


def test_a_slow_or_failing_receiver_shows_in_status_and_a_crash_loop_is_told_once(cold_stack, receiver):
    command = ["sh", "-c", "case $1 in *slow*) sleep 600;; *moved*) echo no display >&2; exit 1;; esac", "sh"]
    more = f'command = {json.dumps(command)}\ntimeout = 2\nper_minute = 6\non = ["failed", "succeeded"]'
    stack = configure(cold_stack, receiver, more)

    def problems():
        return sorted(stack.call(GetStatus()).problems)

    stack.start("false", name="slow")
    assert "slow" in receiver.next()
    stack.start("true", name="quick")
    assert receiver.next() == "Succeeded: quick"
    assert until(problems) == [
        "[notify]: sh took more than 2 s (notify.timeout), and was stopped",
        "[notify]: the POST to 127.0.0.1 failed: no answer within 2 s (notify.timeout)",
    ]
    stack.start("false", name="moved")
    assert "moved" in receiver.next()
    until(lambda: "[notify]: the POST to 127.0.0.1 failed: it answered 302" in problems())
    assert "sh failed: it exited 1, and its last line was 'no display'" in stack.cli("status").stdout

    (stack.root / "termbus.toml").write_text('[processes.loop]\nargv = ["false"]\nmax_restarts = 3')
    stack.call(StackUp(cwd=str(stack.root), wait=False))
    until(lambda: stack.call(GetStack(cwd=str(stack.root))).processes[0].state == "failed")
    assert receiver.next().startswith("Failed: loop")
    until(lambda: not problems())
    for number in range(4):
        stack.wait(stack.start("true", name=f"n{number}"))
    assert {receiver.next(), receiver.next()} == {"Succeeded: n0", "Succeeded: n1"}
    stack.down()
    assert receiver.requests.empty()


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('[notify]\nurl = "ftp://127.0.0.1"', "notify.url"),
        ('[notify]\nurl = "http://127.0.0.1:port/"', "`notify.url` is not a URL"),
        ('[notify]\nurl = "http://127.0.0.1/my topic"', "`notify.url` is not a URL"),
        ("[notify]\ncommand = []", "notify.command"),
        ('[profiles.a]\nprogram = "a"\nidle = {screen = "("}', "`profiles.a.idle.screen` is not a regular expression"),
        ('[profiles.a]\nprogram = "a"\nidle = {}', "`profiles.a.idle` needs"),
    ],
)
def test_a_bad_receiver_or_rule_is_refused_by_its_key(tmp_path, toml, words):
    (tmp_path / "config.toml").write_text(toml)
    with refused("INVALID", words):
        load_config(Home.find(tmp_path))
