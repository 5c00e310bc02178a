"""A terminal behaves as any other does: its jobs, Ctrl+Z, Enter, the ssh-agent, its folder, and unseen waits."""

import shlex
import subprocess
from contextlib import suppress

import psutil
import pytest

from termbus import Client
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.catalog import Rerun, Stop
from termbus_contracts.operations.output import Expect
from termbus_contracts.operations.process import Input, Resize, SendSignal
from termbus_contracts.operations.workspaces import AddWorkspace
from termbus_ptyworker.last_folder import LastFolder
from termbus_ptyworker.shells import is_interactive_shell
from termbus_workercore.run.lifecycle import Adopted, Cause, Effect, Exited, Lifecycle, State, StopRequested, advance
from termbus_workercore.system.interface import Exit
from tests.support.runs import python, shows
from tests.support.stack import descendant, program
from tests.support.waiting import until


@pytest.fixture
def survivors(stack):
    """Ends the jobs that outlive their terminals, before the stack looks for any."""
    yield
    for process in stack.processes():
        with suppress(psutil.Error):
            process.kill()


def sleeps(stack):
    return {int(argv[1]) for argv in stack.commands() if argv[:1] == ["sleep"] and argv[-1].isdigit()}


def is_stopped(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


def settle(stack, run):
    """Wait until the run has been quiet for longer than the worker takes to look at it after a key."""
    stack.call(Expect(run.id, idle=0.15))


@pytest.mark.usefixtures("survivors")
def test_jobs_outlive_a_shell_that_exits_unless_they_are_sent_sighup(stack):
    shell, login = stack.shell(), stack.start("bash", "--noprofile", "-l", "-O", "huponexit", kind="terminal")
    chatty = "while :; do echo on; sleep 0.05; done & disown"
    stack.type(shell, f"nohup sleep 301 & sleep 302 & disown; setsid sleep 303; {chatty}; sleep 304 &\r")
    stack.type(shell, "tmux -S tmux.sock new -d 'sleep 305'; ssh-agent -a agent.sock\r")
    stack.type(login, "nohup sleep 306 & sleep 307 &\r")
    until(lambda: sleeps(stack) == {301, 302, 303, 304, 305, 306, 307})
    killed = stack.shell()
    stack.type(killed, "sleep 308\r")
    stack.type(shell, "kill -STOP $!; until jobs -s | grep -q .; do :; done; exit\rexit\r")
    stack.type(login, "exit\r")
    until(lambda: 308 in sleeps(stack))
    psutil.Process(killed.pid).kill()
    assert [stack.wait(run).reason for run in (login, killed)] == [None, "signal"]
    assert stack.wait(shell).ended
    assert until(lambda: (left := sleeps(stack)) <= {301, 302, 303, 305, 306} and left) == {301, 302, 303, 305, 306}
    agent = subprocess.run(["ssh-add", "-l"], env={"SSH_AUTH_SOCK": "agent.sock"}, cwd=stack.root, capture_output=True)
    assert b"no identities" in agent.stdout


@pytest.mark.crash
@pytest.mark.usefixtures("cold_stack", "survivors")
def test_an_adopted_terminal_keeps_its_jobs_its_pause_and_its_held_enter_and_resumes(stack):
    shell, agent = stack.shell(), stack.start(*program("coding_agent"), kind="terminal")
    editor, paused = (stack.start(*program("suspends", "SIGSTOP", "self"), kind="terminal") for _ in range(2))
    stack.type(shell, "nohup sleep 301 &\r")
    for run in (agent, editor, paused):
        stack.expect(run, "ready")
    stack.type(editor, "\r")
    stack.call(SendSignal(paused.id, "SIGSTOP"))
    stack.call(Input(agent.id, b"hello", keys=["enter"]))
    until(lambda: is_stopped(editor.pid) and is_stopped(paused.pid) and 301 in sleeps(stack))
    stack.crash("ptyworker-1")
    for run, keys in ((paused, "p"), (editor, "x"), (shell, "exit\r")):
        stack.type(run, keys)
    (stack.root / "go").touch()
    stack.expect(editor, "got x")
    stack.expect(agent, "submitted 5 'hello'")
    assert (stack.wait(shell).status, sleeps(stack), is_stopped(paused.pid)) == ("succeeded", {301}, True)
    stack.down()
    assert sleeps(stack) == {301}


@pytest.mark.usefixtures("survivors")
def test_nohup_and_exit_in_one_line_leave_the_job_running(stack):
    shell = stack.shell()
    stack.type(shell, "nohup sleep 300 & exit\r")
    assert stack.wait(shell).status == "succeeded"
    until(lambda: sleeps(stack) == {300})


def test_a_stop_ends_the_jobs_of_a_terminal_that_has_exited_and_not_yet_ended():
    spec = LaunchSpec(kind="terminal")
    exited, effects = advance(Lifecycle(State.RUNNING), Exited(Exit(0)), spec)
    for reattached in (True, False):
        assert Effect.END_TREE not in (*effects, *advance(exited, Adopted(reattached), spec).effects)
    life, effects = advance(exited, StopRequested(Cause("stop", "")), spec)
    assert (effects, life.sequence.signals, life.cause) == ((Effect.END_TREE,), ("SIGHUP", "SIGKILL"), None)


def test_the_next_key_resumes_a_first_program_that_has_suspended_itself(stack):
    cases = [
        (stack.start(shell=shlex.join(program("suspends", signal, whom)) + rest, **fields), signal, key)
        for signal, whom, key, rest, fields in (
            ("SIGSTOP", "self", "\x1a", "", {"kind": "terminal"}),
            ("SIGSTOP", "group", "\r", "", {"pty": True}),
            ("SIGSTOP", "self", "\r", "; echo its wrapper", {"kind": "terminal"}),
            ("SIGTSTP", "group", "\x1a", "", {"kind": "terminal"}),
            ("SIGTSTP", "self", "\r", "", {"kind": "terminal"}),
        )
    ]
    for run, signal, key in cases:
        stack.expect(run, "ready")
        for next_key in "xy":
            stack.type(run, key)
            stack.expect(run, "suspended")
            if signal == "SIGSTOP":
                tree = [first := psutil.Process(run.pid), *first.children()]
                until(lambda: any(is_stopped(it.pid) for it in tree), "it to stop")  # noqa: B023
            settle(stack, run)
            assert stack.output(run).endswith(b"suspended "), (signal, key)
            stack.type(run, next_key)
            stack.expect(run, f"resumed got {next_key}")


def test_vim_and_a_suspended_shell_go_on_at_the_next_key_and_a_shells_job_stays_stopped(stack):
    vim, shell = stack.start("vim", "--clean", kind="terminal"), stack.shell()
    shows(stack, vim, "~")
    stack.type(vim, "\x1a")
    settle(stack, vim)
    stack.type(vim, ":echo 6 * 7\r")
    shows(stack, vim, "42")
    settle(stack, vim)
    psutil.Process(vim.pid).suspend()
    until(lambda: is_stopped(vim.pid))
    stack.type(vim, ":q\r")
    assert stack.wait(vim).status == "succeeded"

    stack.type(shell, "sleep 600\r")
    job = until(lambda: descendant(shell.pid, "sleep"))
    stack.type(shell, "\x1a")
    stack.expect(shell, "Stopped")
    stack.type(shell, "suspend\r")
    until(lambda: is_stopped(shell.pid))
    # That Ctrl+Z was the job's, so the keys after it do not resume the shell.
    settle(stack, shell)
    assert is_stopped(shell.pid)
    stack.type(shell, "echo $((6 * 7))\r")
    stack.expect(shell, "42")
    assert is_stopped(job.pid)


def test_keys_wait_in_a_run_that_a_client_has_paused(stack):
    run = stack.start(*program("suspends", "SIGSTOP", "self"), kind="terminal")
    stack.expect(run, "ready")
    stack.call(SendSignal(run.id, "SIGSTOP"))
    until(lambda: is_stopped(run.pid))
    stack.type(run, "x")
    settle(stack, run)
    assert is_stopped(run.pid)
    stack.call(SendSignal(run.id, "SIGCONT"))
    stack.expect(run, "got x")


def test_text_and_enter_submit_to_a_coding_agent_by_every_route(stack):
    agent, deaf = stack.start(*program("coding_agent"), kind="terminal"), stack.shell()
    stack.expect(agent, "ready")
    # These are accepted while it is still busy, and must stay apart when it reads them.
    stack.call(Input(agent.id, b"one", keys=["enter", "space"]))
    stack.type(agent, "two")
    (stack.root / "go").touch()
    stack.cli("send", agent.id, "--key", "enter")
    stack.cli("send", agent.id, "three", "--enter")
    stack.cli("send", agent.id, "--stdin", "--enter", input="x" * 100_000 + "4" * 20)
    with Client(stack.home) as client:
        client.handle(agent.id).write("five", enter=True)
    stack.expect(agent, "five")
    said = ["3 'one'", "4 ' two'", "5 'three'", f"100020 '{'4' * 20}'", "4 'five'"]
    assert stack.output(agent).decode().splitlines()[1:] == [f"submitted {it}" for it in said]

    stack.type(deaf, "stty -icanon; sleep 600\r")
    until(lambda: 600 in sleeps(stack))
    stack.call(Input(deaf.id, b"never read", keys=["enter"]))
    stack.call(Input(deaf.id, keys=["ctrl+c"]))
    stack.expect(deaf, "$ ")


def test_only_a_shell_with_no_script_counts_as_interactive():
    shells = (["/bin/bash"], ["-zsh"], ["bash", "--login", "-i"], ["bash", "--init-file", "a b"])
    others = ([], ["bash", "agent.sh"], ["sh", "-c", "codex"], ["bash", "-lc", "x"], ["ssh"], ["codex"])
    assert [argv for argv in (*shells, *others) if is_interactive_shell(argv)] == list(shells)


@pytest.fixture
def new_agent(tmp_path_factory):
    """Starts an ssh-agent that holds one key with this comment. Gives its process, and the variable that names it."""
    folder, agents = tmp_path_factory.mktemp("ssh"), []

    def start(name):
        socket, key = folder / f"{name}.sock", folder / name
        agents.append(subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE))
        agents[-1].stdout.readline()
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", key], check=True)
        subprocess.run(["ssh-add", "-q", key], env={"SSH_AUTH_SOCK": socket}, check=True)
        return agents[-1], {"SSH_AUTH_SOCK": str(socket)}

    yield start
    for agent in agents:
        agent.kill()
        agent.communicate()


