"""msgspec's validation errors, in words for someone who typed the value on a command line or in a file.

    Expected `str` of length >= 1 - at `$.name`      becomes      `name` must not be empty

An error of any other form stays as it is. Clients rely on that for an unknown field, by which they know older services.
"""

import re

_TYPES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}
_BOUNDS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}
_UNITS = {"str": "characters", "bytes": "bytes"}


def explain(error: Exception) -> str:
    """What is wrong, and in which field."""
    text = str(error).replace("`$.", "`")
    fault, at, place = text.rpartition(" - at ")
    if not at:
        pattern = _pattern_in_words(text)
        return f"it must be {pattern}" if pattern else text
    rule = _rule(fault)
    return f"{place.replace('`key` in', 'a key of')} must {rule}" if rule else text


def _rule(fault: str) -> str | None:
    if pattern := _pattern_in_words(fault):
        return f"be {pattern}"
    if found := re.fullmatch(r"Expected `(.+)`, got `(\w+)`", fault):
        # In a request, null stands for leaving the field out.
        wanted = [_TYPES.get(it, it) for it in found[1].split(" | ") if it != "null"] or ["null"]
        return f"be {' or '.join(wanted)}, not {_TYPES.get(found[2], found[2])}"
    if re.fullmatch(r"Expected `\w+` of length >= 1", fault):
        return "not be empty"
    if found := re.fullmatch(r"Expected `(\w+)` of length ([<>]=) (\d+)", fault):
        return f"have {_BOUNDS[found[2]]} {found[3]} {_UNITS.get(found[1], 'items')}"
    if found := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", fault):
        return f"be {_BOUNDS[found[1]]} {found[2].removesuffix('.0')}"
    if found := re.fullmatch(r"Invalid enum value (.+)", fault):
        return f"be one of its known values, not {found[1]}"
    return None


def _pattern_in_words(fault: str) -> str | None:
    """For the regular expressions in `fields`."""
    if not fault.startswith("Expected `str` matching regex"):
        return None
    if "A-Za-z0-9][" in fault:
        return "1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit"
    if "x00=" in fault:
        return "a variable's name, without `=` or NUL"
    return "text without NUL characters" if "x00" in fault else None
