import json
import os
import re
import subprocess
import termios
from subprocess import PIPE

import pytest

from termbus_contracts.operations.catalog import Get, ListRuns
from termbus_contracts.operations.output import Expect
from tests.support.waiting import until

TASKS = """
[tasks.build]
shell = "echo built; exit ${FAIL:-0}"

[tasks.ask]
shell = "printf 'sure? '; read answer; echo got $answer"
needs = ["build"]
dry_run = "echo would ask"

[tasks.twice]
shell = "printf 'again? '; read answer; echo then $answer; exit 6"
needs = ["ask"]
"""


@pytest.fixture(autouse=True)
def _tasks(stack):
    (stack.root / "termbus.toml").write_text(TASKS)


def test_tasks_are_listed_and_dry_run_without_starting_a_run(stack):
    rows = [line.split("\t")[:3] for line in stack.cli("task").stdout.splitlines()]
    assert ["ask", "termbus.toml", "build"] in rows
    assert stack.cli("task", "ask", "--dry-run").stdout == "would ask\n"
    assert stack.call(ListRuns()).runs == []


def test_a_task_shows_what_it_needs_first_and_each_step_can_be_answered(outer):
    outer.enter("termbus task twice; echo code $?")
    outer.shows("sure?")
    outer.enter("yes")
    outer.shows("again?")
    outer.enter("no")
    outer.shows("code 6")
    screen = outer.screen()
    assert screen.index("built") < screen.index("got yes") < screen.index("then no")


def test_piped_input_reaches_the_task_itself_and_not_what_it_needs(stack):
    assert "got yes" in stack.cli("task", "ask", input="yes\n").stdout


def test_a_failed_step_gives_its_exit_code_and_the_last_line_names_it(stack):
    done = stack.cli("task", "twice", "-e", "FAIL=3", check=False)
    assert (done.returncode, done.stdout) == (3, "built\n")
    assert "skipped: its step build (run " in done.stderr.splitlines()[-1]


def test_ctrl_c_starts_nothing_more_although_the_step_exits_well(stack, outer):
    (stack.root / "termbus.toml").write_text("""
        tasks.build = { shell = "trap 'echo trapped; exit 0' INT; echo building $((1+1)); while :; do sleep 0.1; done" }
        tasks.test = { shell = "touch tested", needs = ["build"] }
        tasks.deploy = { shell = "true", needs = ["test"] }
    """)
    kitty_ctrl_c = ("-l", "\x1b[99;5u")
    for number, (redirection, keys) in enumerate(
        (("", ["C-c"]), ("> >(trap '' INT; cat)", ["C-c"]), ("", kitty_ctrl_c))
    ):
        outer.enter(f"termbus task deploy {redirection}; echo code {number} $?")
        outer.shows("building 2")
        outer.press(*keys)
        outer.shows(f"code {number} 130")
        outer.shows("trapped")
        outer.clear()
    assert {run.status for run in stack.call(ListRuns()).runs} == {"stopped"}
    assert not (stack.root / "tested").exists()


def test_ctrl_c_stops_a_run_that_is_still_queued(stack, outer):
    (stack.root / "termbus.toml").write_text("""
        processes.db = { shell = "sleep 600", ready.output = "never" }
        tasks.wipe = { shell = "true", needs = ["db"] }
    """)
    stack.cli("group", "held", "--pause")
    for command in ("task wipe", "run -t --group held -- true"):
        outer.clear()
        outer.enter(f"termbus {command}")
        outer.shows("is queued")
        with open(os.open(outer.ask("#{pane_tty}"), os.O_RDONLY | os.O_NOCTTY)) as terminal:
            until(lambda: not termios.tcgetattr(terminal)[3] & termios.ISIG, "Ctrl+C to be a key")
        outer.press("C-c")
        until(lambda: outer.screen().rstrip().endswith("outer>"), "the prompt")
        outer.enter("echo code $?")
        outer.shows("code 130")
    assert [(run.status, run.started_at) for run in stack.call(ListRuns()).runs if not run.process] == [
        ("stopped", None)
    ] * 2


PARALLEL = """
tasks.slow = { shell = "echo slow 1; printf 'go on? '; read answer </dev/tty; echo slow $answer" }
tasks.crash = { shell = "echo crash 1; echo crash 2 >&2; exit 4" }
tasks.both = { shell = "echo never", needs = ["slow", "crash"] }
"""


def test_parallel_steps_show_merged_and_a_crash_is_told_at_once(stack, outer):
    (stack.root / "termbus.toml").write_text(PARALLEL)
    outer.enter("termbus task both; echo code $?")
    for text in ("slow  | slow 1\n", "crash | crash 2\n", "crash failed: exited with code 4", "slow  | go on?"):
        outer.shows(text)
    assert "code 4\n" not in outer.screen().rpartition("go on?")[2]
    outer.enter("yes")
    outer.shows("slow  | go on? yes\nslow  | slow yes\ntermbus: run ")
    outer.shows("code 4\nouter>")


