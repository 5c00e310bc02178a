"""`exec` in each real shell."""

import re

import pytest

from tests.support.commands import ended_commands, run, type_at_prompt
from tests.support.runs import refused
from tests.support.waiting import until

POSIX = ["bash", "bash-4", "zsh"]
SHELLS = [*POSIX, "fish-4", "fish-3", "pwsh"]
VI_MODE = {
    "bash": "set -o vi",
    "zsh": "bindkey -v",
    "fish-4": "fish_vi_key_bindings",
    "pwsh": "Set-PSReadLineOption -EditMode Vi",
}
STARSHIP = {
    "bash": 'eval "$(starship init bash)"',
    "zsh": 'eval "$(starship init zsh)"',
    "fish-4": "starship init fish | source",
    "pwsh": "Invoke-Expression (&starship init powershell)",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_line_runs_as_written_and_gives_its_own_output_and_code(stack, open_shell, shell):
    terminal = open_shell(shell)
    (stack.root / "sub dir").mkdir()
    assert run(terminal, "cd 'sub dir'") == ("", 0)
    assert run(terminal, "/bin/pwd") == (f"{stack.root}/sub dir\n", 0)
    assert run(terminal, "sh -c 'echo out; echo err >&2; exit 7'") == ("out\nerr\n", 7)
    assert run(terminal, "# only a comment") == ("", 0)
    assert run(terminal, "sh -c 'exit 7'") == ("", 7)
    assert run(terminal, "/usr/bin/printf 'no line end'") == ("no line end", 0)
    assert run(terminal, "/bin/echo \"hi!there\" 'a\tb' é漢 # not this") == ("hi!there a\tb é漢\n", 0)
    assert run(terminal, "/bin/echo one\n/bin/echo 'two\nlines'\nsh -c 'exit 3'") == ("one\ntwo\nlines\n", 3)
    assert run(terminal, "/bin/echo " + "x" * 20_000) == ("x" * 20_000 + "\n", 0)
    assert run(terminal, r"/usr/bin/printf '\033[31m10%%\r\033[K55%%\r100%%\033[m\n'") == ("100%\n", 0)
    for wrong in ("/bin/echo 'open", "/bin/echo )", "/bin/echo a |", "if true", "no-such-program"):
        output, code = run(terminal, wrong)
        assert (bool(output.strip()), code != 0) == (True, True), wrong
        assert run(terminal, "/bin/true") == ("", 0)
    if shell in POSIX:
        assert run(terminal, "cat <<'END'\n\t$HOME !! `x`\nEND") == ("\t$HOME !! `x`\n", 0)
        assert run(terminal, "cat <<END\nno end")[0].rstrip().endswith("no end")
        assert run(terminal, "echo last \\")[0].startswith("last")
        assert run(terminal, "(exit 5)") == ("", 5)
        assert run(terminal, "echo $?") == ("5\n", 0)
    assert {it.cwd for it in terminal.commands(since=1)} == {f"{stack.root}/sub dir"}
    assert run(terminal, "exit 9")[1] == 9
    assert terminal.commands()[-1].exit_code == terminal.wait().exit_code == 9
    with refused("CONFLICT", "has ended"):
        terminal.exec("/bin/true")


@pytest.mark.parametrize("shell", ["fish-3", "fish-4"])
def test_in_fish_a_failed_expansion_has_its_code_and_an_assignment_has_not_the_last_ones(open_shell, shell):
    hooks = """
        function after --on-event fish_postexec; echo code $status; end
        function located --on-event fish_postexec; set -g at (status filename); end
    """
    terminal = open_shell(shell, rc=hooks)
    lines = ["rm *.nope", "rm *.nope", "set a b", "$nope", "# comment", "false", "set a b", "sleep 0 &"]
    assert [run(terminal, line)[1] for line in lines] == [124, 124, 0, 123, 0, 1, 0, 0]
    run(terminal, "wait")
    assert [run(terminal, "echo >/no/such")[1] for _ in range(2)] == [1, 1]
    assert run(terminal, "basename -- $at") == ("config.fish\n", 0)
    assert run(terminal, "sh -c 'printf x; exit 5'") == ("x", 5)
    until(lambda: "code 5" in terminal.screen().text, "the user's own hook")


def test_in_powershell_a_code_is_that_of_a_program_only_if_this_line_ran_one(open_shell):
    terminal = open_shell("pwsh")
    lines = ["sh -c 'exit 3'", "Get-Item nope -ea Ignore", "Write-Error x; sh -c 'exit 3'", "Get-Item nope"]
    assert [run(terminal, line)[1] for line in lines] == [3, 1, 3, 1]


def test_in_zsh_no_unfinished_line_is_left_at_a_second_prompt(open_shell):
    terminal = open_shell("zsh")
    for line in ("echo :(", "echo a(b", "echo (a", "echo a && # x", "for x in a b", "echo a |&"):
        run(terminal, line)
        assert run(terminal, "echo next") == ("next\n", 0), line
    output, code = run(terminal, "^a^b")
    assert ("command not found" in output, code) == (True, 127)


@pytest.mark.parametrize("shell", POSIX)
def test_a_shell_whose_stdout_is_redirected_still_takes_lines(stack, open_shell, shell):
    terminal = open_shell(shell)
    run(terminal, "exec >log")
    assert run(terminal, "echo filed; echo shown >&2; (exit 4)") == ("shown\n", 4)
    assert (stack.root / "log").read_text() == "filed\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_a_person_and_a_script_share_a_shell(open_shell, shell):
    terminal = open_shell(shell)
    run(terminal, "/bin/true")
    type_at_prompt(terminal, "/bin/echo half")
    with refused("BUSY", "half typed"):
        terminal.exec("/bin/echo never")
    terminal.write(" typed; sh -c 'exit 4'\r")
    typed = ended_commands(terminal, 2)[-1]
    assert (typed.line, typed.exit_code) == ("/bin/echo half typed; sh -c 'exit 4'", 4)
    assert terminal.command(2).output == "half typed\n"

    type_at_prompt(terminal, "ab\x7f\x7f\r")
    type_at_prompt(terminal, "cd\x7f\x7f")
    assert run(terminal, "/bin/echo cleared") == ("cleared\n", 0)

    running = terminal.exec("sh -c 'echo st$()arted; exec sleep 600'", wait=0).command
    assert (running.number, running.status, running.exit_code) == (4, "running", None)
    terminal.expect("started")
    with refused("BUSY", "is running command 4"):
        terminal.exec("/bin/echo never")
    terminal.write(keys=["ctrl+c"])
    assert terminal.command(4, wait=30).command.exit_code == 130

    run(terminal, "/bin/true")
    type_at_prompt(terminal, "/bin/echo 'open\r")
    with refused("BUSY", "half typed"):
        terminal.exec("/bin/echo never")
    terminal.write("closed'\r")
    assert ended_commands(terminal, 6)[-1].line.split() == ["/bin/echo", "'open", "closed'"]
    assert "never" not in terminal.screen(history=100).text


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish-4", "pwsh"])
def test_it_works_with_starship_and_in_vi_mode(stack, open_shell, shell):
    (stack.user_home / ".config").mkdir()
    (stack.user_home / ".config/starship.toml").write_text(
        'format = "<$status>> "\n[status]\ndisabled = false\nformat = "$status"'
    )
    terminal = open_shell(shell, rc=f"{VI_MODE[shell]}\n{STARSHIP[shell]}")
    assert run(terminal, "sh -c 'echo one; exit 6'") == ("one\n", 6)
    terminal.expect("<6>>")
    type_at_prompt(terminal, "\x1b")
    # A key that follows Escape at once would be taken for Alt and that key.
    terminal.expect(idle=0.6)
    assert run(terminal, "/bin/echo in command mode") == ("in command mode\n", 0)
    terminal.expect("<>>")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish-4", "pwsh"])
def test_marks_in_the_output_and_nested_shells_do_not_count(stack, open_shell, shell):
    terminal, other = open_shell(shell), open_shell(shell)
    for line in ("false", "echo old"):
        run(terminal, line), run(other, line)
    # Not the whole logs: the terminal would answer the editor's queries in them, and so type into the shell.
    marks = re.findall(rb"\x1b]7717;.*?\a", stack.output(terminal) + stack.output(other))
    assert len(marks) > 10
    (stack.root / "logs").write_bytes(b"".join(marks) + b"\x1b]133;D;0\a\x1b]133;A\a")
    output, code = run(terminal, "cat logs; /bin/echo; echo last; sh -c 'exit 3'")
    assert (output.endswith("last\n"), code) == (True, 3)

    (stack.user_home / ".bashrc").write_text("PS1='$ '")
    nested = terminal.exec(shell if shell in POSIX else "bash", wait=0).command
    terminal.answer("$ ", "echo inside$((1 + 1))")
    terminal.answer("inside2", "exit 8")
    assert terminal.command(nested.number, wait=30).command.exit_code == 8
    assert len(terminal.commands()) == 4
