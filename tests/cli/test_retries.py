from tests.support.waiting import until

THIRD_TIME = "echo >>n; n=$(wc -l <n); cat; echo try$n; [ $n = 3 ] && rm n"


def test_run_and_task_tell_each_retry_and_leave_piped_input_alone(stack, sh):
    (stack.root / "job").write_text(THIRD_TIME)
    (stack.root / "termbus.toml").write_text(
        '[tasks.step]\nshell = "sh job"\nretries = 2\n[tasks.own]\nshell = "sh job"\nretries = 2\nneeds = ["step"]'
    )
    for verb, runs in (("run --retries 2 sh job", 1), ("run --retries 2 --pty sh job", 1), ("task own", 2)):
        done = sh(f"set -o pipefail; echo left | {{ termbus {verb} && cat; }} | cat")
        assert (done.returncode, done.stdout.split()) == (0, ["try1", "try2", "try3"] * runs + ["left"]), done.stderr
        assert done.stderr.count("try 1 of 3 failed") == done.stderr.count("try 2 of 3 failed") == runs
        assert "failed: exited with code 1. Trying again" in done.stderr
    assert sh("termbus run --retries 9 yes | head -1; termbus ls -lq").stdout == "y\n"
    assert "cannot go with `stdin`" in sh("termbus run --retries 1 --stdin pipe true").stderr


def test_at_a_terminal_each_try_can_prompt_and_ctrl_c_ends_the_tries(stack, outer):
    (stack.root / "job").write_text('echo >>$1; echo "$1$(wc -l <$1)?"; read word </dev/tty; exit 3')
    for name, flag in (("piped", ""), ("pty", "--pty")):
        # Ctrl+C ends the shell's list too, so it is the prompt that shows the exit code.
        outer.enter(f"clear; PS1='{name}=$? '; termbus run --retries 5 {flag} sh job {name}")
        for number in (1, 2):
            outer.shows(f"{name}{number}?")
            outer.enter("no")
        outer.shows(f"{name}3?")
        outer.shows("\ntermbus: try 2 of 6 failed")
        outer.press("C-c")
        outer.shows(f"{name}=130")
        until(lambda: not stack.cli("ls", "-lq").stdout)
