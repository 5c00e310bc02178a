"""The marks that a shell's script writes into its output, and finding them there. No I/O.

A mark is `ESC ] 7717 ; SECRET ; PROMPT ; KIND ; FIELDS BEL`, which terminals ignore. The secret is the run's own, so
marks from a nested shell or another run's log do not count. PROMPT counts the shell's prompts, so old marks of its own
do not count either. In FIELDS, at least `%`, line feeds and tabs are percent-encoded.

    prompt       CODE;FOLDER   the shell is about to read a line, and the last one exited with this code
    folder       0;FOLDER      the folder that the mark of this prompt left out
    taken        ID            the line of this `exec` is in its editor, and is about to run
    busy         ID            it is not, since the editor holds something else
    start        ENTRY;LINE    output starts here. In bash, ENTRY is the line's number in the history, or 0
    done                       output ends here
    unsupported  REASON        from here on, marks are missing

A shell outlives upgrades with its script loaded, so this format can only grow.
"""

from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from termbus_contracts.config import KIB
from termbus_contracts.events import Chunk

PROMPT_END = b"\x1b]7717;prompt\x07"
ECHO_END = b"\x1b]7717;entered\x07"
"""In bash, the echo of a line lies between these two."""
MAX_MARK_BYTES = 64 * KIB
_PREFIX = "\x1b]7717;{secret};"
_ESC, _BEL = b"\x1b", b"\x07"


class Kind(StrEnum):
    PROMPT = "prompt"
    FOLDER = "folder"
    TAKEN = "taken"
    BUSY = "busy"
    START = "start"
    DONE = "done"
    UNSUPPORTED = "unsupported"


class Mark(NamedTuple):
    kind: str
    prompt: int
    number: int
    """The first field, if that is a number."""
    text: str
    offset: int
    end: int


class MarkFinder:
    def __init__(self, secret: str) -> None:
        self._prefix = _PREFIX.format(secret=secret).encode()
        self._held = b""
        """The end of the output, if that may be the start of a mark."""

    def feed(self, chunk: Chunk) -> list[Mark]:
        data, prefix, found = chunk.data, self._prefix, []
        if self._held:
            data, self._held = self._held + data, b""
        elif _ESC not in data:
            return []
        elif chunk.plain:
            data = data[data.rfind(_ESC) :]
        base, position = chunk.end - len(data), 0
        while (start := data.find(prefix, position)) >= 0 and (end := data.find(_BEL, start)) >= 0:
            # Ctrl+C discards output that is on its way, which can leave a mark without its end.
            start, position = data.rfind(prefix, start, end), end + 1
            if mark := _parse(data[start + len(prefix) : end], base + start, base + position):
                found.append(mark)
        last = data[max(data.rfind(_ESC), position) :]
        if len(last) < MAX_MARK_BYTES and (last.startswith(prefix) or prefix.startswith(last)):
            self._held = last
        return found


def first_prompt_mark(secret: str) -> str:
    """With no folder, which a `folder` mark gives later."""
    return _PREFIX.format(secret=secret) + f"1;{Kind.PROMPT};0;\x07"


def _parse(body: bytes, offset: int, end: int) -> Mark | None:
    try:
        prompt, kind, fields = body.decode(errors="replace").split(";", 2)
        number, _, text = fields.partition(";") if kind != Kind.UNSUPPORTED else ("", "", fields)
        return Mark(kind, int(prompt), int(number or 0), unquote(text), offset, end)
    except ValueError:
        return None
