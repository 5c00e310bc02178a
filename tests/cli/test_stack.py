import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from termbus_contracts.operations.catalog import Find
from tests.support.stack import TERMBUS
from tests.support.waiting import DEADLINE, until

# It says goodbye at the first stop signal, and prints what is written to the file that is named after it.
SERVER = "trap 'echo bye; exit' INT; echo hello $PORT $WORD; : > {0}.in; tail -f {0}.in & wait".format
STUBBORN = "trap '' INT TERM; echo stubborn; exec sleep 600"


class Foreground:
    """A verb that goes on running, with its stdout and stderr in one file, which keeps their order."""

    def __init__(self, process, path):
        self.process, self._path = process, path

    @property
    def lines(self):
        return re.sub(r" \(run \w+\)", "", self._path.read_text()).splitlines()

    def prints(self, *lines, times=1):
        try:
            until(lambda: all(self.lines.count(line) >= times for line in lines), lines)
        except AssertionError as error:
            error.add_note(self._path.read_text())
            raise

    def ends(self, number=None):
        if number:
            self.process.send_signal(number)
        return self.process.wait(DEADLINE)


@contextmanager
def foreground(stack, *args, command=(TERMBUS,), **options):
    with (path := stack.home / f"{os.urandom(4).hex()}.out").open("w") as file:
        options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file} | options
        with subprocess.Popen([*command, "stack", *args], env=stack.env, cwd=stack.root, **options) as process:
            try:
                yield Foreground(process, path)
            finally:
                process.kill()


def define(stack, tasks=None, **processes):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(it)}" for key, it in value.items()) + "}"
        return json.dumps(value)

    tables = {"processes": processes, "tasks": tasks or {}}
    lines = [f"{table}.{name} = {toml(it)}" for table, entries in tables.items() for name, it in entries.items()]
    (stack.root / "termbus.toml").write_text("\n".join(lines))


def states(stack):
    return dict(line.split("\t")[:2] for line in stack.cli("stack").stdout.splitlines())


def say(stack, name, line):
    until((path := stack.root / f"{name}.in").exists)
    with path.open("a") as file:
        print(line, file=file)


def about(name, lines):
    return [line for line in lines if name in line.split()[:3]]


@pytest.mark.crash
def test_a_procfile_comes_up_with_no_set_up_and_is_shown_through_crashes_of_termbus(cold_stack):
    stack = cold_stack
    stack.configure("port = 0")
    (stack.root / "Procfile").write_text(f"web: {SERVER('web')}\n")
    (stack.root / ".env").write_text("WORD=there\n")
    with foreground(stack, "up", "--auto-ports") as up:
        up.prints("termbus: web is ready")
        (port,) = re.findall(r"starting web on port (\d+)", "\n".join(up.lines))
        services = ("broker", "ptyworker-1", "taskworker-1")
        for service in services:
            stack.crash(service)
            say(stack, "web", service)
            up.prints(f"web | {service}")
        stack.cli("restart")
        stack.cli("stack", "restart", "web")
        up.prints(f"web | hello {port} there", times=2)
        assert up.ends(signal.SIGINT) == 130
    printed = [line.removeprefix("web | ") for line in up.lines if line.startswith("web | ")]
    assert printed == [f"hello {port} there", *services, "bye", f"hello {port} there", "bye"]
    assert up.lines[-1] == "termbus: web stopped"
    assert stack.processes() == []


def test_every_run_is_shown_whole_and_in_order_until_nothing_is_left(stack):
    crash = "echo x >> tries; echo try $(wc -l < tries); printf unfinished; exit 3"
    define(
        stack,
        {"prepare": {"shell": "echo prepared"}},
        crash={"shell": crash, "max_restarts": 2, "needs": ["prepare"], "ready": {"output": "never"}},
        later={"shell": "true", "needs": ["crash"]},
    )
    with foreground(stack, "up") as up:
        assert up.ends() == 1
    assert "prepare | prepared" in up.lines
    tries = [[f"crash | try {number}", "crash | unfinished"] for number in (1, 2, 3)]
    expected = [
        line
        for lines in tries
        for line in (
            "termbus: starting crash",
            *lines,
            "termbus: crash exited with code 3",
            "termbus: crash will restart",
        )
    ]
    expected[-1] = "termbus: crash has failed: exited with code 3, and has had its `max_restarts`"
    assert [line for line in about("crash", up.lines) if "blocked" not in line] == expected
    assert "it needs crash, which has failed" in about("later", up.lines)[-1]

    def logs(*args):
        return stack.cli("stack", "logs", *args).stdout.splitlines()

    everything = ["prepare | prepared", *tries[0], *tries[1], *tries[2]]
    assert logs() == logs("--since", "1h", "-f") == everything
    assert logs("crash", "-n", "1") == ["crash | unfinished"]
    assert re.fullmatch(r"\d{4}-\S+ prepare \| prepared", *logs("prepare", "--timestamps"))
    assert "use one of crash, later, prepare" in stack.cli("stack", "logs", "typo", check=False).stderr

    define(stack, once={"shell": "echo done"})
    assert stack.cli("stack", "up").stdout == "once | done\n"


