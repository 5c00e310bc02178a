"""Reading a line from its echo. bash has no other way to tell one that the user's settings keep out of its history."""

from contextlib import closing

from termbus_contracts.themes import THEMES
from termbus_ptyworker.commands.marks import PROMPT_END
from termbus_ptyworker.screen import open_screen

_SCROLLBACK = 200


def echoed_line(output: bytes, cols: int, rows: int) -> str:
    """`output` runs from before the prompt to the start of the command."""
    prompt, found, echo = output.rpartition(PROMPT_END)
    if not found:
        return ""
    with closing(open_screen(cols, rows, _SCROLLBACK, THEMES["dark"])) as screen:
        screen.feed(prompt.rpartition(b"\n")[2])
        # A view leaves out trailing blanks, so the prompt is measured with a character after it.
        screen.feed(b"\x1b7|")
        length = len(screen.view(_SCROLLBACK, join=True).text) - 1
        screen.feed(b"\x1b8\x1b[K" + echo)
        return screen.view(_SCROLLBACK, join=True).text[length:].strip()
