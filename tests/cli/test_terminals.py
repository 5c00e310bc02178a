import subprocess

import pytest

from termbus_contracts.operations.catalog import Get
from termbus_contracts.operations.process import Resize
from tests.support.waiting import until

MODES = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{mouse_any_flag} #{scroll_region_lower} #{pane_title}"


def test_a_script_drives_a_terminal(stack):
    id = stack.cli("new").stdout.strip()
    stack.cli("expect", id, "$ ")
    stack.cli("send", id, "echo $((6 * 7))", "--enter")
    stack.cli("expect", id, "42")
    stack.cli("send", id, "-k", "up", "-k", "enter")
    stack.cli("expect", id, "42")
    assert stack.cli("screen", id).stdout.splitlines()[:4] == ["$ echo $((6 * 7))", "42"] * 2
    done = stack.cli("expect", id, "never", "--timeout", "0.1", check=False)
    assert (done.returncode, "did not print 'never'" in done.stderr) == (1, True)


def test_send_feeds_a_background_job_and_closes_its_stdin(stack):
    run = stack.start("wc", "-c", stdin="pipe")
    stack.cli("send", run.id, input=bytes(10_000_000), text=False)
    stack.cli("send", run.id, "--eof", "--", "-x")
    assert stack.follow(run)[0] == b"10000002\n"


def test_attach_shows_the_screen_and_leaves_the_terminal_as_it_found_it(stack, outer):
    modes = r"\033[?1049h\033[?25l\033[?1h\033[?1000h\033[2;9r\033]0;inner\a"
    run = stack.start(shell=f"printf '{modes}full screen'; cat", pty=True, id="it")
    stack.expect(run, "full screen")
    before = outer.ask(MODES)
    outer.enter(
        'echo ear$?lier; was=$(stty -g); termbus attach it; echo code $? $(test $was = "$(stty -g)" && echo same)'
    )
    outer.shows("full screen")
    until(lambda: outer.ask(MODES).startswith("1 0 1 1"))
    outer.press("last keys", "C-]")
    outer.shows("code 0 same")
    assert outer.ask(MODES) == before
    assert "ear0lier" in outer.tmux("capture-pane", "-p", "-S", "-")
    stack.expect(run, "last keys", since=0)
    assert stack.get(run).status == "running"


def test_the_run_follows_the_attached_size_and_goes_back_afterwards(stack, outer):
    run = stack.shell(id="it")
    stack.call(Resize("it", 160, 50, viewer="page"))
    outer.enter("termbus attach it --detach-key ctrl+b")
    until(lambda: stack.get(run).cols == 100)
    outer.tmux("resize-window", "-x", "70", "-y", "20")
    until(lambda: stack.get(run).cols == 70)
    outer.enter("stty size")
    outer.shows("20 70")
    outer.press("C-b")
    until(lambda: stack.get(run).cols == 160)


@pytest.mark.usefixtures("cold_stack")
def test_a_resize_while_the_worker_is_being_replaced_still_arrives(stack, outer):
    run = stack.shell(id="it")
    outer.enter("termbus attach it")
    until(lambda: stack.get(run).cols == 100)
    stack.crash("ptyworker-1", replaced=False)
    outer.tmux("resize-window", "-x", "70", "-y", "20")
    until(lambda: stack.get(run).cols == 70)


def test_a_query_is_answered_once_while_attached(stack, outer):
    asks = r"stty raw -echo; printf 'ready '; head -c1 >/dev/null; printf '\033[5nasked '; head -c5 | tr '\033' E"
    run = stack.start(shell=asks, pty=True, id="it")
    outer.enter("termbus attach it")
    outer.shows("ready")
    outer.press("g")
    outer.shows("asked")
    outer.press(".")
    assert stack.follow(run)[0].endswith(b"E[0n.")
    outer.shows("run it succeeded")


def test_a_flood_does_not_keep_ctrl_c_from_showing(stack, outer):
    run = stack.shell(id="it")
    outer.enter("termbus attach it")
    until(lambda: stack.get(run).cols == 100)
    outer.enter("seq 3000000; echo fl$?ood; yes")
    stack.expect(run, "y\r\ny")
    outer.press("C-c")
    outer.enter("echo ba$((1))ck")
    outer.shows("ba1ck")


def test_a_piped_task_takes_lines_and_sigint_from_an_attached_terminal(stack, outer):
    run = stack.start(shell="echo begun; exec sed -u s/^/got:/", stdin="pipe", id="it")
    outer.enter("termbus attach it")
    outer.shows("begun")
    outer.enter("line")
    outer.shows("got:line")
    outer.press("C-c")
    assert stack.wait(run).signal == "SIGINT"


def test_a_run_is_not_shown_inside_itself(stack):
    run = stack.shell(id="it")
    stack.type(run, f"{stack.cli('ls').args[0]} attach it\r")
    stack.expect(run, "inside itself")


def test_run_with_a_pty_is_interactive_and_gives_the_code(stack, outer):
    outer.enter("termbus run --pty --id it -c 'stty size; read -r x; exit $x'; echo code $?")
    outer.shows("30 100")
    outer.enter("9")
    outer.shows("code 9")
    assert stack.call(Get("it")).exit_code == 9


def test_tmux_gets_one_window_for_each_running_run(stack, tmp_path_factory):
    env = {name: value for name, value in stack.env.items() if name != "TMUX"}
    env["TMUX_TMPDIR"] = str(tmp_path_factory.mktemp("t"))

    def tmux(*words):
        return subprocess.run(["tmux", *words], env=env, capture_output=True, text=True).stdout

    first = stack.shell(id="first", name="#{host};")
    stack.wait(stack.start("true"))
    try:
        assert stack.cli("tmux", env=env).stdout == "termbus\n"
        stack.start(shell="echo second run; sleep 100", id="second", name="two")
        stack.cli("tmux", env=env)
        assert tmux("list-windows", "-F", "#{window_name}").splitlines() == ["_{host}; first", "two second"]
        until(lambda: "second run" in tmux("capture-pane", "-p", "-t", "termbus:1"))
        until(lambda: "$" in tmux("capture-pane", "-p", "-t", "termbus:0"))
        tmux("send-keys", "-t", "termbus:0", "echo $((6 * 7))", "Enter")
        stack.expect(first, "42", since=0)
    finally:
        tmux("kill-server")
    until(lambda: not any("attach" in argv for argv in stack.commands()))
    assert stack.get(first).status == "running"
