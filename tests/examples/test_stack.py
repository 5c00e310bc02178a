import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

import termbus
from tests.support.stack import TERMBUS, alive
from tests.support.waiting import DEADLINE, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "stack"


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


def visit(port):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", timeout=DEADLINE) as reply:
        return reply.read().decode().strip()


@pytest.mark.crash
def test_the_example_stack_survives_crashes_and_edits_beside_a_second_worktree(cold_stack, tmp_path):
    stack, first, second = cold_stack.up(), cold_stack.root, tmp_path / "second"
    shutil.copytree(EXAMPLE, first, dirs_exist_ok=True)
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"], ["worktree", "add", second]):
        git(first, *args)

    def up(folder):
        processes = json.loads(stack.cli("stack", "up", "-b", "--json", cwd=folder).stdout)["processes"]
        return {it["name"]: it["port"] for it in processes}

    with termbus.Client(stack.home) as client:

        def restarts():
            return {it.name: it.restarts for it in client.stack_status(cwd=first).processes if it.state == "ready"}

        def crash(name):
            os.kill(client.find(name, cwd=first).pid, signal.SIGKILL)

        ports = up(first)
        assert visit(ports["web"]) == "Welcome to the termbus example. This is visit 1."

        crash("redis")
        until(lambda: restarts() == {"redis": 1, "api": 0, "web": 0})
        assert visit(ports["web"]) == "Welcome to the termbus example. This is visit 2."

        (first / "api.py").write_text((first / "api.py").read_text().replace('"Welcome"', '"Hello"'))
        until(lambda: restarts() == {"redis": 1, "api": 1, "web": 0})
        assert visit(ports["web"]) == "Hello to the termbus example. This is visit 3."

        terminal = client.terminal([TERMBUS, "attach", "api"], cwd=first, env=stack.env)
        terminal.expect(f"listening on port {ports['api']}", timeout=DEADLINE)
        terminal.write("typed at the API")
        client.handle(client.find("api", cwd=first).id).expect("typed at the API", timeout=DEADLINE)
        terminal.write("\x1d")
        assert terminal.wait(DEADLINE).status == "succeeded"

        stack.crash("broker")
        assert visit(ports["web"]) == "Hello to the termbus example. This is visit 4."
        crash("web")
        until(lambda: restarts() == {"redis": 1, "api": 1, "web": 1})

        other_ports = up(second)
        assert visit(other_ports["web"]) == "Welcome to the termbus example. This is visit 1."
        assert visit(ports["web"]) == "Hello to the termbus example. This is visit 5."

        # Redis writes its title over its environment, so `stack.processes()` would not find it.
        roots = [psutil.Process(run.pid) for run in client.runs(status="running")]
        pids = [process.pid for root in roots for process in (root, *root.children(recursive=True))]
        assert len(roots) == 6

    for folder in (first, second):
        stack.cli("stack", "down", cwd=folder)
    assert list(filter(alive, pids)) == stack.processes() == []
    for port in (*ports.values(), *other_ports.values()):
        socket.create_server(("127.0.0.1", port)).close()
