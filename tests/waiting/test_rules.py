"""Profiles' rules. The samples are short imitations of what each tool draws."""

import json
import shutil
import sys

import pytest

from termbus_contracts.config import Config
from termbus_contracts.operations.catalog import Wait
from termbus_ptyworker.waiting.rules import apply_rules, profile_of
from termbus_workercore.launching.profiles import profiles_with_rules
from tests.support.runs import python, refused, shows
from tests.support.stack import PROGRAMS
from tests.support.waiting import until
from tests.waiting.substates import reach

CLAUDE_BOX = "────\n❯ \n────\n  ⏸ manual mode on · "
CODEX_BOX = "\n\n› Ask Codex to do anything\n\n  ? for shortcuts"
OPENCODE_BOX = "  ┃\n  ┃  Build\n  ╹▀▀▀▀\n"
# A substate, a title, a screen, and what a wait asks.
SAMPLES = {
    "claude": [
        (
            "waiting",
            "",
            " Trust it?\n\n ❯ No\n   Yes\n\n enter to confirm · esc to cancel",
            "Trust it?",
        ),
        ("idle", "✳ Claude Code", f"● Is it esc to cancel?\n{CLAUDE_BOX}? for shortcuts", None),
        ("working", "◐ Claude Code", f"✽ Thinking…\n{CLAUDE_BOX}esc to interrupt", None),
        ("waiting", "✳ Claude Code", "❯ ok?\n Proceed?\n ❯ 1. Yes\n   2. No\n\n esc to cancel\n", "Proceed?"),
        ("working", "", f"✽ Thinking…\n{CLAUDE_BOX}esc to interrupt", None),
        ("idle", "", f"● Done.\n{CLAUDE_BOX}? for shortcuts", None),
    ],
    "codex": [
        ("working", "⠸ fix | shop", f"› fix\n\n• Working (2s • esc to interrupt){CODEX_BOX}", None),
        ("waiting", "[ ! ] Action Required | shop", "  Run it?\n› 1. Yes\n  Press enter to confirm", "Run it?"),
        ("idle", "fix Action Required | shop", f"• Done.{CODEX_BOX}", None),
    ],
    "gemini": [
        ("waiting", "◇  Ready (shop)", " │ Trust it?  │\n │ ● 1. Yes   │\n │   2. No    │\n ╰────╯\n", "Trust it?"),
        ("working", "✦  Working… (shop)", " ⠏ Thinking... (esc to cancel, 2s)\n >   Type your message or @path", None),
        ("waiting", "✋  Action Required (shop)", "Shell", "✋  Action Required (shop)"),
        ("idle", "◇  Ready (shop)", "✦ Done.\n >   Type your message or @path", None),
    ],
    "opencode": [
        ("working", "OpenCode", f"{OPENCODE_BOX}   ■■⬝⬝  esc interrupt    ctrl+p commands", None),
        ("waiting", "OC | fix", "  ┃  △ Permission required\n  ┃   Allow once   Reject", "Permission required"),
        ("idle", "OC | fix", f"     Press esc interrupt.\n{OPENCODE_BOX}   ~/shop    ctrl+p commands", None),
    ],
    "aider": [
        ("working", "", "> fix\n   ░█  Waiting for a model", None),
        ("waiting", "", "> fix\nCreate it? (Y)es/(N)o [Yes]: ", "Create it? (Y)es/(N)o [Yes]:"),
        ("working", "", "Create it? (Y)es/(N)o [Yes]: \n", None),
        ("idle", "", "Applied.\narchitect> half a li", None),
    ],
}


@pytest.mark.parametrize("tool", SAMPLES)
def test_the_built_in_rules_tell_each_screen_of_a_tool(tool):
    profile = profile_of([["node", "--no-warnings", f"/usr/bin/{tool}"]], profiles_with_rules(Config()))
    for substate, title, screen, asks in SAMPLES[tool]:
        sign = apply_rules(profile, title, screen.rstrip(" "), 10)
        assert (sign.substate if sign else "working") == substate, screen
        assert asks in (None, sign and sign.text)
    assert profile_of([["vim", tool], ["sh", "-c", tool]], profiles_with_rules(Config())) is None


def test_the_rules_hold_for_a_tool_that_is_started_from_a_shell_and_never_goes_quiet(stack):
    runs = {}
    for tool, samples in SAMPLES.items():
        shutil.copy(PROGRAMS / "replays_screens.py", stack.root / tool)
        (stack.root / f"{tool}.json").write_text(json.dumps([sample[1:3] for sample in samples[:4]]))
        runs[tool] = stack.shell()
        stack.type(runs[tool], f"{sys.executable} -IS {tool} {tool}.json\r")
    for step in range(4):
        for tool in (tool for tool in runs if step < len(SAMPLES[tool])):
            substate, _, screen, asks = SAMPLES[tool][step]
            shows(stack, runs[tool], screen.strip().split("\n")[-1].strip())
            until(lambda: stack.get(runs[tool]).foreground == tool)  # noqa: B023
            run = reach(stack, runs[tool], substate) if substate != "working" else stack.get(runs[tool])
            assert (run.substate, asks and run.attention.text) == (substate, asks), (tool, step)
            stack.type(run, "\r")
    for tool, run in runs.items():
        until(lambda: stack.get(run).foreground == "bash")  # noqa: B023
        assert reach(stack, run, "idle").attention.count == sum(it[0] == "waiting" for it in SAMPLES[tool][:4])


def test_a_users_rules_come_before_a_read_and_a_slow_one_is_given_up(cold_stack):
    program, *args = python("input('sql: '); input('commit now '); input('a' * 60 + 'b')")
    cold_stack.configure(f"""
        [limits]
        pattern_seconds = 0.5
        [profiles.db]
        program = {json.dumps(program)}
        args = {json.dumps(args)}
        waiting = {{ screen = '^(?P<text>commit) now\\Z' }}
        working = {{ screen = '^(a|aa)+\\1$' }}
        idle = {{ screen = '^sql:\\Z' }}
    """)
    stack = cold_stack.up()
    run, other = stack.start(profile="db", kind="terminal"), stack.start(*python("input('sql: ')"), kind="terminal")
    reach(stack, run, "idle")
    reach(stack, other, "waiting")
    stack.type(run, "\r")
    assert reach(stack, run, "waiting").attention.text == "commit"
    stack.type(run, "\r")
    with refused("TIMEOUT"):
        stack.call(Wait(run.id, 0, "waiting"))
    assert "limits.pattern_seconds" in reach(stack, run, "waiting").warnings[0]
