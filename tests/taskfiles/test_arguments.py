import json

import pytest

from termbus_contracts.errors import TermbusError
from termbus_taskworker.taskfiles.shells import cmd, powershell

WORDS = ["-k", "a b", "", "it's", '"$HOME"', "; echo no", "*", "back\\", "two\nlines", "#", "--"]
PRINTED = "".join(f"[{word}]" for word in WORDS)
SHOW = "printf '[%s]'"


def test_the_words_reach_the_named_task_of_each_source_and_none_of_its_steps(project):
    project.toml('tasks.argv = { argv = ["printf", "[%s]"], needs = ["web"] }')
    project.write("Procfile", f"web: {SHOW} # the server")
    project.vscode(
        {"label": "process", "command": "printf", "args": ["[%s]"]},
        {"label": "line", "type": "shell", "command": SHOW},
        {"label": "words", "type": "shell", "command": "printf", "args": ["'[%s]'"]},
        {"label": "secret", "type": "shell", "command": "true ${env:A_TOKEN}; " + SHOW},
    )
    for name in project.tasks():
        assert project.printed(name, args=WORDS, env={"A_TOKEN": "x"}) == PRINTED, name
    assert project.steps("argv", args=WORDS)[0] == project.steps("argv")[0]


@pytest.mark.parametrize(
    "line",
    [
        "SHOW # it's a comment",
        "SHOW\n\n# the end\n",
        "SHOW &",
        "SHOW ; ",
        "SHOW 2>&1",
        "true && A=1 SHOW",
        "true | \\\n  SHOW \\\n",
        ": '#' \\# a#b \\ #c \"$(echo ')' # )\n)\" ${#HOME} $((1 << 2)); SHOW",
        "SHOW <<END\nit's # text\nEND\n",
        ": <<-'END'\n\t$1 \"\n\tEND\nSHOW",
        ": '$1' \\$1; SHOW",
        'show() { SHOW "$@"; }; show',
        'SHOW "$@" && true',
        'if true; then SHOW "${@}"; fi',
    ],
)
def test_the_words_go_to_the_last_command_of_a_line_or_where_it_asks_for_them(project, line):
    project.toml(f"tasks.a.shell = {json.dumps(line.replace('SHOW', SHOW))}")
    assert project.printed("a", args=WORDS) == PRINTED


@pytest.mark.parametrize(
    "line",
    ["# nothing", "A=1", "for a; do b; done >log", "(a)", "{ a; }", "a &&", "a 'open", "a \\", "a <<END\nb"],
)
def test_a_line_with_no_place_for_words_refuses_them(project, line):
    project.toml(f"tasks.a.shell = {json.dumps(line)}")
    assert project.spec("a").shell == line
    assert 'write "$@" where they belong' in project.refusal("a", args=["reboot"]).message


def test_a_task_with_no_command_refuses_words(project):
    project.toml('tasks.a.shell = "x"\ntasks.all.needs = ["a"]\ntasks.term.kind = "terminal"')
    for name in ("all", "term"):
        assert "no command of its own" in project.refusal(name, args=["x"]).message


@pytest.mark.parametrize(
    ("dialect", "line", "result"),
    [
        (cmd, "go.exe\r\n", 'go.exe -k "a&b" "it\'s ""x"""'),
        (cmd, 'go "&" 2>&1 & rem why', 'go "&" 2>&1 -k "a&b" "it\'s ""x""" & rem why'),
        (cmd, "if exist a (go)", None),
        (cmd, 'go "open', None),
        (powershell, "go '#' # it's why\n", "go '#' -k 'a&b' 'it''s \"x\"' # it's why\n"),
        (powershell, "if ($a) { go }", None),
    ],
)
def test_the_shells_of_windows_get_their_own_quotes(dialect, line, result):
    words = ["-k", "a&b", 'it\'s "x"']
    if result:
        assert dialect.with_arguments(line, words) == result
    else:
        with pytest.raises(TermbusError, match="can take arguments"):
            dialect.with_arguments(line, words)
