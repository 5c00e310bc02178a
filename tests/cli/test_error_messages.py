import subprocess

import pytest

from tests.support.stack import TERMBUS
from tests.support.waiting import DEADLINE


def test_a_bad_value_and_a_full_disk_are_told_in_words(stack, sh):
    stack.cli("run", "--name", "api", "echo", "hello")
    assert sh("termbus rename api ''").stderr == "termbus: rename: `name` must not be empty\n"
    codes = {"ls": 1, "show api --json": 1, "logs api": 1, "grep hello": 2, "run echo hello": 125, "--help": 1}
    for verb, code in codes.items():
        done = sh(f"env -u PYTHONUNBUFFERED termbus {verb} > /dev/full")
        what = "a file" if verb == "--help" else "the output"
        expected = f"termbus: {what} cannot be written, since the disk is full: free some space\n"
        assert (done.returncode, done.stderr) == (code, expected), verb


@pytest.mark.root
def test_up_on_a_full_disk_says_so_though_no_log_can(cold_stack):
    (home := cold_stack.root / "full").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k,mode=700", "termbus-test", home], check=True)
    try:
        (home / "ballast").write_bytes(bytes(64 << 10))
        argv = [TERMBUS, "up", "--background", "--no-browser", "--port", "0"]
        env = cold_stack.env | {"TERMBUS_HOME": str(home)}
        done = subprocess.run(argv, env=env, cwd=cold_stack.root, capture_output=True, text=True, timeout=DEADLINE)
        assert (done.returncode, "is full: free some space" in done.stderr) == (1, True), done.stderr
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
