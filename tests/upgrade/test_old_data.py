"""A home that the release wrote, read by the release and then by the working tree."""

import json

from tests.support.stack import program
from tests.upgrade.released_features import TASKS

RECORD = """echo '{"type": "result", "answer": 42}' >&$TERMBUS_RECORDS_FD"""


def write_history(stack):
    stack.configure("[groups]\npair = 2\n")
    (stack.root / "termbus.toml").write_text(TASKS)
    stack.up()
    stack.cli("run", "--id", "piped", "-e", "WORD=é", "-c", f"echo $WORD; echo err >&2; {RECORD}; exit 3", check=False)
    stack.cli("run", "--id", "long", "-g", "pair", "--", "seq", "300000")
    stack.cli("run", "--id", "missing", "--", "no-such-program", check=False)
    stack.cli("run", "--id", "skipped", "--after", "piped", "--", "true", check=False)
    stack.cli("task", "check", check=False)
    stack.cli("new", "--id", "terminal", "--name", "a shell")
    stack.cli("send", "terminal", r"seq 100; printf '\033[31m%s\033[0m\n' $((6 * 7))é", "--enter")
    stack.cli("expect", "terminal", "42é")
    stack.cli("workspace", "process", "work", "--", "sh", "-c", "echo serving; exec cat")
    stack.cli("workspace", "start", "work")
    stack.down()


def read_history(stack):
    def as_json(*args):
        return json.loads(stack.cli(*args, "--json").stdout)

    runs = as_json("ls", "-a")
    history = {"runs": runs, "activity": as_json("activity", "-n", "100"), "token": stack.token}
    history["workspaces"] = as_json("workspace", "ls")
    for run in runs:
        logs = stack.cli("logs", run["id"])
        history[run["id"]] = {"stdout": logs.stdout, "stderr": logs.stderr}
    history["records"] = stack.cli("logs", "--records", "piped").stdout
    history["recordings"] = [stack.cli("recording", id).stdout for id in ("piped", "terminal")]
    history["screen"] = stack.cli("screen", "terminal", "--history", "200").stdout
    return history


def without_new_fields(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: without_new_fields(new[name], old[name]) for name in old if name in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def test_a_home_that_the_release_wrote_opens_whole(cold_stack, venv, working_tree):
    stack = cold_stack
    write_history(stack)
    before = read_history(stack.up())
    assert (len(before["runs"]), before["piped"]) == (8, {"stdout": "é\n", "stderr": "err\n"})
    assert all("42" in text for text in (before["records"], before["recordings"][1], before["screen"]))
    stack.down()

    venv.install(working_tree)
    assert without_new_fields(read_history(stack.up()), before) == before
    assert "problem" not in stack.cli("status").stdout
    assert stack.cli("screen", "a shell", "--history", "200").stdout == before["screen"]
    assert stack.cli("show", "seq 300000", check=False).returncode == 1, "nobody gave it that name"
    assert "older termbus" in stack.cli("rerun", "check", check=False).stderr
    again = stack.cli("rerun", "piped").stdout.strip()
    assert stack.cli("wait", again, check=False).returncode == 3
    assert stack.cli("logs", again).stdout == "é\n"
    stack.cli("expect", stack.cli("workspace", "start", "work").stdout.strip(), "serving")


def test_a_detached_run_goes_on_through_down_an_install_and_up(stack, venv, working_tree):
    stack.cli("run", "-b", "--id", "alone", "--detached", "--", *program("counts_until_told", "finish"))
    stack.down()
    venv.install(working_tree)
    stack.up()
    (stack.root / "finish").touch()
    assert stack.cli("wait", "alone", check=False).returncode == 7
    *numbers, _, count = stack.cli("logs", "alone").stdout.split()
    assert numbers == list(map(str, range(int(count))))
