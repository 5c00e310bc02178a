"""The errors for a line that cannot take a user's words. They never hold the words, which may be secret."""

from termbus_contracts.errors import TermbusError


def no_place_for_arguments(advice: str = "") -> TermbusError:
    return TermbusError("INVALID", f"its shell line does not end in a command that can take arguments{advice}")


def no_place_for_text(why: str) -> TermbusError:
    return TermbusError("INVALID", f"{why}: give a plainer value, or have the task pass it in `options.env`")