@pytest.mark.crash
def test_a_terminal_gets_the_latest_live_ssh_agent_that_a_client_had(cold_stack, new_agent, monkeypatch):
    def key_of(run):
        return stack.follow(run)[0].split()[-2].decode()

    def terminal(**fields):
        return stack.start("ssh-add", "-l", kind="terminal", **fields)

    (first, at_first), (_, at_second), (third, at_third) = map(new_agent, ("first", "second", "third"))
    cold_stack.env |= at_first
    stack = cold_stack.up()
    from_first_login = terminal(env=at_first, clear_env=True)
    assert key_of(from_first_login) == "first"
    stack.cli("ls", env=stack.env | at_second)
    assert (key_of(terminal()), key_of(terminal(env=at_first))) == ("second", "first")
    stack.cli("ls", env=stack.env | {"TERMBUS_RUN_ID": "old-terminal"})
    assert key_of(terminal()) == "second"
    first.kill()
    first.wait()
    stack.cli("url")
    stack.crash("ptyworker-1")
    assert (key_of(terminal()), key_of(stack.call(Rerun(from_first_login.id)))) == ("second", "second")
    with Client(stack.home) as client:
        monkeypatch.setenv("SSH_AUTH_SOCK", at_third["SSH_AUTH_SOCK"])
        client.run(["true"])
    assert key_of(terminal()) == "third"
    third.terminate()
    third.wait()
    assert key_of(terminal()) == "second"


