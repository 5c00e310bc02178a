"""Shell integration leaves the user's start-up files, prompt, history and variables as they were."""

import pytest

from tests.support.commands import ended_commands, run, type_at_prompt
from tests.support.runs import refused, shows

BASHRC = r"""
set -u
alias greet='echo hello'
HISTCONTROL=ignoreboth
report() { printf 'last was %s\n' $?; }
PROMPT_COMMAND=report
PS0='before\n'
# As slow as a theme's, so that a command ends well before the line editor reads again.
PS1='$(sleep 0.05)$ '
"""


@pytest.mark.parametrize("shell", ["bash", "bash-4"])
def test_bash_keeps_the_users_prompt_command_aliases_and_history(stack, open_shell, shell):
    terminal = open_shell(shell, rc=BASHRC)
    assert run(terminal, "greet; (exit 3)") == ("hello\n", 3)
    shows(stack, terminal, "before\nhello\nlast was 3\n$")
    assert run(terminal, ": kept") == ("", 0)
    assert run(terminal, "echo $_ $(env | grep -ci termbus_shell)") == ("kept 0\n", 0)
    for number, keys in enumerate(
        [" echo hidden" + " long" * 30 + "\x01\x06\x06\x04c", "echo twice", "echo twice", "!!"], 4
    ):
        type_at_prompt(terminal, keys + "\r")
        ended_commands(terminal, number)
    assert [it.line for it in terminal.commands(since=3)] == ["echo hidden" + " long" * 30, *["echo twice"] * 3]
    history = run(terminal, "history")[0]
    assert ("greet; (exit 3)" in history, "hidden" in history, "__termbus" in history) == (True, False, False)

    # Neither an empty line, nor a syntax error, nor a failed expansion is a command, or lends its code to the next.
    type_at_prompt(terminal, "\r)\r!nothing\r")
    shows(stack, terminal, "event not found")
    assert run(terminal, "set -x") == ("", 0)
    assert run(terminal, "set +x") == ("+ set +x\n", 0)
    assert len(terminal.commands()) == 10
    if shell == "bash":
        run(terminal, 'PROMPT_COMMAND="true; $PROMPT_COMMAND"')
        assert run(terminal, "(exit 4)") == ("", 4)
        type_at_prompt(terminal, "echo a\necho b; (exit 2)", paste=True, enter=True)
        pasted = ended_commands(terminal, 13)[-1]
        assert (pasted.line, pasted.exit_code) == ("echo a\necho b; (exit 2)", 2)


def test_a_login_shell_loads_what_it_would_have_loaded(stack, open_shell):
    for name in (".bash_profile", ".profile", "zdot/.zshenv", "zdot/.zprofile", "zdot/.zshrc", "zdot/.zlogin"):
        (path := stack.user_home / name).parent.mkdir(exist_ok=True)
        path.write_text(f'LOADED="$LOADED {path.name}"')
    bash = open_shell("bash", "-l", rc="LOADED=wrong", env={"ENV": "mine"})
    line = "shopt -q login_shell && ! shopt -qo posix && echo $LOADED $ENV ${HISTFILE##*/}"
    assert run(bash, line) == (".bash_profile mine .bash_history\n", 0)
    assert bash.run.argv[1:] == ["-l"]
    zsh = open_shell("zsh", "-l", rc="LOADED=wrong", env={"ZDOTDIR": stack.user_home / "zdot"})
    assert run(zsh, "echo $LOADED ${ZDOTDIR:t}") == (" .zshenv .zprofile .zshrc .zlogin zdot\n", 0)


def test_zsh_keeps_the_users_hooks_and_options(stack, open_shell):
    terminal = open_shell("zsh", rc="setopt no_unset\nprecmd() { echo last was $? }\npreexec() { echo before }")
    assert run(terminal, "printf partial; (exit 3)") == ("partial", 3)
    shows(stack, terminal, "last was 3")
    assert run(terminal, "[[ -o bang_hist && ! -o interactive_comments ]]") == ("", 0)
    assert "termbus" not in run(terminal, "fc -l 1")[0]


def test_a_run_without_integration_says_why(cold_stack, stack, client):
    for argv, fields, words in [
        (["sh"], {"kind": "terminal"}, "it runs sh"),
        (["bash", "--norc"], {"kind": "terminal"}, "arguments other than"),
        (["bash"], {"pty": True}, "it is a task"),
        (["sleep", "600"], {}, "on pipes"),
    ]:
        with refused("CONFLICT", words):
            client.start(argv, **fields).exec("true")
    stack.configure("shell_integration = false")
    stack.cli("restart")
    terminal = client.handle(stack.shell().id)
    with refused("CONFLICT", "`shell_integration` is off"):
        terminal.exec("true")
    assert (b"7717" in stack.output(terminal), terminal.commands()) == (False, [])
