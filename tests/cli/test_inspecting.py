import json
import signal
import subprocess
import sys

import click
import pytest

from termbus_cli.verb_group import VERBS, termbus
from tests.support.stack import TERMBUS
from tests.support.waiting import until

NASTY = "[red]a\x1b]0;owned\x07\n\tb\x9b"


def test_ls_in_a_pipe_is_one_tab_separated_line_for_each_run(stack):
    stack.wait(stack.start("sh", "-c", "exit 3", id="old", name=NASTY))
    stack.start("sleep", "100", id="new")
    rows = [line.split("\t") for line in stack.cli("ls").stdout.splitlines()]
    assert [row[:4] for row in rows] == [["new", "task", "running", "-"], ["old", "task", "failed", "3"]]
    assert rows[1][6:] == [r"[red]a\x1b]0;owned\x07\n\tb\x9b", "sh -c 'exit 3'"]
    assert stack.cli("ls", "-lq").stdout == stack.cli("ls", "-q", "SLEEP").stdout == "new\n"
    assert json.loads(stack.cli("ls", "--json", "-s", "failed").stdout)[0]["name"] == NASTY
    assert "\x1b" not in stack.cli("show", "old").stdout + stack.cli("activity").stdout


def test_ls_on_a_terminal_is_a_table_that_obeys_no_name(stack, outer):
    stack.start("sleep", "100", "1" * 300, id="wide", name=NASTY)
    outer.enter("termbus ls; echo code $?")
    outer.shows("code 0")
    heading, row = outer.screen().splitlines()[1:3]
    assert (heading.split()[:3], row.split()[:3]) == (["ID", "KIND", "STATUS"], ["wide", "task", "running"])
    assert r"[red]a\x1b" in row
    assert outer.ask("#{pane_title}") != "owned"


def test_an_old_run_that_is_still_running_is_never_hidden_by_newer_ones(stack):
    stack.start("sleep", "100", id="elder")
    for run in [stack.start("true") for _ in range(55)]:
        stack.wait(run)
    ids = stack.cli("ls", "-q").stdout.split()
    assert (len(ids), ids[-1]) == (51, "elder")
    assert len(stack.cli("ls", "-aq").stdout.split()) == 56


def test_ls_imports_nothing_slow(stack):
    done = stack.cli("ls", env=stack.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"zmq", "asyncio", "rich", "psutil", "logging", "click"} == {"zmq"}


def test_an_id_may_be_cut_short_while_it_stays_unique(stack):
    for id in ("build", "build-docs", "bundle"):
        stack.start("true", id=id)
    assert json.loads(stack.cli("show", "--json", "build").stdout)["id"] == "build"
    assert json.loads(stack.cli("show", "--json", "bun").stdout)["id"] == "bundle"
    done = stack.cli("show", "bu", check=False)
    assert (done.returncode, done.stderr) == (
        1,
        "termbus: 'bu' could be bundle, build-docs, build: give more of the id\n",
    )


@pytest.mark.parametrize(
    ("line", "count", "expected"),
    [
        ("seq 200000", 2, "199999\n200000\n"),
        ("seq 200000", 100_000, "".join(f"{number}\n" for number in range(100_001, 200_001))),
        ("printf 'a\\n\\nb'", 2, "\nb"),
        ("seq 2", 5, "1\n2\n"),
        ("seq 2", 0, ""),
    ],
    ids=["few", "many", "unfinished", "more than all", "none"],
)
def test_logs_can_start_at_the_last_lines(stack, line, count, expected):
    run = stack.wait(stack.start(shell=line))
    assert stack.cli("logs", "-n", count, run.id).stdout == expected


def test_logs_keeps_the_streams_apart_and_can_pick_one_without_colour(stack):
    stack.wait(stack.start(shell=r"echo out; printf '\033[31merr\033[0m\n' >&2", id="it"))
    done = stack.cli("logs", "it")
    assert (done.stdout, done.stderr) == ("out\n", "\x1b[31merr\x1b[0m\n")
    assert stack.cli("logs", "it", "--only", "stderr", "--plain").stdout == "err\n"


def test_logs_follows_to_the_end_and_so_does_activity(stack):
    run = stack.start("head", "-1", stdin="pipe", id="it")
    options = {"env": stack.env, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([TERMBUS, "logs", "-f", "it"], **options) as logs,
        subprocess.Popen([TERMBUS, "activity", "-f", "-n", "1", "--json"], **options) as activity,
    ):
        try:
            assert json.loads(activity.stdout.readline())["type"] == "RunStarted"
            stack.type(run, "hello\n")
            assert logs.stdout.read() == "hello\n"
            assert json.loads(activity.stdout.readline())["type"] == "RunEnded"
        finally:
            activity.send_signal(signal.SIGINT)
    assert (logs.returncode, activity.returncode) == (0, 130)


def test_records_and_the_recording_are_printed(stack):
    run = stack.start(sys.executable, "-c", "import termbus; termbus.emit('result', n=1); print('héllo')")
    assert stack.cli("logs", "-f", "--records", run.id).stdout == '{"type": "result", "n": 1}\n'
    header, *events = map(json.loads, stack.cli("recording", run.id).stdout.splitlines())
    assert header["version"] == 2
    assert "héllo" in "".join(event[2] for event in events)


def test_wait_shows_the_progress_of_several_runs(stack, outer):
    code = "import termbus; termbus.emit('progress', current=1, total=4, message='[b]copying'); input()"
    slow = stack.start(sys.executable, "-c", code, stdin="pipe", id="slow")
    stack.start("true", id="quick")
    outer.enter("termbus wait slow quick; echo code $?")
    outer.shows("25% [b]copying")
    outer.shows("1 of 2 ended")
    stack.type(slow, "\n")
    outer.shows("code 0")


def test_bash_completes_verbs_flags_and_ids(stack, sh):
    stack.start("sleep", "100", id="server")
    stack.wait(stack.start("true", id="setup"))
    done = sh("""
        eval "$(termbus completion bash)"
        try() {
            COMP_WORDS=(termbus "$@") COMP_CWORD=$# COMPREPLY=()
            _termbus_completion termbus; echo ${COMPREPLY[*]}
        }
        try att; try run --dry; try logs se; try stop se
    """)
    assert done.stdout.splitlines() == ["attach", "--dry-run", "setup server", "server"]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help_with_an_example(verb):
    context = click.Context(termbus, info_name="termbus")
    command = termbus.get_command(context, verb)
    assert f"termbus {verb}" in command.help


def test_without_a_service_a_verb_says_how_to_start_one(cold_stack):
    for args, code in ((["ls"], 1), (["ls", "-a"], 1), (["run", "true"], 125)):
        done = cold_stack.cli(*args, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (code, 1)
        assert "termbus up" in done.stderr


def test_ls_at_a_terminal_says_that_a_task_waits_for_a_person(stack, outer):
    run = stack.start("sh", "-c", "read a", pty=True)
    until(lambda: stack.get(run).substate == "waiting")
    outer.enter("termbus ls")
    outer.shows("(waits for input: It reads its terminal)")
