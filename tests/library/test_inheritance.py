"""A command has the same traits under termbus as without it: each test compares it with the plain command."""

import gc
import os
import resource
import shlex
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from termbus import TermbusError
from termbus_contracts.operations.catalog import Get, Rerun
from termbus_contracts.operations.tasks import RunTask
from termbus_contracts.runs import RunSpec
from tests.support.stack import PROGRAMS, TERMBUS
from tests.support.waiting import DEADLINE

PROBE = ["env", "--list-signal-handling", "sh", str(PROGRAMS / "traits.sh")]
CPU = max(os.sched_getaffinity(0))
NICE = os.getpriority(os.PRIO_PROCESS, 0)
# `ulimit -x` is left to a test of its own, since it takes the place of the run's mark.
LIMITS = {
    "as": 2**36, "core": 512, "cpu": 900, "data": 2**35, "fsize": 2**30, "memlock": 4096, "msgqueue": 1000,
    "nofile": 300, "nproc": 7000, "rss": 2**34, "rttime": 2**20, "sigpending": 500, "stack": 2**22,
}  # fmt: skip


def in_shell(line):
    return ["sh", "-c", f'{line}; exec "$@"', "sh"]


NO_HUGE_PAGES = "import ctypes, os, signal, sys; ctypes.CDLL(None).prctl(41, *map(ctypes.c_ulong, (1, 0, 0, 0)))"
THEN_EXEC = "; [signal.signal(it, signal.SIG_DFL) for it in (13, 25)]; os.execvp(sys.argv[1], sys.argv[1:])"
# A wrapper, and the option that means the same. Any user may use these.
WRAPPERS = [
    (in_shell("umask 027"), {"umask": "027"}),
    (["nice", "-n", "3"], {"nice": NICE + 3}),
    (["ionice", "-c", "2", "-n", "6"], {"ionice": "best-effort:6"}),
    (["chrt", "--batch", "0"], {"scheduler": "batch"}),
    (["choom", "-n", "987", "--"], {"oom_score_adj": 987}),
    (["env", "--ignore-signal=HUP,USR1,RTMIN+2"], {"ignored_signals": ["SIGHUP", "SIGUSR1", 36]}),
    (["setarch", "linux32", "--addr-no-randomize"], {"personality": 0x40008}),
    (["setpriv", "--no-new-privs"], {"no_new_privs": True}),
    (["numactl", "--interleave=0"], {"memory_policy": "interleave:0"}),
    (in_shell("echo 123456 >/proc/self/timerslack_ns"), {"timer_slack_ns": 123456}),
    (in_shell("echo 7 >/proc/self/coredump_filter"), {"coredump_filter": 7}),
    ([sys.executable, "-IS", "-c", NO_HUGE_PAGES + THEN_EXEC], {"thp_disable": True}),
    (
        ["prlimit", *(f"--{name}={soft}:{2 * soft}" for name, soft in LIMITS.items())],
        {"rlimits": {name: (soft, 2 * soft) for name, soft in LIMITS.items()}},
    ),
    # Last, since a shell may unblock signals.
    (["env", "--block-signal=USR2,RTMAX"], {"blocked_signals": ["SIGUSR2", 64]}),
]
EVERY_WRAPPER = ["taskset", "-c", str(CPU), *(word for wrapper, _ in WRAPPERS for word in wrapper)]


def output(*argv):
    """The lines of both streams, so also any warning of termbus's."""
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT, "text": True, "timeout": 4 * DEADLINE}
    return lines(subprocess.run(argv, stdout=subprocess.PIPE, **options).stdout)


def lines(text):
    return sorted(text.splitlines())


def probed(client, argv=PROBE, **options):
    result = client.run(argv, **options)
    return lines((result.stdout + result.stderr).decode()) + result.run.warnings


def test_each_option_does_what_its_wrapper_does(blocking):
    unwrapped = output(*PROBE)
    assert probed(blocking) == unwrapped
    others = [
        (["ionice", "-c", "3"], {"ionice": "idle"}),
        (["chrt", "--idle", "0"], {"scheduler": "idle"}),
        (["numactl", "--localalloc"], {"memory_policy": "local"}),
        (["numactl", "--membind=0"], {"memory_policy": "bind:0"}),
        (["prlimit", "--nofile=99"], {"rlimits": {"nofile": 99}}),
        (["prlimit", "--locks=77"], {"rlimits": {"locks": 77}}),
        (in_shell("umask 0"), {"umask": 0}),
    ]
    for wrapper, option in WRAPPERS + others:
        # Alone under load, a process with the idle policy might never get through all of the probe.
        argv = ["cut", "-d ", "-f41", "/proc/self/stat"] if option == {"scheduler": "idle"} else PROBE
        assert probed(blocking, argv, **option) == output(*wrapper, *argv) != output(*argv), option
    assert probed(blocking, cpu_affinity=[CPU]) == output("taskset", "-c", str(CPU), *PROBE)
    assert probed(blocking) == unwrapped, "the worker has kept a trait"


