"""Users' text, made safe to show on a terminal or in one field of a line."""

import re

# Control characters, the marks that reorder a line, and the surrogates that stand for undecodable bytes.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def visible(text: str) -> str:
    """The text with each character that a terminal would act on replaced by its escape, as in `\\x1b` and `\\n`."""
    # Most text is printable, and compiling the pattern takes a millisecond.
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)
