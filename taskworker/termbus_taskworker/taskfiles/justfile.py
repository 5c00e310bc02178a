"""The recipes of a justfile, found in its text, so that a listing needs no `just` and runs nothing."""

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from termbus_taskworker.taskfiles.included_files import IncludedFiles
from termbus_taskworker.taskfiles.task import ParsedFile, tool_task

FILES = ("justfile", "Justfile", "JUSTFILE", ".justfile", ".Justfile")

_STRING = r"""'''.*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|```.*?```|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*|\\\n|[\w-]+|::|:=|\S|\n", re.DOTALL)
_BODY_LINES = re.compile(r"(?:[ \t][^\n]*|\n)*")
_NAME = re.compile(r"[A-Za-z_][\w-]*")
_SYSTEMS = {"linux", "macos", "windows", "unix", "android", "dragonfly", "freebsd", "netbsd", "openbsd"}
_THIS_SYSTEM = {"win32": {"windows"}, "darwin": {"macos", "unix"}}.get(sys.platform, {sys.platform, "unix"})


def parse(text: str, folder: Path) -> ParsedFile:
    included = IncludedFiles(folder)
    is_listed = dict(_recipes(text, "", folder, included))
    parsed = ParsedFile(problems=included.problems)
    for name, listed in is_listed.items():
        (parsed.tasks if listed else parsed.unlisted).append(tool_task(name, ["just", name]))
    return parsed


def _recipes(text: str, file: str, folder: Path, included: IncludedFiles) -> Iterator[tuple[str, bool]]:
    """Each recipe and alias, and whether to list it. `file` is where the text is from, relative to `folder`."""
    for attributes, tokens in _items(text):
        if attributes & _SYSTEMS and not attributes & _THIS_SYSTEM:
            continue
        keyword, *rest = (token for token in tokens if token not in ("@", "?"))
        public = "private" not in attributes
        if _is_recipe(tokens) and _NAME.fullmatch(keyword):
            yield keyword, public and not keyword.startswith("_")
        elif keyword == "alias" and rest[1:2] == [":="] and _NAME.fullmatch(rest[0]):
            yield rest[0], False
        elif keyword == "import" and rest and ":=" not in rest:
            path = _beside(file, rest[-1][1:-1])
            yield from _recipes(included.read(path), path, folder, included)
        elif keyword == "mod" and rest and ":=" not in rest:
            module = _module_file(folder, file, rest[0], rest[-1][1:-1] if rest[1:] else None)
            for name, listed in _recipes(included.read(module), module, folder, included) if module else ():
                yield f"{rest[0]}::{name}", listed and public and not rest[0].startswith("_")


def _items(text: str) -> Iterator[tuple[set[str], list[str]]]:
    """The tokens of each top-level item, with the words of the attributes above it. Recipes' bodies are skipped."""
    attributes: set[str] = set()
    tokens: list[str] = []
    depth = position = 0
    text += "\n"
    while match := _TOKEN.search(text, position):
        token, position = match[0], match.end()
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "\n" and depth <= 0:
            if tokens[:1] == ["["]:
                attributes.update(tokens)
            elif set(tokens) - {"@", "?"}:
                yield attributes, tokens
                attributes = set()
            tokens, depth = [], 0
            position = body.end() if (body := _BODY_LINES.match(text, position)) else position
        elif not token.startswith(("#", "\\", "\n")):
            tokens.append(token)


def _is_recipe(tokens: list[str]) -> bool:
    return next((token for token in tokens if token in (":", ":=")), None) == ":"


def _beside(file: str, path: str) -> str:
    return posixpath.join(posixpath.dirname(file), os.path.expanduser(path))


def _module_file(folder: Path, file: str, name: str, given: str | None) -> str | None:
    candidates = [given or f"{name}.just", *(f"{given or name}/{inner}" for inner in ("mod.just", *FILES))]
    return next((path for path in (_beside(file, path) for path in candidates) if os.path.isfile(folder / path)), None)
