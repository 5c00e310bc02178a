"""Files of NAME=value lines. An error gives the line's number and never its text, which may be a secret.

The format has no standard. Where the dotenvs of Ruby, Compose and Node read a value alike, it is read so here too.
Any other value is read as python-dotenv reads it, so that a password with a `$` in it changes in no new way.
"""

import io
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path

from termbus_taskworker.taskfiles.file_text import MAX_FILE_BYTES, file_error, line_at, read_text

_ASSIGNMENT = re.compile(
    r"""^(?P<name> [ \t]* (?:export[ \t]+)? (?: [\w.]+ (?=:[ \t]) | [^\s=\#]+ ) )
        (?P<separator> :[ \t]+ | [ \t]*=[ \t]* )
        (?: '(?P<single>(?:\\.|[^'\\])*)'
          | "(?P<double>(?:\\.|[^"\\])*)"
          | `(?P<backtick>[^`]*)` (?=[ \t]*(?:\#|$))
        )?""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
_REFERENCE = rf"\$(?:\{{{_NAME}\}}|{_NAME}(?!\}})|(?![0-9A-Za-z_$({{}}]))"
_AGREED_UNQUOTED = re.compile(rf"(?:[^$\\#]|{_REFERENCE})*+")
_AGREED_IN_DOUBLE_QUOTES = re.compile(rf"(?:[^$\\]|\\[$nr]|{_REFERENCE})*+")
_TO_FILL = re.compile(rf"\\(\$)|\$\{{({_NAME})\}}|\$({_NAME})")


def read_env_file(
    folder: Path, name: str, base: Mapping[str, str | None] | None = None, pinned: Mapping[str, str] | None = None
) -> dict[str, str] | None:
    """None if there is no such file. With `base`, variables are filled from earlier lines and then from `base`.

    The file cannot change a value that is `pinned`.
    """
    from dotenv.parser import parse_stream

    if (text := read_text(folder, os.path.expanduser(name))) is None:
        return None
    values: dict[str, str] = {}
    known: ChainMap[str, str | None] = ChainMap({}, dict(pinned or {}), dict(base or {}))
    size = 0
    content = _ASSIGNMENT.sub(_in_python_dotenvs_syntax, text.content)
    for key, value, (written, first_line), error in parse_stream(io.StringIO(content)):
        # dotenv's line number is that of the first blank line above the assignment.
        line = first_line + line_at(written, len(written) - len(written.lstrip())) - 1
        if error or "=" in (key or ""):
            raise file_error(name, line, "expected NAME=value, with any quotes closed")
        if key is None or value is None:
            continue
        quoted = assignment.groupdict() if (assignment := _ASSIGNMENT.search(written)) else {}
        if written.partition("=")[2].lstrip().startswith("'"):
            if (single := quoted.get("single")) and not re.search(r"['$]", single):
                value = single
        elif base is not None:
            parts = list(_filled(value, quoted.get("double"), known))
            if (size := size + sum(map(len, parts))) > MAX_FILE_BYTES:
                raise file_error(name, line, "its values grow too large for an environment")
            value = "".join(parts)
        known[key] = values[key] = pinned.get(key, value) if pinned else value
    return values


def _in_python_dotenvs_syntax(assignment: re.Match[str]) -> str:
    """It knows neither `NAME: value` nor backticks."""
    value = assignment.string[assignment.end("separator") : assignment.end()]
    if assignment["backtick"] is not None:
        value = '"' + re.sub(r'["\\]', r"\\\g<0>", assignment["backtick"]) + '"'
    return assignment["name"] + assignment["separator"].replace(":", "=") + value


def _filled(value: str, in_double_quotes: str | None, known: Mapping[str, str | None]) -> Iterator[str]:
    """`in_double_quotes` is the value as it was written, if it was written so."""
    from dotenv.variables import parse_variables

    agreed = _AGREED_UNQUOTED if in_double_quotes is None else _AGREED_IN_DOUBLE_QUOTES
    if not agreed.fullmatch(in_double_quotes or value):
        yield from (atom.resolve(known) for atom in parse_variables(value))
        return
    position = 0
    for found in _TO_FILL.finditer(value):
        yield value[position : found.start()]
        yield found[1] or known.get(found[2] or found[3]) or ""
        position = found.end()
    yield value[position:]
