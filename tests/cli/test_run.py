import hashlib
import json
import os
import signal
import subprocess

import psutil
import pytest

from termbus_contracts.operations.catalog import Get, ListRuns
from tests.programs.numbered_blocks import blocks
from tests.support.stack import TERMBUS, alive, program
from tests.support.waiting import DEADLINE, until

PIPE = subprocess.PIPE


def begin(stack, *args, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": PIPE, "stderr": PIPE} | options
    return subprocess.Popen([TERMBUS, "run", *args], env=stack.env, cwd=stack.root, **options)


@pytest.mark.usefixtures("cold_stack")
def test_a_gigabyte_reaches_a_slow_reader_with_flat_memory(stack):
    with begin(stack, "--id", "big", "--", *program("numbered_blocks", 1024)) as command:
        pids = [command.pid, stack.service("broker").pid, stack.service("taskworker-1").pid]
        expected, got, sizes = hashlib.sha256(), hashlib.sha256(), []
        for number, block in enumerate(blocks(1024)):
            expected.update(block)
            got.update(command.stdout.read(len(block)))
            if number == 100:
                stack.cli("expect", "big", "--idle", "0.5")
                assert stack.call(Get("big")).status == "running"
            if number % 100 == 0:
                sizes.append([psutil.Process(pid).memory_info().rss for pid in pids])
        assert command.communicate(timeout=DEADLINE) == (b"", b"")
    assert (command.returncode, got.digest()) == (0, expected.digest())
    assert all(max(sampled) - sampled[0] < 50 << 20 for sampled in zip(*sizes, strict=True)), sizes


@pytest.mark.parametrize("flag", ["", "--pty"])
def test_a_reader_that_leaves_ends_it_quietly_and_leaves_nothing(stack, sh, flag):
    done = sh(f"termbus run {flag} -- yes | head -1; echo ${{PIPESTATUS[0]}}")
    assert (done.stdout, done.stderr) == ("y\n141\n", "")
    assert stack.processes() == []


def test_stdin_is_passed_on_unless_refused(sh):
    assert sh("printf abc | termbus run -- wc -c").stdout == "3\n"
    assert sh("printf abc | { termbus run --no-stdin -- wc -c; cat; }").stdout == "0\nabc"
    assert sh("head -c 30000000 /dev/zero | termbus run cat | wc -c").stdout == "30000000\n"
    assert sh("yes | termbus run head -1").stdout == "y\n"
    assert sh("termbus run wc -c <&-").stdout == "0\n"
    assert sh("termbus run echo unseen >&- && termbus ls >&-").returncode == 0


def test_arguments_and_streams_pass_unchanged(stack):
    done = stack.cli("run", "sh", "-c", 'printf "[%s]" "$@"; echo err >&2', "sh", "a b", "$HOME", "; id", "", "--json")
    assert (done.stdout, done.stderr) == ("[a b][$HOME][; id][][--json]", "err\n")


@pytest.mark.parametrize(
    ("args", "code", "told"),
    [
        (["-c", "exit 7"], 7, ""),
        (["-c", "kill -TERM $$"], 143, ""),
        (["--timeout", "0.1", "sleep", "100"], 124, "timeout"),
        (["no-such-program"], 127, "no-such-program: not found"),
        (["--fail-on", "FATAL", "-c", "trap 'exit 0' TERM; echo FATAL >&2; sleep 100 & wait"], 125, "contained"),
    ],
)
def test_run_and_wait_give_each_ending_its_own_code(stack, args, code, told):
    for done in (stack.cli("run", "--id", "it", *args, check=False), stack.cli("wait", "it", check=False)):
        assert done.returncode == code
        assert told in done.stderr if told else not done.stderr


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["wait", "nobody"], "no run 'nobody'"),
        (["run"], "Give a command"),
        (["run", "--timeout", "nan", "true"], "not a time"),
        (["run", "--cwd", "nowhere", "true"], "nowhere"),
        (["run", "--detached", "--pty", "true"], "detached"),
    ],
)
def test_a_failure_of_its_own_is_125_with_the_cause(stack, args, told):
    done = stack.cli(*args, check=False)
    assert (done.returncode, done.stdout) == (125, "")
    assert told in done.stderr


