"""A command behaves under `termbus run` as it does without: the order of its output, and its terminal."""

import os
import re
import signal
import subprocess
import termios

import psutil
import pytest

from termbus import Client
from termbus_contracts.operations.catalog import ListRuns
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


class Shell:
    """A real interactive bash on a PTY. Each command line ends with a prompt that has its exit code."""

    def __init__(self, outer):
        self.outer = outer
        self.press, self.shows, self.screen = outer.press, outer.shows, outer.screen
        self._tty = outer.ask("#{pane_tty}")
        self.start("PS1='[$?]> '")
        self.ends(0)

    def start(self, line):
        self.outer.enter("clear")
        until(lambda: self.screen().strip().count("\n") == 0 and self.screen().strip().endswith(">"), "a clear screen")
        self.outer.enter(line)

    def enter(self, line):
        self.outer.enter(line)

    def ends(self, code):
        """Wait for the prompt, and give the lines between it and the command line."""
        try:
            until(lambda: re.search(r"\n.*\[\d+\]>$", self.screen().rstrip()), "the prompt")
        finally:
            print(screen := self.screen().rstrip())
        assert screen.endswith(f"[{code}]>")
        return [line.rstrip() for line in screen.splitlines()[1:-1]]

    def last_process(self):
        return psutil.Process(int(self.outer.ask("#{pane_pid}"))).children(recursive=True)[-1]

    def has(self, flag):
        descriptor = os.open(self._tty, os.O_RDONLY | os.O_NOCTTY)
        try:
            return bool(termios.tcgetattr(descriptor)[3] & flag)
        finally:
            os.close(descriptor)


@pytest.fixture
def shell(outer):
    return Shell(outer)


def running(stack, id):
    """The run's command, once that has started."""
    return psutil.Process(until(lambda: next((run.pid for run in stack.call(ListRuns()).runs if run.id == id), None)))


@pytest.fixture
def public_key(stack):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "hunter22", "-f", stack.root / "key"], check=True
    )
    return (stack.root / "key.pub").read_bytes()


def test_a_passphrase_is_asked_without_echo_through_ctrl_z_and_ctrl_c(stack, shell, public_key):
    shell.start("termbus run --id it -- ssh-keygen -y -f key >out")
    shell.shows("Enter passphrase")
    command = running(stack, "it")
    shell.press("C-z")
    shell.ends(148)
    assert (command.name(), command.status()) == ("ssh-keygen", psutil.STATUS_STOPPED)
    shell.start("bg")
    until(lambda: command.status() != psutil.STATUS_STOPPED)
    shell.start("fg")
    until(lambda: shell.has(termios.ICANON) and not shell.has(termios.ECHO), "the prompt's modes")
    shell.enter("hunter22")
    assert "hunter22" not in "".join(shell.ends(0))
    assert (stack.root / "out").read_bytes() == public_key

    # bash may restore the modes by itself, but a script does not.
    script = "trap : INT; stty -g >before; termbus run ssh-keygen -y -f key; c=$?; stty -g | cmp before && exit $c"
    (stack.root / "script").write_text(script)
    for number in (signal.SIGINT, signal.SIGTERM):
        shell.start("sh script")
        shell.shows("Enter passphrase")
        if number == signal.SIGINT:
            shell.press("C-c")
        else:
            shell.last_process().terminate()
        shell.ends(128 + number)
