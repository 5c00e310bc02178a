import json
import re
import subprocess
import sys
import time
from datetime import datetime, timedelta

import click
import pytest

from termbus_cli.arguments import PastTime
from tests.support.stack import TERMBUS
from tests.support.waiting import DEADLINE


def _say(stack, run, text):
    """Have a `cat` print the text."""
    stack.type(run, text)
    stack.expect(run, text)


def test_several_runs_are_merged_in_time_from_any_moment(stack):
    api, db = (stack.start("cat", stdin="pipe", name=name) for name in ("api", "db"))
    for run, text in ((api, "one\n"), (db, "two\n"), (api, "thr")):
        _say(stack, run, text)
    moment = datetime.now()
    for run, text in ((db, "four\n"), (api, "ee\nfive")):
        _say(stack, run, text)

    def logs(*words):
        return stack.cli("logs", *words).stdout.splitlines()

    assert logs("api", "db", api.id) == ["api | one", "db | two", "db | four", "api | three", "api | five"]
    assert logs("api", "db", "-n", "1") == ["db | four", "api | five"]
    assert logs("api", "--since", str(moment)) == ["three", "five"]
    stamped = [line.split(" ", 1) for line in logs("db", "api", "--timestamps", "--since", str(moment))]
    assert [text for _, text in stamped] == ["db | four", "api | three", "api | five"]
    assert all(
        timedelta(milliseconds=-1) < datetime.fromisoformat(at) - moment < timedelta(hours=1) for at, _ in stamped
    )
    chunks = [json.loads(line) for line in logs("api", "db", "--json")]
    assert [chunk["id"] for chunk in sorted(chunks, key=lambda it: it["time"])] == [api.id, db.id] * 2 + [api.id]

    command = [TERMBUS, "logs", "-f", "-t", "-n", "1", "api", "db"]
    with subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE, text=True) as following:
        try:
            assert following.stdout.readline().endswith(" db | four\n")
            _say(stack, api, " and six\n")
            assert re.fullmatch(r"\S+T\S+ api \| five and six\n", following.stdout.readline())
            stack.cli("kill", api.id, db.id)
            assert following.wait(DEADLINE) == 0
        finally:
            following.kill()


def test_at_a_terminal_names_are_aligned_and_no_run_wipes_another(stack, outer):
    first = stack.wait(stack.start(shell="echo kept; echo bad >&2", name="a"))
    stack.wait(stack.start(shell=r"printf '\033[2J\033[H\033[Awiper\n'", name="longer", pty=True))
    twin = stack.wait(stack.start("echo", "twin", name="a"))
    outer.enter(f"termbus logs {first.id} longer --only stdout")
    outer.shows("a      | kept\nlonger | wiper\n")
    assert "\x1b[33mlonger |" in outer.tmux("capture-pane", "-p", "-e")
    assert stack.cli("logs", first.id, twin.id, "--only", "stdout").stdout == f"{first.id} | kept\n{twin.id} | twin\n"


_RESTARTING = """
import termbus
from termbus_cli.merged_output import MergedOutput

with termbus.Client() as client, MergedOutput(client, "abc") as output:
    for name in "abc":
        # The second run's output is there before the first one's, as it is for a follower that has fallen behind.
        second = client.start(["seq", "20001", "40000"], pty=True)
        for run in (client.start(["seq", "20000"], pty=True, after=[second.id]), second):
            output.follow(name, run.id, on_end=lambda _, run, name=name: output.notice(f"{name} {run.status}"))
    output.follow("d", "gone")
    output.wait()
"""


def test_runs_that_are_added_under_one_name_follow_each_other_with_every_line(stack):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": DEADLINE}
    lines = subprocess.run([sys.executable, "-c", _RESTARTING], env=stack.env, **options).stdout.decode().split("\n")
    for name in "abc":
        numbered, ended = [f"{name} | {n}" for n in range(1, 40001)], f"termbus: {name} succeeded"
        own = [line for line in lines if line.startswith((f"{name} | ", ended))]
        assert own == [*numbered[:20000], ended, *numbered[20000:], ended]
    assert "termbus: run gone has been removed, and the rest of its output with it" in lines


def test_a_time_is_a_duration_or_a_local_date_or_time(monkeypatch):
    now = datetime(2026, 5, 17, 12)
    monkeypatch.setattr(time, "time", now.timestamp)
    meanings = {
        "10m": now - timedelta(minutes=10),
        "90": now - timedelta(seconds=90),
        "2026-05-01": datetime(2026, 5, 1),
        "2026-05-01 08:30": datetime(2026, 5, 1, 8, 30),
        "2026-05-01T08:30:00Z": datetime.fromisoformat("2026-05-01T08:30+00:00"),
        "9:15": datetime(2026, 5, 17, 9, 15),
        "23:00:05": datetime(2026, 5, 16, 23, 0, 5),
    }
    for text, meaning in meanings.items():
        assert PastTime().convert(text, None, None) == meaning.timestamp(), text
    for text in ("", "soon", "-5m", "25:00", "2026-13-01", "nan"):
        with pytest.raises(click.BadParameter, match="is not a time such as"):
            PastTime().convert(text, None, None)