def test_ctrl_c_sends_sigint_first_and_a_second_one_kills(stack):
    with begin(stack, "--id", "it", "--grace", "1m", "--", *program("outlasts_signals")) as command:
        assert command.stdout.readline() == b"ready\n"
        command.send_signal(signal.SIGINT)
        assert command.stdout.readline().startswith(b"SIGINT")
        command.send_signal(signal.SIGINT)
        assert command.wait(DEADLINE) == 130
    assert stack.call(Get("it")).signal == "SIGKILL"


def test_ending_the_command_ends_its_run_even_while_stdout_is_full(stack):
    with begin(stack, "--id", "it", "yes") as command:
        command.stdout.readline()
        command.terminate()
        assert command.wait(DEADLINE) == 143
    assert not alive(stack.call(Get("it")).pid)


def test_ctrl_z_suspends_the_run_and_fg_resumes_it(stack, outer):
    outer.enter("termbus run --id it -c 'echo be$?gun; exec cat'")
    outer.shows("be0gun")
    child = psutil.Process(stack.pid("it"))
    outer.press("C-z")
    outer.shows("Stopped")
    until(lambda: child.status() == psutil.STATUS_STOPPED)
    outer.enter("fg; echo code $?")
    until(lambda: child.status() != psutil.STATUS_STOPPED)
    outer.press("C-d")
    outer.shows("code 0")


def test_a_background_job_is_not_suspended_for_its_stdin(outer):
    outer.enter("termbus run sleep 0.3 & wait $!; echo code $?")
    outer.shows("code 0")


def test_flags_shape_the_environment(stack):
    env = stack.env | {"A_TOKEN": "hunter2", "GONE": "1"}
    flags = ["-e", "NEW=a=b", "-u", "GONE", "--path", "bin"]
    done = stack.cli("run", *flags, "-c", 'echo "$A_TOKEN $NEW ${GONE-unset} ${PATH%%:*}"', env=env)
    assert done.stdout == f"hunter2 a=b unset {stack.root}/bin\n"
    done = stack.cli("run", "--clear-env", "-e", "A_TOKEN", "-c", "echo $A_TOKEN ${GONE-unset}", env=env)
    assert done.stdout == "hunter2 unset\n"
    assert "hunter2" not in stack.cli("ls", "--json").stdout


def test_background_runs_queue_and_a_failure_skips_what_comes_after(stack):
    gate = stack.cli("run", "-b", "--stdin", "pipe", "--id", "gate", "-g", "one", "-c", "read code; exit $code").stdout
    after = json.loads(stack.cli("run", "-b", "--json", "--after", "ga", "true").stdout)
    assert (gate, after["status"], after["after"]) == ("gate\n", "queued", ["gate"])
    assert stack.cli("run", "-g", "one", "--if-busy", "refuse", "true", check=False).returncode == 125
    assert stack.cli("wait", "gate", "--timeout", "0.05", check=False).returncode == 124
    stack.cli("send", "gate", "4", "--enter")
    done = stack.cli("wait", "--json", "gate", after["id"], check=False)
    assert (done.returncode, [run["status"] for run in json.loads(done.stdout)]) == (4, ["failed", "skipped"])


def test_its_own_stop_signals_are_used_and_a_failing_on_stop_is_shown(stack):
    stack.cli("run", "-b", "--id", "it", "--stop-signals", "usr1,TERM", "--on-stop", "exit 9", "sleep", "100")
    done = stack.cli("stop", "it")
    assert done.stdout == "it\tstopped\tSIGUSR1\n"
    assert "on_stop" in done.stderr


def test_a_detached_run_goes_to_the_background(stack):
    id = stack.cli("run", "--detached", "-c", "echo $TERMBUS_DETACHED").stdout.strip()
    assert stack.cli("logs", "-f", id).stdout == "1\n"


def test_a_dry_run_starts_nothing(stack):
    assert "would run touch 'a b'" in stack.cli("run", "--dry-run", "touch", "a b").stdout
    assert (stack.call(ListRuns()).runs, os.listdir(stack.root)) == ([], [])


def test_output_that_cannot_be_written_stops_the_run_and_says_why(stack, sh):
    done = sh("termbus run yes 1</dev/null")
    assert (done.returncode, done.stderr.count("\n"), stack.processes()) == (125, 1, [])


def test_a_pipe_gets_no_queries_from_a_pty_but_the_log_keeps_them(stack):
    assert stack.cli("run", "--pty", "--id", "it", "-n", "-c", r"stty -echo; printf 'a\033[6nb'").stdout == "ab"
    assert stack.cli("logs", "it").stdout == "a\x1b[6nb"
