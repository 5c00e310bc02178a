import pytest

from termbus_contracts.operations.catalog import Rerun, Stop
from termbus_contracts.operations.output import Expect, GetScreen, GetSnapshot
from termbus_contracts.operations.process import GetUsage, Input, Resize, SendSignal
from termbus_contracts.operations.tasks import ListProfiles
from tests.support.runs import python, refused, screen, shows, subscription
from tests.support.waiting import until


def test_a_terminal_is_the_users_shell_and_ends_with_its_code(stack):
    shell = stack.shell(cols=100, rows=30)
    stack.type(shell, 'echo "$0 $TERM $(stty size)"; exit 5\r')
    ended = stack.wait(shell)
    assert (ended.kind, ended.name, ended.status, ended.exit_code) == ("terminal", "bash", "failed", 5)
    assert "/bin/bash xterm-256color 30 100" in screen(stack, shell)


def test_input_for_an_unknown_or_closed_run_is_refused_and_reaches_no_other(stack):
    closed, other = stack.shell(id="t1"), stack.shell(id="t10")
    stack.call(Stop(closed.id))
    with refused("CONFLICT", "has ended"):
        stack.type(closed, "stray")
    with refused("NOT_FOUND"):
        stack.call(Input("t", b"stray"))
    stack.type(other, "fence")
    assert shows(stack, other, "fence").strip() == "$ fence"


def test_a_resize_is_applied_only_when_the_size_changes(stack):
    run = stack.start("bash", "-c", "trap 'stty size' WINCH; echo go; while :; do sleep 0.05; done", pty=True)
    stack.expect(run, "go\n")
    first = until(lambda: (it := stack.get(run)).foreground and it).revision
    stack.call(Resize(run.id, 80, 24))
    stack.call(Resize(run.id, 90, 20))
    stack.expect(run, "20 90\n")
    assert stack.output(run).split() == [b"go", b"20", b"90"]
    assert (stack.get(run).cols, stack.get(run).size_offset, stack.get(run).revision) == (90, 4, first + 1)


def test_a_signal_goes_to_the_foreground_job_and_usage_names_it(stack):
    shell = stack.shell()
    stack.type(shell, "sleep 600; echo code $?\r")
    usage = until(lambda: (it := stack.call(GetUsage([shell.id])).usage[0]).programs == ["sleep"] and it)
    assert usage.memory > 0
    stack.call(SendSignal(shell.id, "SIGTERM"))
    stack.expect(shell, "code 143")


def test_an_expect_cannot_miss_what_came_after_the_send(stack):
    shell = stack.shell()
    stack.call(Input(shell.id, b"echo $((6 * 7))", keys=["enter"]))
    shows(stack, shell, "42\n$")
    stack.call(Expect(shell.id, text="42", timeout=5))
    stack.call(Input(shell.id, keys=["space"]))
    with refused("TIMEOUT", "'42'"):
        stack.call(Expect(shell.id, text="42", timeout=0.1))
    stack.call(Input(shell.id, keys=["ctrl+u", "up"]))
    until(lambda: screen(stack, shell).count("6 * 7") == 2)


@pytest.mark.usefixtures("cold_stack")
def test_a_screen_outlasts_the_trimming_of_its_log_a_crash_and_its_run(stack):
    line = r"echo before; printf '\033[?1049h\033[?2004h\033[?1h'; seq 3000000; echo end; exec cat"
    run = stack.start(shell=line, kind="terminal", recording=False)
    before = shows(stack, run, "3000000\nend")
    until(lambda: b"before" not in stack.output(run), "the log to be trimmed")
    for change in (lambda: None, lambda: stack.crash("ptyworker-1"), lambda: stack.call(Stop(run.id))):
        change()
        shown, snapshot = stack.call(GetScreen(run.id)), stack.call(GetSnapshot(run.id)).data
        assert (shown.text, shown.alternate) == (before, True)
        assert all(part in snapshot for part in (b"before", b"\x1b[?2004h", b"\x1b[?1h"))


