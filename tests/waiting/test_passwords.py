"""Real sudo and ssh, asking. No password is ever given."""

import os
import shutil
import socket
import subprocess

import pytest

from tests.support.runs import shows
from tests.support.waiting import DEADLINE
from tests.waiting.substates import reach


@pytest.mark.root
def test_sudo_asking_an_ordinary_user_is_waiting(stack):
    run = stack.shell()
    stack.type(run, "setpriv --reuid 65534 --regid 65534 --clear-groups sudo -p Secret: true\r")
    asking = reach(stack, run, "waiting")
    assert (asking.foreground, asking.attention.cause) == ("sudo", "password")
    shows(stack, run, "\nSecret:")
    stack.type(run, "\x03")
    assert reach(stack, run, "idle").attention.seen


def test_ssh_asking_about_a_host_and_then_for_a_password_is_waiting_twice(stack, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    sshd = shutil.which("sshd")
    assert sshd, "sshd is missing: scripts/test installs it"
    # As root it would need a system account of its own.
    as_user = ["unshare", "--user"] if os.geteuid() == 0 else []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        options = f"-F none -o UserKnownHostsFile={tmp_path}/hosts -o PreferredAuthentications=password"
        run = stack.shell()
        stack.type(run, f"ssh {options} -p {server.getsockname()[1]} no-such-user@127.0.0.1\r")
        with server.accept()[0] as connection:
            argv = [*as_user, sshd, "-i", "-q", "-f", os.devnull, "-h", tmp_path / "key"]
            serving = subprocess.Popen(argv, stdin=connection, stdout=connection)
    try:
        asking = reach(stack, run, "waiting")
        assert (asking.foreground, "continue connecting" in asking.attention.text) == ("ssh", True)
        stack.type(run, "yes\r")
        attention = reach(stack, run, "waiting").attention
        assert (attention.cause, attention.count, attention.seen) == ("password", 2, False)
        stack.type(run, "\x03")
        reach(stack, run, "idle")
    finally:
        serving.terminate()
        serving.wait()