def test_uclamp_is_set_where_the_kernel_has_it_and_is_a_warning_elsewhere(blocking):
    plain = output("uclampset", "-m", "0", "-M", "512", *PROBE)
    if not any("max: 512" in line for line in plain):
        plain = [*output(*PROBE), "`uclamp` could not be set to [0, 512]: Operation not supported"]
    assert probed(blocking, uclamp=(0, 512)) == plain


def test_every_wrapper_reaches_every_kind_of_run(stack, as_user):
    probe = shlex.join(PROBE)
    (stack.root / "termbus.toml").write_text(
        f"[tasks.first]\nshell = '{probe} >step 2>&1'\n"
        f"[tasks.probe]\nneeds = ['first']\nargv = {PROBE}\ndry_run = {PROBE}\n"
    )
    script = f"""
import termbus
with termbus.Client() as client:
    def keep(name, handle):
        assert handle.wait().warnings == [], name
        with open(name, "w") as file:
            file.write(handle.run.id)
    keep("pty", client.start({PROBE}, pty=True))
    keep("terminal", client.terminal({PROBE}))
    keep("detached", client.start({PROBE}, detached=True))
    keep("task", client.start_task("probe"))
    stopped = client.start(["sleep", "600"], on_stop={PROBE})
    stopped.stop()
    keep("on_stop", stopped)
    result = client.dry_run_task("probe")
    print((result.stdout + result.stderr).decode(), end="")
"""
    plain = output(*EVERY_WRAPPER, *PROBE)
    assert output(*EVERY_WRAPPER, TERMBUS, "run", "--", *PROBE) == plain
    assert output(*EVERY_WRAPPER, sys.executable, "-c", script) == plain

    def printed(name):
        return lines(stack.output(stack.call(Get((stack.root / name).read_text()))).decode())

    for name in ("pty", "detached", "task", "on_stop"):
        assert printed(name) == plain, name
    assert lines((stack.root / "step").read_text()) == output(*EVERY_WRAPPER, "sh", "-c", probe)
    assert printed("terminal") == [line for line in plain if not line.startswith("HUP")] != plain
    for name in ("detached", "task"):
        again = stack.wait(stack.call(Rerun((stack.root / name).read_text())))
        assert lines(stack.output(again).decode()) == plain, name


def test_what_a_shell_sets_and_opens_reaches_the_command(stack, as_user):
    line = """
        umask 077; trap '' PIPE XFSZ; ulimit -Sx 50; ulimit -Sn 200
        "$@" sh -c 'touch f; stat -c %a f; rm f; env --list-signal-handling grep -e locks -e files /proc/self/limits'
        exec 3>log; echo before >&3
        for flag in "" --pty; do
            ${1:+$1 $2 $flag $3} bash -c 'cat "$0" "$1" >&3; ls /proc/$$/fd/9 >&3' <(echo a) <(echo b) 9</dev/null
        done
        echo after >&3; sed 's/[0-9][0-9]*/N/' log; exec 3>&-
        env -u LC_ALL -u LC_CTYPE LANG=C "$@" sh -c 'printf é | wc -m'
        env -u LC_ALL LC_CTYPE=POSIX "$@" printenv LC_CTYPE
        (ulimit -f 0; "$@" cat <(echo no file is written) | cat)
        nohup stdbuf -oL env -u HOME A=b "$@" sh -c 'env --list-signal-handling | grep -e ^A= -e ^HOME= -e STDBUF'
    """
    plain = output("bash", "-c", line, "bash")
    assert {"600", "2", "POSIX", "a", "b", "_STDBUF_O=L"} < set(plain)
    assert output("bash", "-c", line, "bash", TERMBUS, "run", "--") == plain


def test_the_library_sends_the_traits_of_the_thread_and_of_the_moment(blocking):
    def in_thread():
        os.nice(2)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        return probed(blocking), output(*PROBE)

    with ThreadPoolExecutor() as pool:
        through_termbus, plain = pool.submit(in_thread).result()
    assert through_termbus == plain != output(*PROBE) == probed(blocking)
    before = os.umask(0o057)
    try:
        assert blocking.run(shell="umask").text == "0057\n"
        assert blocking.run(shell="umask", umask=0o002).text == "0002\n"
    finally:
        os.umask(before)


