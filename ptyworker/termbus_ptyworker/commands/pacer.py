"""Holding a command's output back for a caller that wants all of it, since a terminal's log is short.

The terminal is not read while its output is too far ahead of what that caller has. A person shares the terminal, so a
caller that stops asking holds it up for only a few seconds.
"""

import asyncio

from termbus_contracts.operations.commands import PACE_SECONDS
from termbus_workercore.io.output import RunOutput


class Pacer:
    def __init__(self, output: RunOutput, window: int) -> None:
        self._output = output
        self._window = window
        self._ack = 0
        self._expiry: asyncio.TimerHandle | None = None

    def acknowledge(self, offset: int) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._ack = offset
        self._expiry = asyncio.get_running_loop().call_later(PACE_SECONDS, self.release)
        self.apply()

    def apply(self) -> None:
        if self._expiry:
            self._output.pause("pace", self._output.end - self._ack >= self._window)

    def release(self) -> None:
        if self._expiry:
            self._expiry.cancel()
            self._expiry = None
            self._output.pause("pace", False)