def test_a_restart_is_in_the_last_folder_or_says_why_not(stack):
    def restarted(*lines, argv=("bash",), **fields):
        shell = stack.start(*argv, kind="terminal", env={"PS1": "$ "}, **fields)
        for line in lines:
            stack.expect(shell, "$ ")
            settle(stack, shell)
            stack.type(shell, line)
        stack.wait(shell)
        return stack.call(Rerun(shell.id))

    sub, outside, workspace = stack.root / "sub", stack.user_home, stack.call(AddWorkspace(str(stack.root))).id
    (sub / "deep").mkdir(parents=True)
    for run, folder in (
        (restarted("cd sub; exit\r"), sub),
        (restarted("cd sub\r", "cd deep && exit 3\r", argv=["sh"], workspace=workspace), sub / "deep"),
        (restarted("cd su\t\r", "\x04"), sub),
        (restarted("cd\rexit\r"), outside),
    ):
        assert (run.cwd, run.warnings) == (str(folder), [])
    confined = restarted("cd ~\r", "exit\r", workspace=workspace)
    assert (confined.cwd, "outside the workspace" in confined.warnings[0]) == (str(stack.root), True)
    unknown = restarted("cd sub\r", 'cd "$OLDPWD"; exit\r')
    assert (unknown.cwd, "may not start in its last folder" in unknown.warnings[0]) == (str(sub), True)
    removed = stack.shell()
    stack.type(removed, "cd sub/deep\r")
    until(lambda: stack.get(removed).current_dir == str(sub / "deep"))
    stack.call(Stop(removed.id))
    (sub / "deep").rmdir()
    assert f"its last folder: the folder {sub}/deep does not exist" in stack.cli("rerun", removed.id).stderr


