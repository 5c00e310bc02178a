"""Reading a line from its echo. bash has no other way to tell one that the user's settings keep out of its history."""

from contextlib import closing

from termbus_contracts.themes import THEMES
from termbus_ptyworker.commands.marks import ECHO_END, PROMPT_END
from termbus_ptyworker.screen import open_screen

_SCROLLBACK = 200


def echoed_line(output: bytes, cols: int, rows: int) -> str:
    """`output` runs from before the prompt to the start of the command."""
    before, found, echo = output.partition(ECHO_END)[0].partition(PROMPT_END)
    if not found:
        return ""
    with closing(open_screen(cols, rows, _SCROLLBACK, THEMES["dark"])) as screen:
        # A view leaves out trailing blanks, so the prompt is read with a character after it.
        screen.feed(before.rpartition(b"\n")[2] + b"\x1b7|")
        prompt = screen.view(_SCROLLBACK, join=True).text[:-1]
        screen.feed(b"\x1b8\x1b[K" + echo)
        shown = "\n" + screen.view(_SCROLLBACK, join=True).text
    # After a list of completions, the prompt and the line are drawn again below it.
    typed, _, below = shown.rpartition("\n" + prompt)[2].strip().partition("\n")
    # bash prints what a `!` has expanded to.
    return below if below and "!" in typed else f"{typed}\n{below}".rstrip()
