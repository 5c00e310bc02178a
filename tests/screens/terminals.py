"""Screens on either emulator, and headless xterm.js as their judge."""

import base64
import json
import subprocess
from itertools import pairwise
from pathlib import Path

from termbus_contracts.themes import THEMES
from termbus_ptyworker.screen import Screen

JUDGE = Path(__file__).with_name("judge.cjs")


def new_screen(emulator, cols=80, rows=24, scrollback=5000):
    return Screen(emulator, cols, rows, scrollback, THEMES["dark"])


def cut_cases(emulator, stream, cuts, stale=b"", **size):
    """A case for `judge` at each cut. One screen gives every snapshot, so taking one must not disturb it."""
    screen, fed, cases = new_screen(emulator, **size), 0, []
    for cut in sorted(cuts):
        screen.feed(stream[fed:cut])
        fed = cut
        cases.append({"stream": stream, "cut": cut, "snapshot": screen.snapshot(), "stale": stale})
    return cases


def judge(cases, cols=80, rows=24, scrollback=5000, exact=False):
    """For each case, how its snapshot and the rest of its stream differ from the whole stream.

    `exact` is not for avt, nor for a program that redraws a wrapped line: see the differences in docs/screens.md.
    """
    request = {"cols": cols, "rows": rows, "scrollback": scrollback, "exact": exact, "cases": cases}
    encoded = json.dumps(request, default=lambda data: base64.b64encode(data).decode())
    verdict = subprocess.run(["node", JUDGE], input=encoded, capture_output=True, text=True, check=False)
    assert verdict.returncode == 0, f"the judge failed; has `npm ci` been run in gateway/web?\n{verdict.stderr[-2000:]}"
    return json.loads(verdict.stdout)


def failures(cases, **size):
    return {case["cut"]: found for case, found in zip(cases, judge(cases, **size), strict=True) if found}


def pieces(stream, cuts):
    return [stream[start:end] for start, end in pairwise([0, *sorted(cuts), len(stream)])]
