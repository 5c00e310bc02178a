import json

import pytest

from tests.windows.windows_stack import PYTHON

AWKWARD = ["a&b", "two words", "", "a|b", "<x>", "^", "(x)", "a;b,c=d", "!PATH!", "C:\\with space\\", "é"]


@pytest.fixture(scope="module")
def arguments_seen(stack):
    """What a program gets from a .cmd that hands on its arguments, as npm's launchers do."""
    folder = stack.root / "tools & more"
    folder.mkdir()
    (folder / "show").write_text("#!/bin/sh\n")
    (folder / "show.cmd").write_text(f'@"{PYTHON}" -S -c "import json, sys; print(json.dumps(sys.argv[1:]))" %*\n')
    return lambda *arguments: json.loads(stack.said("show", *arguments, path=[str(folder)]))


def test_each_argument_to_a_cmd_script_stays_one_piece_of_text(arguments_seen):
    assert arguments_seen(*AWKWARD) == AWKWARD


def test_quotes_in_an_argument_start_no_second_command(arguments_seen):
    quoted = ['say "hi"', '"&echo injected&"', 'back\\"slash']
    assert arguments_seen(*quoted) == quoted


@pytest.mark.not_on_wine("its cmd.exe expands % by other rules")
def test_a_percent_sign_in_an_argument_expands_nothing(arguments_seen):
    assert arguments_seen("%PATH%", "100%") == ["%PATH%", "100%"]


def test_a_line_end_in_an_argument_is_refused_before_anything_runs(stack):
    run = stack.wait(stack.start("npm", "one\ntwo"))
    assert (run.exit_code, run.pid) == (126, None)
    assert "line end" in run.message


def test_npm_run_goes_through_the_real_npm_cmd(stack):
    (stack.root / "package.json").write_text(json.dumps({"scripts": {"check": "node check.js"}}))
    (stack.root / "check.js").write_text("console.log('checked é', process.argv.slice(2))", encoding="utf-8")
    run = stack.wait(
        stack.start("npm", "run", "check", "--", "a&b", "x y", env={"npm_config_update_notifier": "false"})
    )
    assert run.status == "succeeded"
    assert "checked é [ 'a&b', 'x y' ]".encode() in stack.output(run)
