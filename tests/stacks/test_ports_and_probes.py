"""Held ports, and probes that outlast their worker."""

import socket

import psutil
import pytest

from termbus_contracts.operations.catalog import Stop
from tests.support.stack import alive, program
from tests.support.waiting import until


def test_a_process_is_not_started_while_another_program_holds_its_port(stack, project):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        project.define(f'[processes.web]\nshell = "echo >> ran; sleep 600"\nport = {port}\nrestart = "never"')
        assert project.up().not_ready == ["web"]
    run, here = project.run("web"), psutil.Process()
    assert (run.status, run.reason, run.pid) == ("failed", "port_in_use", None)
    assert run.message == f"port {port} is held by {here.name()} (pid {here.pid})"

    # On pipes, so that it is the other worker's run.
    other = stack.start(*program("answers_ok", "::1", port), name="old", pty=False)
    until(lambda: (pid := stack.get(other).pid) and psutil.Process(pid).net_connections())
    assert project.up().not_ready == ["web"]
    assert project.run("web").message.endswith(f"(pid {stack.get(other).pid}), of the termbus run old ({other.id})")
    assert not (project.folder / "ran").exists()
    stack.call(Stop(other.id))
    assert project.up().not_ready == []


@pytest.mark.crash
def test_probes_go_on_in_the_next_worker_and_leave_no_process(cold_stack, stack, project):
    project.define("""
        [processes.hangs]
        shell = "sleep 600"
        ready = { command = "trap '' TERM; echo $$ >> tries; exec sleep 600" }
        [processes.prints]
        shell = "printf half; until [ -e go ]; do sleep 0.05; done; echo way; sleep 600"
        ready = { output = "^halfway$" }
    """)
    project.up(wait=False)
    [first] = until(lambda: project.words("tries"))
    until(lambda: project["prints"].run and stack.output(project.run("prints")))
    stack.crash("ptyworker-1")
    (project.folder / "go").touch()
    project.reaches("prints", "ready", restarts=0)
    until(lambda: len(project.words("tries")) == 2 and not alive(int(first)), "the orphaned try to be replaced")
    stack.down()
    assert not alive(int(project.words("tries")[1]))
