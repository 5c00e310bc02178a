import os
import signal

import pytest

import termbus
from termbus._library import default_program
from tests.support.stack import TERMBUS, alive
from tests.support.waiting import DEADLINE, until


@pytest.fixture
def launcher(as_user, stack):
    """Makes a script the system's launcher."""

    def install(script):
        for name in ("xdg-open", "open"):
            (stack.root / name).write_text(f"#!/bin/sh\n{script}\n")
            (stack.root / name).chmod(0o755)

    os.environ["PATH"] = f"{stack.root}:{os.environ['PATH']}"
    return install


@pytest.fixture
def patient(monkeypatch):
    """`open` takes a launcher that is slow to exit for one that has worked."""
    monkeypatch.setattr(default_program, "_LAUNCHER_WAIT_SECONDS", DEADLINE)


@pytest.mark.usefixtures("patient")
def test_a_file_goes_by_its_full_path_and_an_address_as_it_is(client, stack, launcher):
    launcher('printf "%s\\n" "$@" >> opened')
    (stack.root / "-a $(b).txt").touch()
    client.open("-a $(b).txt")
    client.open("http://127.0.0.1/?a=1&b")
    assert (stack.root / "opened").read_text() == f"{stack.root}/-a $(b).txt\nhttp://127.0.0.1/?a=1&b\n"
    assert client.runs() == []


@pytest.mark.usefixtures("patient")
def test_a_missing_file_and_a_failing_launcher_are_told(blocking, launcher):
    launcher("exit 3")
    with pytest.raises(termbus.TermbusError, match="neither a file nor an address"):
        blocking.open("--help")
    with pytest.raises(termbus.TermbusError, match="code 3"):
        blocking.open(".")


def test_what_is_opened_outlives_the_run_that_opened_it(blocking, stack, launcher):
    launcher("echo $$ > pid.new; mv pid.new pid; exec sleep 100")
    with blocking.start([TERMBUS, "open", "."]):
        until((stack.root / "pid").exists)
    pid = int((stack.root / "pid").read_text())
    assert alive(pid)
    os.kill(pid, signal.SIGKILL)
