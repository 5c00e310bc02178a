"""A user's text or a program's output, as part of a message."""

_QUOTED_CHARACTERS = 200


def quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…")
