import json
import sys
from contextlib import suppress

import pytest

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.output import GetRecording
from termbus_contracts.operations.process import Resize
from tests.support.runs import python, refused
from tests.support.stack import program
from tests.support.waiting import until


def cast(stack, run):
    header, *events = map(json.loads, stack.cli("recording", run.id).stdout.splitlines())
    return header, events


def test_asciinema_plays_a_recording_back_to_the_same_text(stack):
    code = """
import os, tty
tty.setraw(0); os.write(1, b"go")
for byte in "é🎉".encode(): os.read(0, 1); os.write(1, bytes([byte]))
"""
    run = stack.start(*python(code), pty=True)
    stack.expect(run, "go")
    stack.call(Resize(run.id, 100, 30))
    for count in range(3, 9):
        stack.type(run, "S")
        until(lambda: len(stack.output(run)) == count)  # noqa: B023
    header, events = cast(stack, stack.wait(run))
    assert (header["version"], header["width"], header["height"]) == (2, 80, 24)
    assert [event[1:] for event in events] == [["o", "go"], ["r", "100x30"], ["o", "é"], ["o", "🎉"]]
    (stack.root / "a.cast").write_text(stack.cli("recording", run.id).stdout)
    player = stack.start(sys.executable, "-m", "asciinema", "play", "--speed", "100", "a.cast", pty=True)
    assert stack.follow(player)[0].decode() == "goé🎉"


@pytest.mark.usefixtures("cold_stack")
def test_a_recording_that_kill_9_cut_off_is_valid_and_goes_on(stack):
    run = stack.start(*program("counts_until_told", "stop"), pty=True)
    stack.expect(run, "\n50\n")
    stack.crash("ptyworker-1")
    assert cast(stack, run)[1]
    (stack.root / "stop").touch()
    _, events = cast(stack, stack.wait(run))
    assert "".join(text for _, _, text in events).encode() == stack.output(run)
    assert events == sorted(events, key=lambda event: event[0])


def test_recordings_keep_to_their_budget_and_a_flood_does_not_evict_the_others(cold_stack):
    cold_stack.configure("[limits]\nrecording_bytes = 2_000_000")
    stack = cold_stack.up()
    small, flood = (stack.wait(stack.start("seq", last)) for last in ("3", "3000000"))
    header, events = cast(stack, flood)
    assert header["truncated"]
    assert events[-1][2].endswith("\n3000000\r\n")
    assert cast(stack, small)[1][0][2] == "1\r\n2\r\n3\r\n"
    for _ in range(8):
        last = stack.wait(stack.start("seq", "40000"))

    def evicted():
        try:
            return not stack.call(GetRecording(small.id))
        except TermbusError as error:
            return error.code == "NOT_FOUND"

    def within_budget():
        # A file can be evicted between the listing and the look at it.
        with suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in stack.home.rglob("*.cast")) <= 2_000_000
        return False

    until(evicted)
    until(within_budget)
    assert cast(stack, last)[1]


def test_a_run_can_go_unrecorded(stack):
    run = stack.wait(stack.start("echo", "a", recording=False))
    with refused("NOT_FOUND", "not recorded"):
        stack.call(GetRecording(run.id))


def test_a_small_runs_recording_takes_no_room_and_is_made_from_its_log(stack):
    small, unrecorded = (stack.wait(stack.start("echo", "hi", recording=wanted)) for wanted in (True, False))
    assert [event[1:] for event in cast(stack, small)[1]] == [["o", "hi\r\n"]]
    assert [path.stat().st_size for path in stack.home.rglob("*.cast")] == [0]
    with refused("NOT_FOUND", "no recording"):
        stack.call(GetRecording(unrecorded.id))

    growing = stack.start(shell="echo hi; read line; seq 2000", pty=True)
    stack.expect(growing, "hi")
    assert len(cast(stack, growing)[1]) == 1
    stack.type(growing, "\r")
    assert "".join(text for _, _, text in cast(stack, stack.wait(growing))[1]).encode() == stack.output(growing)
