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
        self._quiet = quiet
        self._previews = sys.stdout.isatty()
        self._previewed = False

    def feed(self, data: bytes) -> None:
        if not self._quiet:
            self._text.feed(data)
            self._write(self._text.take(), preview=self._previews)

    def notice(self, message: str) -> None:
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
