"""What the kernel and the screen say about a program that has no rules of its own. No I/O.

A program that is blocked reading its terminal surely waits. One that polls, as a relay such as ssh and anything on an
event loop does, shows nothing in the kernel, so for it the line at the cursor decides.
"""

import re
from typing import NamedTuple

from termbus_contracts.operations.output import ScreenText
from termbus_ptyworker.system.interface import Activity, InputMode
from termbus_workercore.run.substate import IDLE, WAITING, WORKING

# A program that prints and reads by turns, as one that is fed by a script does, is not waiting in between.
QUIET_SECONDS = 0.3
# A guess from the screen alone takes longer, since a slow step can leave any line unfinished for a moment.
GUESS_SECONDS = 1.5

_QUESTION = re.compile(r"\?|[\[(]y(?:es)?/no?\b", re.IGNORECASE)
_PROMPT = re.compile(r"(?:[$#>\u276f]|(?<!\d)%) $")


class Sign(NamedTuple):
    substate: str | None
    text: str = ""
    """What to tell the user about a wait."""
    cause: str = "waiting"
    by_lines: bool = False
    """Only a whole line answers it."""
    full_screen: bool = False
    by_rule: bool = False
    may_be_stale: bool = False
    """It is only what the program last drew, and the program is not blocked reading."""


NO_SIGN = Sign(WORKING)
AT_PROMPT = Sign(IDLE, by_lines=True)
PASSWORD = Sign(WAITING, cause="password", by_lines=True)
SUSPENDED = Sign(WAITING, "It has suspended itself")


def needs_screen(mode: InputMode, activity: Activity, *, task: bool) -> bool:
    """False if `sign_on_screen` would find nothing, whatever the screen shows."""
    return task or activity in (Activity.READING, Activity.UNKNOWN) or mode is not InputMode.LINES


def sign_on_screen(shown: ScreenText, mode: InputMode, activity: Activity, quiet: float, *, task: bool) -> Sign:
    """Nobody is expected at a `task`, so less is needed to say that it waits. `quiet` is in seconds."""
    reads, guess = activity is Activity.READING and mode is not InputMode.TIMED_KEYS, quiet >= GUESS_SECONDS
    if shown.alternate:
        # An editor that someone has left open in a terminal does not need them.
        sign = (
            Sign(WAITING, "It shows a full-screen program", full_screen=True) if task else Sign(IDLE, full_screen=True)
        )
        return sign if guess and (reads or task) else NO_SIGN
    row = "".join(shown.text.split("\n")[shown.cursor.y :][:1])
    before_cursor, text = row.ljust(shown.cursor.x)[: shown.cursor.x], row.strip()
    by_keys = mode in (InputMode.KEYS, InputMode.TIMED_KEYS, InputMode.EDITOR)
    asking = Sign(WAITING, text or "It reads its terminal", by_lines=mode is InputMode.LINES)
    if activity is Activity.RUNNING:
        return NO_SIGN
    # An interpreter, or a shell on another machine.
    if not task and mode is InputMode.EDITOR and _PROMPT.search(before_cursor) and not _QUESTION.search(text):
        return AT_PROMPT
    if reads:
        return asking._replace(by_lines=mode in (InputMode.LINES, InputMode.EDITOR))
    # A server with shortcut keys polls too, but leaves the cursor on a line of its own.
    if not before_cursor.strip() or activity is Activity.SLEEPING:
        return NO_SIGN
    if (by_keys or activity is Activity.UNKNOWN) and _QUESTION.search(text):
        return asking
    return asking if by_keys and guess and (task or before_cursor.endswith(": ")) else NO_SIGN
