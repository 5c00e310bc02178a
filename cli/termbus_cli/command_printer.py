"""Printing a command's output as plain text while it comes.

A line is printed once it is finished, since a progress bar may still draw over it. A terminal also gets the unfinished
line, and has it erased again.
"""

import shutil
import sys
from typing import Self

from termbus import PlainText
from termbus_cli.printing import print_notice


class CommandPrinter:
    def __init__(self, *, quiet: bool) -> None:
        self._text = PlainText()
        self.quiet = quiet
        self.skipped = False
        self._previews = sys.stdout.isatty()
        self._previewed = False

    def feed(self, data: bytes) -> None:
        if not self.quiet:
            self._text.feed(data)
            self._write(self._text.take(), preview=self._previews)

    def skip(self, count: int) -> None:
        """So many bytes are lost. What follows them must not complete a line or a sequence that came before."""
        if not self.quiet:
            unfinished, self._text, self.skipped = self._text.unsettled, PlainText(), True
            self._write(unfinished and unfinished.removesuffix("\n") + "\n")
            print_notice(f"{count} bytes are missing here: the terminal's log lost them before they were read")

    def explain(self, message: str) -> None:
        """Say why nothing comes, with the unfinished line if that is not on show."""
        self._write("")
        unfinished = self._text.unsettled.rpartition("\n")[2].strip()[:200]
        print_notice(f"{message}. It shows: {unfinished}" if unfinished and not self._previews else message)
        self._write("", preview=self._previews)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write(self._text.unsettled)

    def _write(self, text: str, *, preview: bool = False) -> None:
        erase = "\r\x1b[K" if self._previewed else ""
        shown = self._text.unsettled.rpartition("\n")[2].expandtabs() if preview else ""
        width = shutil.get_terminal_size().columns - 1 if shown else 0
        # Half the width leaves room for wide characters, so that the preview never wraps.
        shown = shown[: width if shown.isascii() else width // 2]
        self._previewed = bool(shown)
        sys.stdout.write(erase + text + shown)
        sys.stdout.flush()