def test_a_task_keeps_its_own_traits_and_takes_the_rest_from_its_request(stack):
    (stack.root / "termbus.toml").write_text(
        "[tasks.a]\nshell = 'umask; nice; ulimit -n; ulimit -t'\npty = false\numask = 0o027\nrlimits.nofile = 100\n"
    )
    request = RunTask(name="a", cwd=str(stack.root), umask="077", nice=NICE + 1, rlimits={"nofile": 50, "cpu": 60})
    assert stack.output(stack.wait(stack.call(request))) == b"0027\n%d\n100\n60\n" % (NICE + 1)


def test_a_task_under_nohup_costs_no_fork_unless_its_worker_could_miss_a_signal():
    spawn = [sys.executable, str(PROGRAMS / "spawn_ignoring.py"), "SIGHUP", "SIGINT"]
    assert output("setsid", "--wait", *spawn) == ["forks 0, the child ignores 3, the worker 0"]
    assert output("setsid", "--wait", *spawn, "SIGTERM") == ["forks 1, the child ignores 4003, the worker 0"]
    assert output("script", "-qec", shlex.join(spawn), os.devnull) == ["forks 1, the child ignores 3, the worker 0"]


def test_a_run_that_ignores_and_blocks_every_signal_is_stopped_all_the_same(blocking):
    names = ["SIGHUP", "SIGINT", "SIGTERM"]
    handle = blocking.start(["sleep", "600"], ignored_signals=names, blocked_signals=names, grace=0.05)
    assert handle.stop().signal == "SIGKILL"


def test_a_run_started_inside_a_run_gets_a_mark_and_a_records_descriptor_of_its_own(blocking):
    # Not the shell's own descriptors, which come and go while it sets up a command.
    show = "grep locks /proc/self/limits; ls -m /proc/self/fd"
    outer, listed, inner, inner_listed = blocking.run(shell=f"{show}; {TERMBUS} run -c '{show}'").text.splitlines()
    assert outer != inner
    assert int(inner.split()[3]) >= 2**62
    assert inner_listed == listed


def test_a_limit_on_memory_below_the_workers_size_lets_a_small_program_start(stack, blocking):
    env = {f"V{number}": "x" * 100_000 for number in range(10)}
    for how in ({}, {"pty": True}, {"detached": True}):
        run = blocking.start(shell="ulimit -v", env=env, rlimits={"as": 20 << 20, "data": 8 << 20}, **how).wait()
        assert (run.status, stack.output(run).strip()) == ("succeeded", b"20480"), how


def test_what_the_worker_cannot_set_is_a_warning_and_the_rest_is_set(stack, blocking):
    for name in ("taskworker-1", "ptyworker-1"):
        resource.prlimit(stack.service(name).pid, resource.RLIMIT_NOFILE, (1000, 1000))
    impossible = {"rlimits": {"nofile": (2**40, 2**40)}, "cpu_affinity": [8000], "ignored_signals": ["SIGINFO"]}
    for how in ({}, {"pty": True}, {"detached": True}):
        run = blocking.start(shell="nice", nice=NICE + 4, **impossible, **how).wait()
        assert (run.status, int(stack.output(run))) == ("succeeded", NICE + 4)
        assert run.warnings == [
            "`cpu_affinity` could not be set to [8000]: Invalid argument",
            '`ignored_signals` could not be set to ["SIGINFO"]: the worker\'s system has no signal SIGINFO',
            f"`rlimits.nofile` could not be set to [{2**40}, {2**40}]: the worker's hard limit is 1000",
        ]


def test_a_wrong_value_is_refused_by_name(stack, blocking):
    for name, value in [
        ("umask", 0o1000), ("umask", "8"), ("umask", "77\n"), ("nice", 21), ("rlimits", {"files": 1}),
        ("rlimits", {"core": -1}), ("rlimits", {"core": [2, 1]}), ("rlimits", {"core": ["unlimited", 1]}),
        ("ionice", "idle:3"), ("scheduler", "fifo"), ("cpu_affinity", []), ("ignored_signals", ["SIGKILL"]),
        ("uclamp", [2, 1]), ("memory_policy", "bind"), ("capabilities", {"ambient": -1}),
    ]:  # fmt: skip
        with pytest.raises(TermbusError, match=name):
            blocking.start(["true"], **{name: value})
        with pytest.raises(TermbusError, match=name):
            stack.call(RunSpec(argv=["true"], **{name: value}))
    for wrong in ([1], [9999], ["3"], list(range(3, 300))):
        with pytest.raises(TermbusError, match="descriptors"):
            blocking.start(["true"], pass_fds=wrong)
    with pytest.raises(TermbusError, match="pass_fds"):
        blocking.start(["true"], pass_fds=[3], detached=True)