def test_in_a_pipe_parallel_steps_keep_their_order_and_a_crash_is_still_told_at_once(stack):
    gated = PARALLEL.replace("printf 'go on? '; read answer </dev/tty", "until test -e go; do sleep 0.02; done")
    (stack.root / "termbus.toml").write_text(gated)
    options = {"env": stack.env, "cwd": stack.root, "text": True, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([stack.termbus, "task", "both"], stdout=PIPE, stderr=PIPE, **options) as task:
        assert any("crash failed" in line for line in task.stderr)
        (stack.root / "go").touch()
        assert (task.stdout.read(), task.wait()) == ("slow 1\nslow\ncrash 1\n", 4)
        assert task.stderr.readline() == "crash 2\n"


def test_a_file_gets_the_bytes_that_the_command_wrote(stack, outer):
    (stack.root / "termbus.toml").write_text(r"""
        tasks.prepare = { shell = 'echo a,b; echo preparing >&2' }
        tasks.report = { shell = 'test -t 1 || printf "1,\033[c\377\n"', needs = ["prepare"] }
        tasks.coloured = { shell = 'test -t 1 && echo on a terminal $TMUX', pty = true }
    """)
    outer.enter("termbus task report > out.csv; termbus task coloured > pty.txt; echo code $?")
    outer.shows("code 0")
    assert (stack.root / "out.csv").read_bytes() == b"a,b\n1,\x1b[c\xff\n"
    assert (stack.root / "pty.txt").read_bytes() == b"on a terminal\r\n"
    assert "preparing" in outer.screen()
    assert stack.call(Get(stack.cli("task", "-b", "report").stdout.strip())).pty


def test_words_after_the_dashes_reach_the_command_from_a_subfolder(stack):
    (stack.root / "termbus.toml").write_text(r"""
        tasks.build = { shell = "printf '<%s>' build" }
        tasks.test = { shell = "printf '<%s>'", needs = ["build"] }
    """)
    (inside := stack.root / "src/deep").mkdir(parents=True)
    done = stack.cli("task", "test", "--", "-k", "log in; $HOME", "--", cwd=inside)
    assert done.stdout == "<build><-k><log in; $HOME><-->"
    assert stack.cli("task", cwd=inside).stdout.startswith("build\t")
    assert stack.cli("task", "test", "-C", inside, check=False).returncode == 125
    assert "go after `--`" in stack.cli("task", "test", "build", check=False).stderr


def test_an_input_comes_from_a_flag_or_else_a_prompt_or_else_its_default(stack, outer):
    inputs = [{"id": "who", "type": "promptString", "description": "Greet whom", "default": "world"}]
    tasks = [{"label": "greet", "type": "process", "command": "echo", "args": ["hello ${input:who}"]}]
    (stack.root / ".vscode").mkdir()
    (stack.root / ".vscode/tasks.json").write_text(json.dumps({"version": "2.0.0", "tasks": tasks, "inputs": inputs}))
    assert stack.cli("task", "greet").stdout == "hello world\n"
    stack.cli("wait", stack.cli("rerun", "greet", "--input", "who=again").stdout.strip())
    assert stack.cli("logs", "greet").stdout == "hello again\n"
    outer.enter(
        "termbus task greet --input who=flag; termbus task greet; echo then $?; termbus task greet; echo code $?"
    )
    outer.shows("hello flag\nGreet whom [world]:")
    outer.enter("prompt")
    outer.shows("hello prompt\nthen 0\nGreet whom")
    outer.press("C-c")
    outer.shows("code 130")


def test_at_a_terminal_steps_stand_under_their_task_and_say_what_they_wait_for(stack, outer):
    (stack.root / "termbus.toml").write_text(TASKS.replace("echo built;", "sleep 600;"))
    id = stack.cli("task", "-b", "twice").stdout.strip()
    rows = [line.split("\t") for line in stack.cli("ls").stdout.splitlines()]
    assert [(len(row), row[6]) for row in rows] == [(8, "twice"), (8, "ask"), (8, "build")]
    outer.enter("termbus ls; echo shown $?")
    outer.shows("shown 0")
    assert re.search(rf"{id} .* twice +\(waits for ask\).*\n.*├ build.*\n.*└ ask +\(waits for build", outer.screen())
    outer.clear()
    outer.enter("termbus show twice")
    outer.shows("waits for build")
    assert re.search(r"STEP .*\nbuild .* running .*\nask .* queued .* waits for build", outer.screen())


def test_with_stdout_in_a_file_each_step_can_still_prompt(stack, outer):
    (stack.root / "termbus.toml").write_text(r"""
        [tasks.login]
        argv = ["bash", "-c", 'read -s -p "password for $((1+1)): " word </dev/tty; echo $word']
        [tasks.report]
        shell = 'printf "year $((1+2))? " >&2; read year; echo $year'
        needs = ["login"]
    """)
    outer.enter("termbus task report > out.csv; echo code $?")
    outer.shows("password for 2:")
    outer.enter("hunter2")
    outer.shows("year 3?")
    outer.enter("1999")
    outer.shows("code 0")
    assert ((stack.root / "out.csv").read_text(), "hunter2" in outer.screen()) == ("hunter2\n1999\n", False)


def test_a_step_waits_for_a_slow_reader(stack):
    (stack.root / "termbus.toml").write_text("""
        tasks.large = { shell = "head -c 30000000 /dev/zero" }
        tasks.beside = { shell = "echo beside" }
        tasks.all = { shell = "echo all", needs = ["large", "beside"] }
    """)
    options = {"env": stack.env, "cwd": stack.root, "stdin": subprocess.DEVNULL, "stdout": PIPE}
    with subprocess.Popen([stack.termbus, "task", "all"], **options) as task:
        (large,) = until(lambda: [run for run in stack.call(ListRuns()).runs if run.end_offset > 1_000_000])
        stalled_at = stack.call(Expect(large.id, idle=0.3)).offset
        output = task.stdout.read()
    assert stalled_at < 15_000_000
    assert (task.returncode, len(output), output.lstrip(b"\0")) == (0, 30_000_011, b"beside\nall\n")
