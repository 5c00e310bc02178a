"""A user's text or a program's output, as part of a message."""

_QUOTED_CHARACTERS = 200


def quoted(text: str, most: int = _QUOTED_CHARACTERS) -> str:
    return repr(text if len(text) <= most else text[:most] + "…")
