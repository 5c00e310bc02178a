"""A PTY's output as the text that a person would be left reading, on a terminal of endless width and height.

So long lines stay whole and tabs stay tabs, which an emulator's cells would lose, and what is drawn over, as a progress
bar is, comes out in its last state. What a full-screen program draws on the alternate screen is left out.
"""

import codecs
import re

from termbus_contracts.escapes.tokenizer import CSI, EscapeSequence, Tokenizer

_COLOUR = re.compile(rb"\x1b\[[0-;]*m")
_LINE_END = re.compile(r"\r+\n")
_CONTROL = re.compile(r"(\x1b\[K|[\x00-\x08\x0b-\x1f\x7f-\x9f])")
_ALTERNATE_SCREEN = (b"?47", b"?1047", b"?1049")
# No screen is larger, so the cursor moves no further at once.
_MAX_MOVE = 1000
# Each addition copies the line. One that is this long is data, and nothing will draw over it.
_MAX_LINE = 1 << 18
_NOTE_CHARACTERS = 64


class PlainText:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._above: list[str] = []
        """The text above the cursor's line, in pieces of any number of lines."""
        self._line = ""
        self._column = 0
        self._below: list[str] = []
        """The lines under the cursor's, the nearest last."""
        self._rise = 0
        self._highest_rise = 0
        self._alternate = False

    @property
    def unsettled(self) -> str:
        """What `take` holds back, since more output may still change it."""
        return "".join(self._above) + "\n".join([self._line, *reversed(self._below)])

    def feed(self, data: bytes) -> None:
        for token in self._tokenizer.feed(data):
            if isinstance(token, EscapeSequence):
                self._apply(token)
            elif not self._alternate:
                text = self._decoder.decode(_COLOUR.sub(b"", token)).replace("\r\n", "\n")
                parts = _CONTROL.split(_LINE_END.sub("\n", text) if "\r" in text else text)
                for written, control in zip(parts[::2], [*parts[1::2], ""], strict=True):
                    self._write(written)
                    self._control(control)

    def take(self) -> str:
        """The lines that have been finished since the last call, less as many as the cursor has ever gone up."""
        held = [self._pop_above() for _ in range(self._highest_rise) if self._above]
        taken, self._above = "".join(self._above), [f"{line}\n" for line in reversed(held)]
        return taken

    def _write(self, text: str) -> None:
        while self._below and "\n" in text:
            line, _, text = text.partition("\n")
            self._put(line)
            self._move_down()
            self._column = 0
        first, line_feed, rest = text.partition("\n")
        self._put(first)
        if line_feed or len(self._line) > _MAX_LINE:
            whole_lines = rest[: rest.rfind("\n") + 1]
            self._above.append(self._line + line_feed + whole_lines)
            self._line = rest[len(whole_lines) :]
            self._column, self._rise = len(self._line), 0

    def _put(self, text: str) -> None:
        if text:
            start, self._column = self._column, self._column + len(text)
            self._line = self._line[:start].ljust(start) + text + self._line[self._column :]

    def _control(self, control: str) -> None:
        if control == "\r":
            self._column = 0
        elif control == "\b":
            self._column = max(self._column - 1, 0)
        elif control == "\x1b[K":
            self._line = self._line[: self._column]

    def _apply(self, sequence: EscapeSequence) -> None:
        body, final = sequence.body, sequence.end
        if sequence.kind != CSI:
            return
        if body in _ALTERNATE_SCREEN and final in (b"h", b"l"):
            self._alternate = final == b"h"
        elif not self._alternate and not body.strip(b"0123456789;"):
            self._csi(final, min(int(body.partition(b";")[0][:9] or 0), _MAX_MOVE))

    def _csi(self, final: bytes, number: int) -> None:
        count, column = number or 1, self._column
        match final:
            case b"A" | b"F" | b"B" | b"E":
                for _ in range(count):
                    self._move_up() if final in (b"A", b"F") else self._move_down()
                self._column = 0 if final in (b"F", b"E") else column
            case b"C":
                self._column += count
            case b"D":
                self._column = max(column - count, 0)
            case b"G":
                self._column = count - 1
            case b"H" | b"f":
                # Which line that is depends on what was on the screen before, so it counts as a new one.
                self._write("\n" if self._line else "")
            case b"K" | b"J" if number == 0:
                self._line = self._line[:column]
                self._below = [] if final == b"J" else self._below
            case b"K":
                self._line = self._line[column + 1 :].rjust(len(self._line)).rstrip() if number == 1 else ""

    def _move_up(self) -> None:
        self._rise += 1
        self._highest_rise = min(max(self._highest_rise, self._rise), _MAX_MOVE)
        if self._above:
            self._below.append(self._line)
            self._line = self._pop_above()

    def _move_down(self) -> None:
        self._rise = max(self._rise - 1, 0)
        self._above.append(f"{self._line}\n")
        self._line = self._below.pop() if self._below else ""

    def _pop_above(self) -> str:
        before, line_feed, last = self._above.pop().removesuffix("\n").rpartition("\n")
        if line_feed:
            self._above.append(before + line_feed)
        return last


def plain_text(data: bytes) -> str:
    text = PlainText()
    text.feed(data)
    return text.unsettled


def within_limit(text: str, limit: int, missing: int = 0, after_gap: str = "") -> tuple[str, bool]:
    """At most `limit` characters: all of a text, or its head and its tail around a note. Also whether any is left out.

    If `missing` bytes were gone to begin with, `text` is what came before them.
    """
    if not missing and len(text) <= limit:
        return text, False
    room = limit - _NOTE_CHARACTERS if limit >= 2 * _NOTE_CHARACTERS else limit
    tail = after_gap if missing else text
    head = text[: max(room // 2, room - len(tail))]
    tail = tail[max(len(tail) - room + len(head), 0) :]
    if room == limit:
        return head + tail, True
    # Whole lines, unless that would cost more than half.
    if (end := head.rfind("\n") + 1) > len(head) // 2:
        head = head[:end]
    if len(tail) < len(after_gap or text) and (start := tail.find("\n") + 1) < len(tail) // 2:
        tail = tail[start:]
    left_out = missing + len((text + after_gap).encode()) - len((head + tail).encode())
    line_end = "\n" if head and not head.endswith("\n") else ""
    return f"{head}{line_end}[termbus: about {left_out} bytes are left out here]\n{tail}", True
