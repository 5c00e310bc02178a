"""Waiting on the command line, in the library and over HTTP."""

import asyncio
import json
import urllib.request

import termbus
from tests.support.runs import refused
from tests.support.stack import TERMBUS
from tests.support.waiting import DEADLINE


def test_the_verbs_find_who_is_waiting(stack):
    shell, busy = stack.shell(name="api"), stack.start("sleep", "600", name="busy")
    assert stack.cli("ls", "--waiting").stdout == ""
    late = stack.cli("wait", "--any", "--until", "waiting", "--timeout", "0.1", "api", "busy", check=False)
    assert (late.returncode, late.stdout, "not waiting after 0.1 s" in late.stderr) == (124, "", True)

    stack.type(shell, f"{TERMBUS} notify Review my change\r")
    assert stack.cli("wait", "--any", "--until", "waiting", "busy", "api").stdout == f"{shell.id}\n"
    [listed] = json.loads(stack.cli("ls", "--waiting", "--json").stdout)
    assert (listed["id"], listed["attention"]["text"]) == (shell.id, "Review my change")

    failed = stack.start("sh", "-c", "exit 3")
    first = stack.cli("wait", "--any", "busy", failed.id, check=False)
    assert (first.returncode, first.stdout) == (3, f"{failed.id}\n")
    stack.type(shell, "\r")
    assert stack.cli("wait", "--until", "idle", "api", failed.id, check=False).returncode == 3
    outside = stack.cli("notify", check=False, env=stack.env | {"TERMBUS_RUN_ID": ""})
    assert (outside.returncode, "not inside a run" in outside.stderr) == (1, True)
    assert stack.get(busy).substate == "working"


def test_both_clients_and_http_wait_for_a_substate(stack):
    first, second = stack.start("sleep", "600"), stack.start("sleep", "600")
    ids = [first.id, second.id]

    async def wait_and_notify():
        async with termbus.AsyncClient(stack.home) as client:
            waiting = client.wait_any(ids, DEADLINE, until="waiting")
            return (await asyncio.gather(waiting, client.notify("Look", id=second.id)))[0]

    assert asyncio.run(wait_and_notify()).id == second.id
    with termbus.Client(stack.home) as client:
        assert [run.id for run in client.runs(substate="waiting")] == [second.id]
        with refused("TIMEOUT"):
            client.wait(first.id, 0, until="waiting")
        with refused("NOT_FOUND"):
            client.wait_any([first.id, "nothing"])
        with refused("INVALID"):
            client.wait(first.id, until="bored")
        client.notify(id=first.id)
        assert client.handle(first.id).wait(DEADLINE, until="waiting").substate == "waiting"
        assert client.mark_seen(first.id).attention.seen

    def http(path, body=None):
        headers = {"Authorization": f"Bearer {stack.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{stack.url.rstrip('/')}/api/{path}", body and body.encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=DEADLINE) as response:
            return json.load(response)

    assert http("wait_any", json.dumps({"ids": ids, "until": "waiting"}))["id"] == second.id
    assert http(f"runs/{second.id}/mark_seen", "{}")["attention"]["seen"]
    assert len(http("runs?substate=waiting")["runs"]) == 2