def test_a_screen_that_was_put_away_comes_back_whole_and_answers(stack):
    line = r"seq 9000; printf '\033[?1h\033[31mready'; stty raw -echo; head -c 3 | cat -v; printf '\033[6n'; cat -v"
    viewed, typed_into = (stack.start(shell=line, kind="terminal") for _ in range(2))
    shows(stack, viewed, "ready")
    before = stack.call(GetSnapshot(viewed.id))
    until(lambda: len(list(stack.home.rglob("screen.checkpoint"))) == 2, "the screens to be put away")
    assert stack.call(GetSnapshot(viewed.id)) == before
    stack.call(Input(typed_into.id, keys=["up"]))
    stack.expect(typed_into, "24;10R")
    shows(stack, typed_into, "9000\nready^[OA^[[24;10R")


@pytest.mark.usefixtures("cold_stack")
def test_arrow_keys_follow_the_programs_mode_before_a_new_worker_has_its_screen(stack):
    run = stack.start(shell=r"stty raw -echo; printf '\033[?1hready'; cat -v", kind="terminal")
    shows(stack, run, "ready")
    stack.crash("ptyworker-1")
    stack.call(Input(run.id, keys=["up"]))
    shows(stack, run, "ready^[OA")


def test_the_title_and_folder_follow_reports_and_a_rerun_starts_in_the_last_folder(stack):
    (stack.root / "sub").mkdir()
    shell = stack.shell()
    stack.type(shell, "cd sub\r")
    until(lambda: stack.get(shell).current_dir == f"{stack.root}/sub")
    assert stack.call(Rerun(shell.id)).cwd == f"{stack.root}/sub"
    stack.type(shell, r"printf '\033]2;<b>hi\007\033]7;file://host/no%%20such\007'" + "\r")
    told = until(lambda: (run := stack.get(shell)).current_dir == "/no such" and run)
    assert (told.title, told.cwd) == ("<b>hi", str(stack.root))
    assert stack.call(Rerun(shell.id)).cwd == str(stack.root)


@pytest.mark.usefixtures("cold_stack")
def test_each_call_for_attention_is_raised_once_and_not_again_on_restore(stack):
    code = r"""
import getpass, os, time
def go(step):  # Not `input`, which would be a call for attention too.
    while not os.path.exists(str(step)): time.sleep(0.01)
for step, call in enumerate((b"\a", b"\x1b]9;built\a", b"\x1b]777;notify;CI;passed\a")):
    go(step); os.write(1, call)
go(3); os.write(int(os.environ["TERMBUS_RECORDS_FD"]), b'{"type": "prompt", "message": "Port?"}\n')
input(); getpass.getpass()
"""
    with subscription(stack, "task:t:attention") as receive:
        run, heard = stack.start(*python(code), id="t", pty=True), []
        for step in range(4):
            (stack.root / str(step)).touch()
            heard.append(receive()[1])
        stack.type(run, "\r")
        heard.append(receive()[1])
    assert [call["cause"] for call in heard] == ["bell", "notification", "notification", "prompt", "password"]
    assert [call["count"] for call in heard] == [1, 2, 3, 4, 5]
    assert (heard[1]["text"], heard[3]["text"]) == ("built", "Port?")
    stack.crash("ptyworker-1")
    shows(stack, run, "Password:")
    stack.type(run, "\r")
    assert stack.wait(run).attention.count == 5


def test_profiles_come_from_the_config_and_from_what_is_installed(cold_stack, tmp_path):
    (tool := tmp_path / "claude").write_text('#!/bin/sh\necho "$ANTHROPIC_API_KEY/$OPENAI_API_KEY"\n')
    tool.chmod(0o755)
    cold_stack.env |= {"PATH": f"{tmp_path}:/usr/bin:/bin", "ANTHROPIC_API_KEY": "mine", "OPENAI_API_KEY": "other"}
    cold_stack.configure('shell = ["sh", "-c", "echo own"]\n[profiles.greet]\nprogram = "echo"\nargs = ["hello"]')
    stack = cold_stack.up()
    assert {"default", "bash", "claude", "greet"} <= {it.name for it in stack.call(ListProfiles()).profiles}
    for argv, profile, said in (([], None, b"own"), (["you"], "greet", b"hello you"), ([], "claude", b"mine/")):
        assert stack.follow(stack.start(*argv, profile=profile, kind="terminal"))[0].strip() == said
    with refused("NOT_FOUND", "greet"):
        stack.start(profile="nope", kind="terminal")
