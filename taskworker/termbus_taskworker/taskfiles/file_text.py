"""Reads a task file, in whatever encoding it was saved, and parses JSON and TOML. Errors name the file and line."""

import json
import re
import stat
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from termbus_contracts.config import KIB, MIB
from termbus_contracts.errors import TermbusError

MAX_FILE_BYTES = MIB
# json5 takes about 10 ms a KiB, and meanwhile competes for the GIL with the loop that serves the worker's runs.
_MAX_JSON5_CHARACTERS = 128 * KIB
_TOML_ERROR_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
# Text copied from a web page has these, and they look just like a space or a quote.
_LOOKALIKES = re.compile(r"[\u00a0\u200b\u2018\u2019\u201c\u201d]")


class FileText(NamedTuple):
    content: str
    """With line feeds. `newline` is the line end that the file uses."""
    encoding: str = "utf-8"
    newline: str = "\n"

    def encoded(self) -> bytes:
        return self.content.replace("\n", self.newline).encode(self.encoding)


def file_error(name: str, line: int | None, why: str) -> TermbusError:
    return TermbusError("INVALID", f"{name}, line {line}: {why}" if line else f"{name}: {why}")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def read_text(folder: Path, name: str, errors: str = "strict") -> FileText | None:
    """None if there is no such file. `errors` is as for `bytes.decode`."""
    path = folder / name
    try:
        # Opening a named pipe would wait for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            raise file_error(name, None, "it is not a regular file")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise file_error(name, None, f"it cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise file_error(name, None, f"it is larger than {MAX_FILE_BYTES // KIB} KiB, which is the most that is read")
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise file_error(name, line, "this is not UTF-8 text: save the file as UTF-8") from None
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise file_error(name, line_at(text, text.index("\0")), "it holds a NUL character, so it is not a text file")
    return FileText(text, encoding, newline)


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise file_error(name, None, "it is nested too deeply") from None
    except ValueError as error:
        where = _TOML_ERROR_POSITION.search(str(error))
        line = where and int(where[1] or line_at(text, len(text.rstrip())))
        why = _TOML_ERROR_POSITION.sub("", str(error))
        if line and (lookalike := _LOOKALIKES.search(text.split("\n")[line - 1])):
            why += f" (the line holds a {unicodedata.name(lookalike[0]).lower()}: type the plain character instead)"
        raise file_error(name, line, why) from None


def parse_json(text: str, name: str) -> dict[str, Any]:
    """An object, in JSON that may have comments and trailing commas. The result may be shared: do not change it."""
    try:
        try:
            value = json.loads(text if text.strip() else "{}")
        except json.JSONDecodeError as error:
            if len(text) > _MAX_JSON5_CHARACTERS:
                why = f"{error.msg} (a file over {_MAX_JSON5_CHARACTERS // KIB} KiB must be plain JSON)"
                raise file_error(name, error.lineno, why) from None
            value = _parse_json5(text, name)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        half = f"\\u{ord(error.object[error.start]):04x}"
        raise file_error(name, line_at(text, text.lower().find(half)), f"{half} is only half of a character") from None
    except RecursionError:
        raise file_error(name, None, "it is nested too deeply") from None
    except ValueError:
        raise file_error(name, None, "it holds a number that is too long") from None
    if not isinstance(value, dict):
        raise file_error(name, 1, "expected an object, in { }")
    return value


@lru_cache(maxsize=8)
def _parse_json5(text: str, name: str) -> Any:
    import json5

    value, error, offset = json5.parse(text)
    if error:
        what = "the file ends too early" if offset >= len(text) else "this is not valid JSON"
        column = offset - text.rfind("\n", 0, offset)
        raise file_error(
            name, line_at(text, offset), f"{what} (column {column}): look for a missing comma, quote or bracket"
        )
    # json5 leaves the two halves of an escaped emoji apart, and json joins them.
    return json.loads(json.dumps(value))
