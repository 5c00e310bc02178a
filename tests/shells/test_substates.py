"""A shell's prompt is idle, and its own ways of asking are waiting."""

import pytest

from tests.support.waiting import DEADLINE

ASKS = {
    "bash": "read -e -p 'Name: ' a",
    "zsh": "read 'a?Name: '",
    "fish-4": "read -P 'Name? ' a",
    "pwsh": "$a = Read-Host 'Name?'",
}


@pytest.mark.parametrize("program", ASKS)
def test_a_builtin_that_asks_is_waiting_and_the_prompt_is_idle(open_shell, client, program):
    shell = open_shell(program)
    assert shell.wait(DEADLINE, until="idle").substate == "idle"
    shell.exec(ASKS[program], wait=0)
    assert shell.wait(DEADLINE, until="waiting").attention.text.startswith("Name")
    shell.write("me", enter=True)
    assert shell.wait(DEADLINE, until="idle").attention.seen
    if program != "pwsh":
        shell.write(f"exec {shell.run.argv[0]}", enter=True)
        assert shell.wait(DEADLINE, until="idle").attention.count == 1