def test_a_queued_run_takes_its_descriptors_when_it_starts_and_nothing_stays_open(stack, client):
    for pty in (False, True):
        first = client.start(["cat"], stdin="pipe")
        ours, theirs = socket.socketpair()
        with ours, theirs:
            number = theirs.fileno()
            argv = ["bash", "-c", f"echo passed >&{number}"]
            queued = client.start(argv, pass_fds=[number], after=[first.run.id], pty=pty)
            theirs.close()
            first.close_stdin()
            ours.settimeout(DEADLINE)
            assert (ours.recv(100), ours.recv(100), queued.wait().warnings) == (b"passed\n", b"", [])


def test_a_run_whose_caller_has_let_go_of_its_descriptors_is_warned(blocking):
    first = blocking.start(["cat"], stdin="pipe")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        id = blocking.start(["true"], pass_fds=[theirs.fileno()], after=[first.run.id]).run.id
        theirs.close()
        gc.collect()
        ours.settimeout(DEADLINE)
        assert ours.recv(1) == b""
    first.close_stdin()
    [warning] = blocking.handle(id).wait().warnings
    assert "the caller has gone" in warning


def test_records_get_another_descriptor_when_the_caller_uses_theirs(stack, as_user):
    taken = " ".join(f"{number}>>log" for number in range(3, 9))
    emit = """echo '{"type": "result", "a": 1}' >&$TERMBUS_RECORDS_FD; for n in 3 4 5 6 7 8; do echo $n >&$n; done"""
    for id, flag in (("piped", "-n"), ("pty", "--pty")):
        assert output("sh", "-c", f'"$@" {taken}', "sh", TERMBUS, "run", "--id", id, flag, "-c", emit) == []
        assert stack.call(Get(id)).result == {"type": "result", "a": 1}
    assert (stack.root / "log").read_text().split() == [*"345678"] * 2


@pytest.mark.root
def test_what_only_root_may_set_carries_over_too(as_user, blocking):
    wrappers = ["nice", "-n", "-3", "ionice", "-c", "1", "-n", "7", "setpriv", "--bounding-set", "-net_raw"]
    wrappers += ["--inh-caps", "+chown,+syslog", "--ambient-caps", "+syslog", "--securebits", "+no_setuid_fixup"]
    assert output(*wrappers, TERMBUS, "run", "--", *PROBE) == output(*wrappers, *PROBE) != output(*PROBE)
    policy = ["cut", "-d ", "-f19,40,41", "/proc/self/stat"]
    script = f"import termbus; print(termbus.Client().run({policy}).text, end='')"
    for wrapper in (["chrt", "--rr", "2"], ["nice", "-n", "-3", "chrt", "--reset-on-fork", "--fifo", "2"]):
        forked = output(*wrapper, "sh", "-c", f"{shlex.join(policy)}; true")
        assert output(*wrapper, sys.executable, "-c", script) == forked


@pytest.mark.root
def test_a_caller_that_is_confined_is_told_that_the_run_is_not(as_user):
    wrappers = ["unshare", "--mount", "--net", "--uts", "setpriv", "--regid", "4242", "--groups", "4243"]
    [warning] = output(*wrappers, TERMBUS, "run", "--", "true")
    lacking = "group, supplementary groups, mount namespace, network namespace, UTS namespace"
    assert f"the run does not have its caller's {lacking}" in warning


CHANGES_BETWEEN_STARTS = """
import os, resource, signal, subprocess, sys, termbus

probe = ["sh", "-c", 'echo "$CHANGED"; exec "$@"', "sh", *sys.argv[1:]]
with termbus.Client() as client:
    for change in (
        lambda: os.environ.update(CHANGED="once"),
        lambda: os.environ.update(CHANGED="twice"),
        lambda: os.environ.pop("CHANGED"),
        lambda: os.umask(0o037),
        lambda: resource.setrlimit(resource.RLIMIT_CPU, (800, 900)),
        lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN),
        lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2]),
    ):
        before = client.run(probe)
        change()
        after, plain = client.run(probe), subprocess.run(probe, capture_output=True)
        assert before.stdout + before.stderr != after.stdout + after.stderr == plain.stdout + plain.stderr
"""


def test_what_the_caller_changes_between_two_starts_reaches_the_second(stack):
    subprocess.run([sys.executable, "-c", CHANGES_BETWEEN_STARTS, *PROBE], env=stack.env, check=True, timeout=DEADLINE)