def test_leaving_takes_down_what_this_up_started_and_nothing_else(stack):
    define(stack, db={"shell": SERVER("db")}, api={"shell": SERVER("api"), "needs": ["db"]})
    stack.cli("stack", "up", "-b")
    say(stack, "api", "before")
    stack.expect(stack.call(Find("api")), "before")
    with foreground(stack, "up") as up:
        up.prints("termbus: already up, and left so by Ctrl+C: db, api")
        say(stack, "api", "after")
        up.prints("api | after")
        assert up.ends(signal.SIGINT) == 130
    assert len(up.lines) == 2

    stack.cli("stop", "db")
    for number in (signal.SIGTERM, signal.SIGHUP):
        with foreground(stack, "up", "db") as up:
            up.prints("db | hello")
            say(stack, "api", "not asked for")
            assert up.ends(number) == 128 + number
        assert up.lines[-2:] == ["db | bye", "termbus: db stopped"]
        assert about("api", up.lines) == []
        assert states(stack) == {"db": "stopped", "api": "ready"}

    with foreground(stack, "logs", "-f", "-n", "1", "api") as logs:
        logs.prints("api | not asked for")
        stack.cli("stack", "restart", "api")
        logs.prints("api | hello")
        stack.cli("stack", "down")
        assert logs.ends() == 0
    assert logs.lines.count("api | bye") == 2


def test_a_reader_that_leaves_or_stalls_does_not_keep_the_processes_up(stack, sh):
    define(stack, flood={"shell": "seq 200000; touch done; exec sleep 600"})
    assert sh("termbus stack up 2>&1 | head -n 1 > /dev/null; echo ${PIPESTATUS[0]}").stdout == "141\n"
    assert states(stack) == {"flood": "stopped"}
    (stack.root / "done").unlink(missing_ok=True)
    with foreground(stack, "up", stdout=subprocess.PIPE) as up:
        until((stack.root / "done").exists)
        up.process.send_signal(signal.SIGINT)
        until(lambda: states(stack) == {"flood": "stopped"})
        assert up.process.stdout.read().splitlines()[:200000] == [b"flood | %d" % it for it in range(1, 200001)]


def test_ctrl_c_before_the_answer_leaves_nothing_running(stack):
    define(stack, db={"shell": SERVER("db")})
    interrupted_in_the_request = """
import signal, termbus, termbus_cli.main

def stack_up(*args, real=termbus.Client.stack_up, **options):
    change = real(*args, **options)
    signal.raise_signal(signal.SIGINT)
    return change

termbus.Client.stack_up = stack_up
termbus_cli.main.main()
"""
    with foreground(stack, "up", command=(sys.executable, "-c", interrupted_in_the_request)) as up:
        assert up.ends() == 130
    assert states(stack) == {"db": "stopped"}


def test_at_a_terminal_names_are_aligned_and_a_second_ctrl_c_kills(stack, outer):
    define(stack, a={"shell": "stty size; exec sleep 600"}, longer={"shell": STUBBORN, "grace": 600})
    outer.enter("termbus stack up; echo code $?")
    outer.shows("a      | 30 91")
    outer.shows("longer | stubborn")
    assert len(set(re.findall(r"\x1b\[(3\d)m\w+ +\|", outer.tmux("capture-pane", "-p", "-e")))) == 2
    outer.press("C-c")
    outer.shows("a stopped")
    assert "code 1" not in outer.screen()
    outer.press("C-c")
    outer.shows("code 130")
    assert states(stack) == {"a": "stopped", "longer": "stopped"}


def test_up_in_the_background_tells_what_did_not_get_ready_and_why(stack):
    define(
        stack,
        fine={"shell": SERVER("fine")},
        db={"shell": "seq 30; exec sleep 600", "port": "auto", "ready": {"port": True, "timeout": 3}},
        api={"shell": "touch started", "needs": ["db"]},
    )
    done = stack.cli("stack", "up", "-b", check=False)
    rows = {name: rest for name, *rest in (line.split("\t") for line in done.stdout.splitlines())}
    assert (done.returncode, [row[0] for row in rows.values()]) == (1, ["ready", "failed", "blocked"])
    cause, *last_lines, skipped, _ = done.stderr.splitlines()
    assert cause.startswith("termbus: db did not get ready")
    assert f"port {rows['db'][2]}" in cause
    assert last_lines == [f"db | {number}" for number in range(11, 31)]
    assert skipped.startswith("termbus: api was not started: it needs db")
    assert not (stack.root / "started").exists()


def test_the_stack_is_found_from_below_or_by_flags_and_its_names_are_completed(stack, sh):
    (stack.root / ".git").mkdir()
    (below := stack.root / "below").mkdir()
    (stack.root / "Procfile").write_text(f"web: {SERVER('web')}\nworker: sleep 600\nnot a process\n")
    done = stack.cli("stack", "up", "-b", "web", "--auto-ports", "-e", "WORD=given", "--json", cwd=below)
    web, worker = json.loads(done.stdout)["processes"]
    assert "Procfile, line 3" in done.stderr
    stack.expect(stack.call(Find("web")), f"hello {web['port']} given")
    rows = f"web\tready\t0\t{web['port']}\t{web['run']}\t-\nworker\tstopped\t0\t{worker['port']}\t-\t-\n"
    assert stack.cli("stack", "-C", stack.root, "ps", cwd="/").stdout == rows
    assert stack.cli("stack", "status", "-w", "work", cwd="/").stdout == rows
    assert "there is no stack" in stack.cli("stack", "down", "-C", below, check=False).stderr
    assert stack.cli("stack", "ls").stdout == f"{stack.root}\t1 ready, 1 stopped\t-\n"
    complete = "_TERMBUS_COMPLETE=bash_complete COMP_WORDS='termbus stack restart web w' COMP_CWORD=4 termbus"
    assert sh(f"cd below; {complete}").stdout == "plain,worker\n"
