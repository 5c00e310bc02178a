"""Writing a run's output to this command's own stdout and stderr."""

import os
from contextlib import suppress
from types import TracebackType
from typing import TYPE_CHECKING, Self

from termbus_cli import console
from termbus_contracts.events import Chunk

if TYPE_CHECKING:
    from termbus_cli.keyboard_guard import KeyboardGuard

STDOUT, STDERR = 1, 2


class Display:
    """Writes output unchanged, with two exceptions for a run on a PTY.

    Its terminal queries are removed, since the worker has answered them and the user's terminal would answer again.
    And on exit, the modes that it set in the user's terminal are reset.
    """

    def __init__(self, *, pty: bool, keep_queries: bool = False, keyboard: "KeyboardGuard | None" = None) -> None:
        """`keep_queries` leaves the queries in for a pipe. By default they go, since a pipe may lead to a terminal.

        `keyboard` is that of the `StdinForwarder` that reads the terminal. Without one, the keyboard's modes stay.
        """
        self._keyboard = keyboard
        self._queries = self._guard = None
        if pty:
            # Imported here, so that a run on pipes does not wait for their patterns to compile.
            from termbus_cli.keyboard_guard import KeyboardGuard
            from termbus_cli.screen_guard import ScreenGuard
            from termbus_contracts.escapes.queries import QueryFilter

            self._keyboard = keyboard or KeyboardGuard(forwards_keys=False)
            self._queries = None if keep_queries else QueryFilter()
            self._guard = ScreenGuard(self._keyboard) if os.isatty(STDOUT) else None

    def show(self, chunk: Chunk) -> None:
        if self._guard:
            console.write_all(STDOUT, self._guard.show(chunk.data))
        elif self._queries:
            console.write_all(STDOUT, self._queries.feed(chunk.data, chunk.plain))
        else:
            console.write_all(STDERR if chunk.stream == "stderr" else STDOUT, chunk.data)

    def redraw(self, snapshot: bytes, rows: int) -> None:
        console.write_all(STDOUT, self._guard.redraw(snapshot, rows) if self._guard else snapshot)

    def update_keyboard(self) -> None:
        """Act on what the terminal has answered about its keyboard."""
        if self._keyboard and (changes := self._keyboard.update()):
            console.write_all(STDOUT, changes)

    def erase(self) -> None:
        """Take away the screen that `redraw` has drawn."""
        if self._guard:
            console.write_all(STDOUT, self._guard.erase())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._guard:
            # A terminal that has hung up cannot be written to, and needs no reset.
            with suppress(OSError):
                console.write_all(STDOUT, self._guard.restore())
        elif self._queries and error is None:
            console.write_all(STDOUT, self._queries.flush())
