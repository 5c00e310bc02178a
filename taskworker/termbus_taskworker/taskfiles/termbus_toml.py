"""The `[tasks.NAME]` tables of termbus.toml."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.file_text import file_error, line_at, parse_toml
from termbus_taskworker.taskfiles.task import ParsedFile, Task, command_text, fixed

FILE = "termbus.toml"

_HEADER = re.compile(r"""^[ \t]*\[[ \t]*tasks[ \t]*\.[ \t]*(?:"(.*?)"|'(.*?)'|([\w-]+))""", re.MULTILINE)
# What other task runners call our fields.
_FIELD_SYNONYMS = {
    **dict.fromkeys(("command", "cmd", "run", "script"), "shell"),
    **dict.fromkeys(("deps", "depends", "depends_on", "dependsOn"), "needs"),
    "args": "argv",
    "dir": "cwd",
}


def parse(text: str, folder: Path) -> ParsedFile:
    document = parse_document(text)
    lines = _header_lines(text)
    tasks = [_task(name, table, lines.get(name)) for name, table in document.get("tasks", {}).items()]
    unknown_key = next((key for key in document if key != "tasks"), None)
    return ParsedFile(tasks, [] if unknown_key is None else [_misplaced(text, unknown_key).message])


def parse_document(text: str) -> dict[str, Any]:
    document = parse_toml(text, FILE)
    if not isinstance(document.get("tasks", {}), dict):
        raise _misplaced(text, "tasks")
    return document


def _has_only_needs(definition: TaskDefinition) -> bool:
    has_command = definition.argv or definition.shell or definition.profile or definition.kind == "terminal"
    return bool(definition.needs) and not has_command


def _contradiction(definition: TaskDefinition) -> str | None:
    if definition.dry_run is not None and not any(definition.dry_run[:1]):
        return "`dry_run` is an empty command"
    if given := [name for name in ("tty_socket", "tty_stdin") if getattr(definition, name)]:
        return f"`{given[0]}` belongs to one caller's terminal, so a saved task cannot have it"
    return None if _has_only_needs(definition) else definition.contradiction()


def _task(name: str, table: Any, line: int | None) -> Task:
    try:
        definition = read_definition(table)
    except TermbusError as error:
        return Task(name, problem=file_error(FILE, line, error.message).message)
    return Task(
        name,
        command_text(definition),
        fixed(definition),
        needs=definition.needs,
        has_dry_run=definition.dry_run is not None,
        saved=definition,
    )


def read_definition(table: Any) -> TaskDefinition:
    if not isinstance(table, dict):
        raise TermbusError("INVALID", 'a task is a table: write [tasks.NAME], and shell = "..." beneath it')
    for key, value in table.items():
        if key not in TaskDefinition.__struct_fields__:
            raise TermbusError("INVALID", f"a task has no field `{key}`{_suggestion(key, value)}")
    if isinstance(env := table.get("env"), dict):
        # Integers and booleans become text. A float is refused, since 3.10 would become 3.1.
        texts = {name: str(value).lower() if isinstance(value, int) else value for name, value in env.items()}
        if not_strings := [name for name, value in texts.items() if not isinstance(value, str)]:
            raise TermbusError("INVALID", f"put the value of `env.{not_strings[0]}` in quotes")
        table = table | {"env": texts}
    definition = wire.validate(table, TaskDefinition, "a field is wrong")
    if why := _contradiction(definition):
        raise TermbusError("INVALID", why)
    return definition


def _suggestion(key: str, value: Any) -> str:
    if similar := get_close_matches(
        _FIELD_SYNONYMS.get(key, key.lower()), TaskDefinition.__struct_fields__, cutoff=0.7
    ):
        return f": did you mean `{similar[0]}`?"
    return ': a name with a dot needs quotes, as in [tasks."a.b"]' if isinstance(value, dict) else ""


def _header_lines(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    line, counted = 1, 0
    for header in _HEADER.finditer(text):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        lines.setdefault("".join(header.groups("")), line)
    return lines


def _misplaced(text: str, key: str) -> TermbusError:
    start = re.search(rf"""^[ \t\["']*{re.escape(key)}\b""", text, re.MULTILINE)
    return file_error(FILE, start and line_at(text, start.start()), f"`{key}` is not a [tasks.NAME] table")
