"""A command behaves under `termbus run` as it does without: the order of its output, and its terminal."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

import psutil
import pytest

from termbus import Client
from termbus_contracts.operations.catalog import Get, ListRuns
from termbus_contracts.operations.process import SendSignal
from tests.support.stack import alive, descendant, program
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
        self.outer.clear()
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

    def relay_socket(self):
        return next(Path(it.laddr) for it in self.last_process().net_connections("unix") if it.laddr.endswith("/tty"))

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
    assert command.name() == "ssh-keygen"
    until(lambda: command.status() == psutil.STATUS_STOPPED)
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


def script(stack, text, name="script"):
    (stack.root / name).write_text(text)


def test_each_kind_of_prompt_is_answered_while_stdin_and_stdout_are_pipes(stack, shell):
    script(
        stack,
        f"""
        echo waiting >&2; until [ -e go ]; do sleep 0.05; done
        {sys.executable} -c 'import getpass; print(getpass.getpass("getpass: "))'
        read -rsp 'read: ' line </dev/tty; echo "$line"
        printf 'poll: ' >/dev/tty; read -t 600 line </dev/tty; echo "$line"
        echo url=https://example.invalid | git -c credential.helper= credential fill | tail -2
        stty sane </dev/tty; read -p 'sane: ' line </dev/tty; echo "$line"
        read -sn 2 -p 'keys: ' line </dev/tty; echo "$line"
        cat
        """,
    )
    shell.start("unset {GIT,SSH}_ASKPASS GIT_TERMINAL_PROMPT; echo piped | termbus run bash script | cat >out")
    shell.shows("waiting")
    shell.enter("typed too early")
    shell.shows("too early")
    (stack.root / "go").touch()
    answers = {"getpass:": "hid1", "read:": "hid2", "poll:": "seen1", "Username": "seen2", "Password": "hid3"}
    for prompt, answer in (answers | {"sane:": "seen3"}).items():
        shell.shows(prompt)
        shell.enter(answer)
    shell.shows("keys:")
    shell.press("x", "y")
    shell.ends(0)
    assert re.findall(r"hid\d|seen\d(?!@)|xy", shell.screen()) == ["seen1", "seen2", "seen3"]
    assert (stack.root / "out").read_bytes() == b"hid1\nhid2\nseen1\nusername=seen2\npassword=hid3\nseen3\nxy\npiped\n"


def test_the_terminal_is_the_runs_stdin_with_its_modes_and_size(stack, shell):
    script(stack, "stty -g | cut -d: -f1,2,5-; stty size; head -1; head -1; cat >rest; cat; stty size")
    shell.start("stty erase ^H -ixon; stty -g | cut -d: -f1,2,5- >modes; termbus run --id it sh script >out")
    command = running(stack, "it")
    until(lambda: (stack.root / "out").read_text().endswith("30 100\n"))
    shell.outer.tmux("resize-window", "-x", "90", "-y", "25")
    shell.press("onx", "C-h", "e", "Enter", "two", "Enter", "three", "Enter", "C-d")
    until(lambda: (stack.root / "rest").exists() and (stack.root / "rest").read_text() == "three\n")
    stack.cli("send", "it", "sent", "--enter", "--eof")
    shell.ends(0)
    assert not command.is_running()
    assert (stack.root / "out").read_text() == (stack.root / "modes").read_text() + "30 100\none\ntwo\nsent\n25 90\n"

    shell.start(
        "termbus run -n sh -c 'cat; : </dev/tty' && termbus run --stdin pipe sh -c 'test -p /dev/stdin && head -1'"
    )
    shell.enter("typed")
    assert shell.ends(0) == ["typed", "typed"]

    shell.start("(umask 027; ulimit -n 99; termbus run -c ': </dev/tty; umask; ulimit -n; echo five >&5' 5>&1)")
    assert sorted(shell.ends(0)) == ["0027", "99", "five"]


def test_keys_that_the_run_does_not_want_are_left_for_others(stack, shell):
    script(stack, "seq 100; until [ -e $TERMBUS_RUN_ID ]; do sleep 0.05; done")

    def start(id, line):
        shell.start(line)
        running(stack, id)
        return (stack.root / id).touch

    finish = start("paged", "termbus run --id paged sh script | LESS= less")
    shell.shows("29\n:")
    for line in range(30, 36):
        shell.press("j")
        shell.shows(f"{line}\n:")
    finish()
    shell.press("q")
    shell.ends(0)

    # Unlike less, this neighbour is not yet waiting in `read`. Only its modes say that the next line is its own.
    neighbour = "stty -echo; echo asking; until [ -e read ]; do sleep 0.05; done; head -1 >secret; stty echo"
    script(stack, neighbour, "neighbour")
    finish = start("beside", "termbus run --id beside sh script | { sh neighbour </dev/tty; cat >/dev/null; }")
    shell.shows("asking")
    shell.enter("password")
    stack.cli("expect", "beside", "--idle", "0.1")
    (stack.root / "read").touch()
    until(lambda: (stack.root / "secret").exists() and (stack.root / "secret").read_text() == "password\n")
    finish()
    shell.ends(0)

    finish = start("piped", "echo | termbus run --id piped sh script >/dev/null")
    shell.enter("echo ahead $((1 + 1))")
    finish()
    shell.shows("ahead 2")

    shell.start("termbus run --id job sh -c 'stty -echo; echo set$?; head -1 >line' &")
    shell.shows("set0")
    shell.enter("echo shell $((1 + 2))")
    shell.shows("shell 3")
    shell.start("fg")
    until(lambda: shell.has(termios.ICANON) and not shell.has(termios.ECHO), "the job's modes")
    shell.enter("late")
    shell.ends(0)
    assert (stack.root / "line").read_text() == "late\n"


def test_type_ahead_that_stdin_never_reads_goes_back_to_the_shell_whole_or_not_at_all(stack, shell):
    script(stack, "until read -t 0; do sleep 0.05; done; echo offered; until [ -e go ]; do sleep 0.05; done")
    setting = Path("/proc/sys/dev/tty/legacy_tiocsti")
    allowed = os.getuid() == 0 or not setting.exists() or setting.read_text() == "1\n"
    script(stack, "import termios, termbus_cli.main; termios.TIOCSTI = 0; termbus_cli.main.main()", "refused.py")
    for termbus, goes_back in (("termbus", allowed), (f"{sys.executable} refused.py", False)):
        shell.start(f"rm -f go log; {termbus} run bash script")
        shell.enter("echo first >>log")
        shell.enter("echo second >>log")
        shell.shows("offered")
        shell.shows("second")
        (stack.root / "go").touch()
        shell.shows("\n[0]>")
        shell.enter("echo third >>log; echo done$?")
        shell.shows("done0")
        assert (stack.root / "log").read_text() == ("first\nsecond\nthird\n" if goes_back else "third\n")


def test_a_run_with_a_terminal_ends_as_any_other(stack, shell):
    script(stack, "#!/no/such/interpreter\n", "broken")
    (stack.root / "broken").chmod(0o755)
    record = """echo '{"type": "result", "pid": '$$'}' >&$TERMBUS_RECORDS_FD"""
    # What it leaves running gets no SIGHUP from the kernel, and so lasts until the worker's SIGTERM.
    leftover = "trap 'echo HUP; exit' HUP; trap 'echo TERM; exit' TERM; sleep 600 & echo >ready; wait"
    script(stack, f": </dev/tty; {record}; mkfifo ready; ({leftover}) & read _ <ready; exit 7")
    run = "termbus run --id"
    shell.start(f"{run} code sh script; {run} broken ./broken; {run} pipe -c 'kill -PIPE $$'")
    assert shell.ends(141)[0] == "TERM"
    code, broken, pipe = (stack.call(Get(id)) for id in ("code", "broken", "pipe"))
    assert (code.exit_code, code.argv, code.result["pid"]) == (7, ["sh", "script"], code.pid)
    assert (broken.reason, broken.exit_code, pipe.signal) == ("not_found", 127, "SIGPIPE")

    shell.start(f"termbus run --id stopped --grace 2 -- {shlex.join(program('outlasts_signals'))}")
    shell.shows("ready")
    command = running(stack, "stopped")
    processes = [command, command.parent()]
    stack.cli("stop", "stopped")
    assert sum(line.startswith("SIGTERM") for line in shell.ends(137)) == 1
    assert not any(alive(process.pid) for process in processes)

    shell.start(f"{run} orphan -c 'echo reading$?; cat; touch complete'")
    shell.shows("reading0")
    socket = shell.relay_socket()
    shell.last_process().kill()
    shell.ends(137)
    stack.cli("stop", "orphan")
    shutil.rmtree(socket.parent)
    assert not (stack.root / "complete").exists()


def test_an_editor_that_suspends_itself_suspends_the_job(stack, shell):
    shell.start("termbus run --id it -- vim -u NONE -i NONE -n --not-a-term -c 'call setline(1, 6 * 7)' file")
    shell.shows("42")
    shell.press("C-z")
    shell.shows("[148]>")
    command = running(stack, "it")
    assert command.status() == psutil.STATUS_STOPPED
    shell.enter("fg")
    until(lambda: command.status() != psutil.STATUS_STOPPED and not shell.has(termios.ISIG), "the editor's modes")
    shell.press("A", "!", "Escape", ":wq", "Enter")
    assert stack.wait(stack.call(Get("it"))).exit_code == 0
    assert (stack.root / "file").read_text() == "42!\n"


def test_several_runs_share_one_terminal_and_the_latest_prompt_is_answered_first(stack, shell):
    ask = 'printf "$TERMBUS_RUN_ID? " >/dev/tty; head -1 </dev/tty >$TERMBUS_RUN_ID'
    script(
        stack,
        f"""if True:
        from termbus import Client
        from termbus_cli.terminal_relay import relay_terminal

        with Client() as client, relay_terminal() as relay:
            lines = {{"a": {ask!r}, "b": {"until [ -e go ]; do sleep 0.05; done; " + ask!r}}}
            for handle in [client.start(shell=line, id=id, tty_socket=relay.path) for id, line in lines.items()]:
                handle.wait()
        """,
    )
    shell.start(f"{sys.executable} script")
    shell.shows("a?")
    (stack.root / "go").touch()
    shell.shows("b?")
    # Until `b` reads too, keys go to the run that does.
    reader = until(lambda: descendant(stack.pid("b"), "head"))
    until(lambda: reader.status() == psutil.STATUS_SLEEPING, "b to read")
    shell.press("for b", "Enter", "for a", "Enter")
    shell.ends(0)
    assert [(stack.root / id).read_text() for id in "ab"] == ["for a\n", "for b\n"]


def test_a_terminal_that_cannot_be_reached_is_a_warning_and_stdin_is_a_pipe(stack, shell):
    stack.cli("run", "-b", "--id", "gate", "--stdin", "pipe", "cat")
    shell.start("termbus run --after gate sh -c 'test -p /dev/stdin && head -1'")
    shell.shows("queued")
    shell.enter("typed")
    socket = shell.relay_socket()
    socket.unlink()
    stack.cli("send", "gate", "--eof")
    *_, echoed, output, warning = shell.ends(0)
    assert (echoed, output, "cannot prompt on /dev/tty" in warning) == ("typed", "typed", True)
    assert not socket.parent.exists()


@pytest.mark.crash
@pytest.mark.usefixtures("cold_stack")
def test_a_prompt_outlasts_the_worker(stack, shell, public_key):
    shell.start("termbus run --id it -- ssh-keygen -y -f key >out")
    shell.shows("Enter passphrase")
    command = running(stack, "it")
    os.kill(stack.service("taskworker-1").pid, signal.SIGKILL)
    stack.cli("expect", "it", "--idle", "0.01")
    stack.call(SendSignal("it", "SIGSTOP"))
    until(lambda: command.status() == psutil.STATUS_STOPPED)
    stack.call(SendSignal("it", "SIGCONT"))
    shell.enter("hunter22")
    assert "hunter22" not in "".join(shell.ends(0))
    assert ((stack.root / "out").read_bytes(), stack.call(Get("it")).pid) == (public_key, command.pid)


def test_type_ahead_is_not_spread_over_runs_that_would_give_it_back_out_of_order(stack, shell):
    line = "until [ -e $TERMBUS_RUN_ID ]; do read -t 0 && touch offered-$TERMBUS_RUN_ID; sleep 0.05; done"
    script(
        stack,
        f"""if True:
        from termbus import Client
        from termbus_cli.terminal_relay import relay_terminal

        with Client() as client, relay_terminal() as relay:
            options = dict(stdin="pipe", tty_socket=relay.path, tty_stdin=True)
            for handle in [client.start(["bash", "-c", {line!r}], id=id, **options) for id in "ab"]:
                handle.wait()
        """,
    )
    shell.start(f"{sys.executable} script")
    running(stack, "a"), running(stack, "b")
    shell.press(": one", "Enter", ": two", "Enter")
    until(lambda: list(stack.root.glob("offered-*")))
    stack.cli("expect", "b", "--idle", "0.2")
    assert len(list(stack.root.glob("offered-*"))) == 1
    stack.cli("stop", "a", "b")


def test_ctrl_c_ends_the_loop_that_the_command_is_in(stack, shell):
    command = "termbus run -c 'echo began $((1+1)); exec sleep 600'"
    shell.start(f"for i in 1; do {command}; touch went-on; done")
    shell.shows("began 2")
    shell.press("C-c")
    shell.ends(130)
    assert not (stack.root / "went-on").exists()
    assert not any(word in shell.screen() for word in ("Traceback", "KeyboardInterrupt"))


def test_a_parent_that_is_no_shell_sees_the_exit_code_130(stack, shell):
    (stack.root / "parent.py").write_text(
        "import subprocess; print('code', subprocess.call(['termbus', 'run', '-c', 'kill -INT $$']))"
    )
    shell.start("python parent.py")
    assert shell.ends(0) == ["code 130"]


def test_a_command_that_exits_with_130_by_itself_does_not_end_the_loop(shell):
    shell.start("for i in 1; do termbus run -c 'exit 130'; echo went on $?; done")
    assert shell.ends(0) == ["went on 130"]
