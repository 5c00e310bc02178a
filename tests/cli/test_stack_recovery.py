"""Finding out why a stack failed, and bringing it up again."""

import signal

from tests.cli.test_stack import define, foreground, states


def test_after_a_failed_up_grep_finds_each_start_and_the_next_up_owns_what_it_frees(stack, outer):
    db = "test -e fixed || { echo >> tries; echo broken $(wc -l < tries); exit 3; }; echo listening; exec sleep 600"
    define(
        stack,
        {"e2e": {"shell": "true", "needs": ["slow"]}},
        db={"shell": db, "max_restarts": 1, "ready": {"output": "listening"}},
        api={"shell": "echo broken api; exec sleep 600", "needs": ["db"]},
        slow={"shell": "exec sleep 600", "ready": {"output": "never"}},
    )
    assert stack.cli("stack", "up", "-b", "api", check=False).returncode == 1
    (stack.root / "fixed").touch()
    with foreground(stack, "up", "api") as up:
        up.prints("api | broken api")
        assert up.ends(signal.SIGINT) == 130
    assert set(states(stack).values()) == {"stopped"}

    assert stack.cli("grep", "broken", "db").stdout == "broken 2\nbroken 1\n"
    first = stack.cli("grep", "-l", "broken 1").stdout.strip()
    assert stack.cli("grep", "broken", first).stdout == "broken 1\n"

    assert "start it with `termbus stack up db`" in stack.cli("task", "db", check=False).stderr
    outer.enter("termbus task e2e")
    outer.shows("is queued until the stack has slow ready")
