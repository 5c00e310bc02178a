"""The rules of the built-in profiles for coding agents. docs/waiting.md says against which versions they were tried.

The screen also holds the conversation, in which any words can occur. So each rule for it is tied to the last lines, or
to characters that only the tool itself draws.
"""

from typing import TypedDict

from termbus_contracts.config import Rule


class Rules(TypedDict, total=False):
    waiting: Rule
    working: Rule
    idle: Rule


# The last line that ends in a question mark, if there is one shortly before what follows.
_QUESTION = r"(?:^(?P<text>.*\?)[ │]*\n(?:(?!.*\?[ │]*$).*\n){0,12})?"
_DIALOG_KEYS = r"^.*\b(?i:esc to cancel|enter to (?:confirm|continue|select|submit))\b.*\s*\Z"
_BRAILLE = r"\u2800-\u28ff"


def _near_the_end(pattern: str, lines: int) -> str:
    return rf"{pattern}.*(?:\n.*){{0,{lines}}}\s*\Z"


CLAUDE = Rules(
    # Its title is the same at a dialog as at its prompt.
    waiting=Rule(screen=_QUESTION + "(?:" + _DIALOG_KEYS + "|" + _near_the_end(r"^[ │]+\u276f \d+\. ", 8) + ")"),
    working=Rule(title=rf"^[◐◑◒◓{_BRAILLE}]", screen=_near_the_end(r"· esc to interrupt", 0)),
    idle=Rule(title="^✳", screen=_near_the_end(r"^─+\n\u276f", 8)),
)
CODEX = Rules(
    waiting=Rule(title=r"^\W*Action Required", screen=_QUESTION + _DIALOG_KEYS),
    working=Rule(title=rf"^[{_BRAILLE}]", screen=_near_the_end(r"• esc to interrupt\)", 8)),
    idle=Rule(screen=_near_the_end(r"^\u203a", 12)),
)
GEMINI = Rules(
    waiting=Rule(title=r"^\W*Action Required", screen=_QUESTION + r"^ ?│ +● +\d+\. .*\n(?: ?│.*\n)* ?╰─+╯\s*\Z"),
    working=Rule(title="^[✦⏲]", screen=_near_the_end(r"\(esc to cancel, \d", 10)),
    idle=Rule(title="^◇ +Ready", screen=_near_the_end("Type your message or @path", 6)),
)
OPENCODE = Rules(
    waiting=Rule(screen=r"^ *┃ +△ (?P<text>.+)|" + _near_the_end(r"^ *┃.*\besc dismiss", 2)),
    working=Rule(screen=_near_the_end(r"^ *╹▀+\n.*\besc (?:again to )?interrupt", 1)),
    idle=Rule(screen=r"^ *╹▀"),
)
AIDER = Rules(
    waiting=Rule(screen=r"(?s)\(Y\)es/.{0,80}\]:\Z"),
    idle=Rule(screen=r"^(?:[\w-]+(?: multi)?)?>(?: .*)?\Z"),
)