@pytest.mark.parametrize(
    ("typed", "folder"),
    [
        ("exit\r", "seen"),
        ("cd 'a b' && cd ../c; ls; exit\r", "c"),
        ("\x1b[200~cd ~/c; exit\x1b[201~\r", "c"),
        ("oops\x15cd x\x7fc\rexit\r", "c"),
        ("cd c; exit; cd ..\r", "c"),
        ("echo abcd; exit\r", "seen"),
        ("exit\rcd c\r", "seen"),
        ("cd c", "seen"),
        ("make && cd c; exit\r", None),
        ("(cd c); exit\r", None),
        ("cd -; exit\r", None),
        ("pushd c; exit\r", None),
        ("cd missing; exit\r", None),
        ("\x1b[A\r", None),
        ("x" * 5000 + "\r", None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_last_cd_is_followed_only_where_that_is_sure(tmp_path, typed, folder):
    for name in ("a b", "c"):
        (tmp_path / name).mkdir()
    last = LastFolder("/")
    last.on_input(b"cd somewhere; less file\r", 0)
    last.on_job()
    last.on_input(b"q", 5)
    last.on_prompt(str(tmp_path), 10)
    last.on_input(typed.encode(), 10)
    assert last.at_exit(str(tmp_path / "seen"), str(tmp_path)) == (folder and str(tmp_path / folder))


def test_a_task_that_waits_for_a_person_asks_for_attention_once(stack):
    polls = "import os, select, tty; tty.setcbreak(0); print({}, flush=True); select.select([0, os.pipe()[0]], [], [])"
    lines = {
        "pager": "seq 100 | less",
        "short-pager": "seq 100 | less -X",
        "editor": "vim --clean",
        "question": "printf 'Go on? '; read answer; sleep 600",
        "silent": "sleep 2; cat; true",
        "menu": shlex.join(python(polls.format("'Pick one', end=''"))),
        "watched": "seq 100 | less",
        "server": shlex.join(python(polls.format("'Press h for help'"))),
        "busy": "printf 'Working... '; sleep 600",
    }
    runs = {name: stack.start(shell=line, pty=True) for name, line in lines.items()} | {"shell": stack.shell()}
    stack.call(Resize(runs["watched"].id, 80, 24, viewer="me"))

    def waiting():
        return {name for name, run in runs.items() if stack.get(run).substate == "waiting"}

    asking = {"pager", "short-pager", "editor", "question", "silent", "menu", "watched"}
    until(lambda: waiting() >= asking)
    assert {name for name, run in runs.items() if stack.get(run).attention} == asking
    assert stack.get(runs["question"]).attention.text == "Go on?"
    stack.type(runs["question"], "y\r")
    until(lambda: waiting() == asking - {"question"})
    stack.type(runs["pager"], "q")
    for ended in (stack.wait(runs["pager"]), stack.call(Stop(runs["silent"].id))):
        assert (ended.substate, ended.attention.cause, ended.attention.count) == (None, "waiting", 1)
