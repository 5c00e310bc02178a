"""The hooks keep working, whatever options the user sets and however often the start-up file is loaded."""

import venv

import pytest

from tests.support.commands import ended_commands, run, type_at_prompt
from tests.support.runs import refused

FAILING = "sh -c 'echo out; exit 3' && true"
REPORT = "report() { echo last was $?; }\n"


def check(terminal):
    """A failing command has its own line, output and code, both from `exec` and from a person."""
    assert run(terminal, FAILING) == ("out\n", 3)
    number = len(terminal.commands()) + 1
    type_at_prompt(terminal, FAILING + "\r")
    typed = ended_commands(terminal, number)[-1]
    assert (typed.line, terminal.command(number).output, typed.exit_code) == (FAILING, "out\n", 3)


@pytest.mark.parametrize("shell", ["bash", "bash-4"])
def test_bash_keeps_its_hooks(stack, open_shell, shell):
    terminal = open_shell(shell, rc=f"set -eu\n{REPORT}PROMPT_COMMAND=report")
    check(terminal)
    for line in (
        "source ~/.bashrc",
        'PROMPT_COMMAND="echo before; $PROMPT_COMMAND; echo after"' if shell == "bash-4" else "PROMPT_COMMAND+=(:)",
        'PROMPT_COMMAND="echo first; $PROMPT_COMMAND"',
        "source <(echo 'unset PROMPT_COMMAND; PROMPT_COMMAND=(report)')",
    ):
        assert run(terminal, line)[1] == 0
        check(terminal)
    terminal.expect("last was 3")
    assert run(terminal, "set +e; source <(echo return 4) kept; echo $? $_") == ("4 kept\n", 0)
    run(terminal, "alias broken='echo )'")
    for wrong in ("echo 'open", "echo !(no-extglob)", "broken"):
        output, code = run(terminal, wrong)
        assert ("unexpected" in output, code != 0) == (True, True), wrong
        assert run(terminal, FAILING) == ("out\n", 3)

    run(terminal, "shopt -u promptvars")
    with refused("CONFLICT", "promptvars"):
        terminal.exec("true")
    with refused("CONFLICT", "read-only"):
        open_shell(shell, rc="readonly PROMPT_COMMAND=:").exec("true")


def test_zsh_keeps_its_hooks(open_shell):
    terminal = open_shell("zsh", rc=f"{REPORT}precmd_functions=(report)\nPS1='<%?> '")
    check(terminal)
    assert run(terminal, "source ~/.zshrc; (exit 5)") == ("", 5)
    terminal.expect("<5>")
    run(terminal, "setopt ksh_arrays sh_word_split err_exit no_unset")
    check(terminal)


@pytest.mark.parametrize(
    ("shell", "setting", "script"),
    [
        ("fish-3", "abbr -a --position anywhere done gone", "activate.fish"),
        ("fish-4", "abbr -a --position anywhere done gone", "activate.fish"),
        ("pwsh", "Set-PSReadLineOption -EditMode Vi", "Activate.ps1"),
    ],
)
def test_a_new_prompt_or_a_change_to_the_editor_leaves_lines_and_output_alone(
    stack, open_shell, shell, setting, script
):
    venv.create(stack.root / "env", symlinks=True)
    terminal = open_shell(shell)
    assert run(terminal, f"{setting}; . ./env/bin/{script}") == ("", 0)
    terminal.expect("(env)")
    assert run(terminal, "/bin/echo done") == ("done\n", 0)
    assert run(terminal, FAILING) == ("out\n", 3)
    assert run(terminal, "function f { sh }" if shell == "pwsh" else "function f; sh; end") == ("", 0)


@pytest.mark.parametrize("first", ["exec", "typed", "empty"])
def test_powershell_has_its_hooks_from_the_first_line_on(stack, open_shell, first):
    (folder := stack.root / "100%41").mkdir()
    terminal = open_shell("pwsh", rc="Set-StrictMode -Version Latest; Set-Location '100%41'")
    line = "function prompt { 'mine> ' }; sh -c 'env | grep -c TERMBUS_SHELL; exit 3'"
    if first != "exec":
        type_at_prompt(terminal, "\r" if first == "empty" else line + "\r")
    if first != "typed":
        terminal.exec(line)
    [command] = ended_commands(terminal, 1)
    assert (command.line, command.cwd, command.exit_code, terminal.command(1).output) == (line, str(folder), 3, "0\n")
    terminal.expect("mine>")
    assert run(terminal, "$Error.Count") == ("0\n", 0)


def test_powershell_without_its_line_editor_says_so_and_shows_its_prompt(open_shell):
    terminal = open_shell(
        "pwsh", rc="Set-StrictMode -Version Latest; Remove-Module PSReadLine; function prompt { 'ready>' }"
    )
    with refused("CONFLICT", "PSReadLine"):
        terminal.exec("1")
    terminal.expect("ready>")
    assert ".ps1" not in terminal.screen().text


def test_powershell_in_strict_mode_gets_no_error_from_the_hooks(open_shell):
    terminal = open_shell("pwsh", rc="Set-StrictMode -Version Latest")
    assert run(terminal, "$Error.Count") == ("0\n", 0)
    type_at_prompt(terminal, "'%41'\r")
    assert ended_commands(terminal, 2)[-1].line == "'%41'"
