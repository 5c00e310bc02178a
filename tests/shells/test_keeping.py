"""Commands are kept with their run, within limits, and through the death of any service."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from termbus_contracts.operations.commands import Exec, ListCommands
from tests.support.commands import run
from tests.support.crash_points import CrashPoints
from tests.support.runs import refused, subscription

SHELL = "termbus_ptyworker.commands.shell.Shell"
STORE = "termbus_ptyworker.commands.store.CommandStore"


def test_a_long_output_gives_its_head_and_its_tail_also_once_the_log_has_lost_the_middle(stack, open_shell):
    terminal = open_shell("bash")
    result = terminal.exec("seq 1000", limit=200)
    head, note, tail = result.output.partition("are left out here]\n")
    assert (result.truncated, len(result.output) <= 200, head[:4], tail[-9:]) == (True, True, "1\n2\n", "999\n1000\n")
    assert terminal.command(1).output == "".join(f"{number}\n" for number in range(1, 1001))

    terminal.exec("seq 3000000", limit=0)
    terminal.exec("exit")
    terminal.wait()
    result = terminal.command(2)
    head, note, tail = result.output.partition("are left out here]\n")
    assert (result.truncated, bool(note), tail.endswith("\n2999999\n3000000\n")) == (True, True, True)
    assert head.split()[:10_000] == [str(number) for number in range(1, 10_001)]
    assert terminal.command(1).truncated
    with refused("NOT_FOUND", "no command 4"):
        terminal.command(4)


def test_commands_are_published_and_paged_and_the_oldest_are_dropped(cold_stack, request):
    cold_stack.configure("[limits]\nterminal_commands = 10")
    stack, terminal = request.getfixturevalue("stack"), request.getfixturevalue("open_shell")("bash")
    with subscription(stack, f"term:{terminal.id}:command") as receive:
        run(terminal, "(exit 3)")
        assert [(body["status"], body["exit_code"]) for _, body in (receive(), receive())] == [
            ("running", None),
            ("ended", 3),
        ]
    for number in range(2, 25):
        run(terminal, f"echo {number}")
    assert [it.line for it in terminal.commands()] == [f"echo {number}" for number in range(15, 25)]
    assert [it.number for it in stack.call(ListCommands(terminal.id, since=20, limit=2)).commands] == [21, 22]
    for line in (" \n", "\udcff"):
        with refused("INVALID", "the line is"):
            terminal.exec(line)

    again = [stack.call(Exec(terminal.id, "echo once; exit 5"), key="same") for _ in range(2)]
    assert [(it.command.number, it.command.exit_code) for it in again] == [(25, 5)] * 2


@pytest.mark.crash
def test_a_line_runs_once_and_gives_its_result_whenever_a_service_dies(cold_stack, request):
    steps = [
        f"after {SHELL}.offer",
        "before termbus_workercore.io.input.RunInput._write",
        "after termbus_workercore.io.input.RunInput._write",
        "after termbus_workercore.storage.output_log.OutputLog.append",
        "after termbus_ptyworker.commands.shell_state._start",
        f"before {STORE}.append",
        f"after {STORE}.append",
    ]
    points = CrashPoints(cold_stack, steps)
    stack, terminal = request.getfixturevalue("stack"), request.getfixturevalue("open_shell")("bash")
    run(terminal, "mkfifo go")
    for number, step in enumerate(steps):
        points.arm(step)
        assert run(terminal, f"echo {number} | tee -a ran; (exit {number})") == (f"{number}\n", number), step
        points.wait_for_crash()
    with ThreadPoolExecutor() as pool:
        for service in ("broker", "ptyworker-1"):
            result = pool.submit(run, terminal, f"echo {service} | tee -a ran; cat go; (exit 9)")
            with open(stack.root / "go", "w") as go:
                stack.crash(service, replaced=False)
                go.write("after\n")
            assert result.result() == (f"{service}\nafter\n", 9)
    assert (stack.root / "ran").read_text().split() == [*map(str, range(len(steps))), "broker", "ptyworker-1"]
    assert [it.exit_code for it in terminal.commands()] == [0, *range(len(steps)), 9, 9]
