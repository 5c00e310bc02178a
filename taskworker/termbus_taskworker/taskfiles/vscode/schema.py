"""The parts of a tasks.json entry that matter outside the editor, and how an entry inherits them."""

import sys
from typing import Any, Literal

from msgspec import Struct, field

from termbus_contracts import wire
from termbus_contracts.fields import OsText, VariableName

PLATFORM = {"win32": "windows", "darwin": "osx"}.get(sys.platform, "linux")


class Quoted(Struct):
    value: OsText | list[OsText]
    quoting: Literal["escape", "strong", "weak"] = "strong"


class Shell(Struct):
    executable: OsText = ""
    args: list[OsText] = []


class Options(Struct):
    cwd: OsText = ""
    env: dict[VariableName, OsText | int | bool | None] = {}
    shell: Shell = field(default_factory=Shell)


class Reference(Struct):
    """A task named by what it is, and not by its label."""

    type: str = ""
    script: str = ""
    task: str = ""
    path: str = ""


class Entry(Struct, rename="camel"):
    type: str = "process"
    command: OsText | list[OsText] | Quoted = ""
    args: list[OsText | int | Quoted] = []
    options: Options = field(default_factory=Options)
    script: OsText = ""
    path: OsText = ""
    depends_on: str | Reference | list[str | Reference] = []
    depends_order: Literal["parallel", "sequence"] = "parallel"
    is_background: bool = False


def text_of(word: str | int | list[str] | Quoted) -> str:
    if isinstance(word, Quoted):
        return text_of(word.value)
    return " ".join(word) if isinstance(word, list) else str(word)


def for_this_platform(table: dict[str, Any]) -> dict[str, Any]:
    override = table.get(PLATFORM)
    return _laid_over(table, override) if isinstance(override, dict) else table


def read_entry(table: dict[str, Any], top: dict[str, Any]) -> Entry:
    """`top` is the file's own object, whose type, options and command are the defaults of every task."""
    own = {key: value for key, value in for_this_platform(table).items() if value is not None}
    merged = _laid_over({key: top[key] for key in ("type", "options") if top.get(key)}, own)
    if top.get("command") and not {"command", "dependsOn", "script"} & own.keys():
        shared, args = top.get("args", []), own.get("args", [])
        merged["command"] = top["command"]
        merged["args"] = shared + args if isinstance(shared, list) and isinstance(args, list) else None
    return wire.validate(merged, Entry, "a field is wrong")


def _laid_over(beneath: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = beneath | over
    for key in ("options", "env", "shell"):
        if isinstance(beneath.get(key), dict) and isinstance(over.get(key), dict):
            merged[key] = _laid_over(beneath[key], over[key])
    return merged
