"""The one error that crosses the bus, and its codes."""

from typing import Literal

Code = Literal[
    "INVALID", "NOT_FOUND", "CONFLICT", "BUSY", "FORBIDDEN", "TOO_LARGE", "TIMEOUT", "UNAVAILABLE", "INTERNAL"
]


def printable(text: str) -> str:
    """Replace the lone surrogates that stand for undecodable bytes, so that any reader can decode the text."""
    return text.encode(errors="replace").decode()


class TermbusError(Exception):
    """A refusal or a failure. `code` is for programs; `message` names the cause, for people."""

    def __init__(self, code: Code | str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = printable(message)

    def __str__(self) -> str:
        return self.message
