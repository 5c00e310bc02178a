"""The `[tasks.NAME]` tables of termbus.toml."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.file_text import file_error, parse_toml
from termbus_taskworker.taskfiles.task import ParsedFile, Task, command_text, fixed
from termbus_taskworker.taskfiles.toml_lines import TomlLines

FILE = "termbus.toml"
TABLES = ("tasks", "processes")

# What other task runners call our fields.
_FIELD_SYNONYMS = {
    **dict.fromkeys(("command", "cmd", "run", "script"), "shell"),
    **dict.fromkeys(("deps", "depends", "depends_on", "dependsOn"), "needs"),
    "args": "argv",
    **dict.fromkeys(("dir", "working_dir"), "cwd"),
    "environment": "env",
    **dict.fromkeys(("healthcheck", "readiness", "readiness_probe"), "ready"),
    "cron": "schedule",
    **dict.fromkeys(("url", "path"), "http"),
    **dict.fromkeys(("log", "pattern", "regex"), "output"),
}


def parse(text: str, folder: Path) -> ParsedFile:
    document = parse_document(text)
    lines = TomlLines(text)
    tables = document.get("tasks", {})
    tasks = [_task(name, table, partial(lines.line, "tasks", name)) for name, table in tables.items()]
    unknown_key = next((key for key in document if key not in TABLES), None)
    return ParsedFile(tasks, [] if unknown_key is None else [misplaced(text, unknown_key).message])


def parse_document(text: str) -> dict[str, Any]:
    document = parse_toml(text, FILE)
    if not isinstance(document.get("tasks", {}), dict):
        raise misplaced(text, "tasks")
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


def _task(name: str, table: Any, line_of: Callable[..., int | None]) -> Task:
    try:
        definition = read_definition(table)
    except TermbusError as error:
        return Task(name, problem=file_error(FILE, line_of(), error.message).message)
    return Task(
        name,
        command_text(definition),
        fixed(definition),
        needs=definition.needs,
        has_dry_run=definition.dry_run is not None,
        saved=definition,
        line_of=line_of,
    )


def read_definition(table: Any) -> TaskDefinition:
    if not isinstance(table, dict):
        raise TermbusError("INVALID", 'a task is a table: write [tasks.NAME], and shell = "..." beneath it')
    for key, value in table.items():
        if key not in TaskDefinition.__struct_fields__:
            raise TermbusError("INVALID", f"a task has no field `{key}`{_suggestion(key, value)}")
    definition = read_fields(table)
    if why := _contradiction(definition):
        raise TermbusError("INVALID", why)
    return definition


def read_fields(table: dict[str, Any]) -> TaskDefinition:
    """Checks the type of each field, and not whether they go together."""
    if isinstance(env := table.get("env"), dict):
        # Integers and booleans become text. A float is refused, since 3.10 would become 3.1.
        texts = {name: str(value).lower() if isinstance(value, int) else value for name, value in env.items()}
        if not_strings := [name for name, value in texts.items() if not isinstance(value, str)]:
            raise TermbusError("INVALID", f"put the value of `env.{not_strings[0]}` in quotes")
        table = table | {"env": texts}
    return wire.validate(table, TaskDefinition, "a field is wrong")


def near_field(key: str, fields: Sequence[str]) -> str:
    """What to add to the error for an unknown key. Empty if no field is like it."""
    synonym = _FIELD_SYNONYMS.get(key)
    similar = [synonym] if synonym in fields else get_close_matches(key.lower(), fields, cutoff=0.7)
    return f": did you mean `{similar[0]}`?" if similar else ""


def _suggestion(key: str, value: Any) -> str:
    dotted = ': a name with a dot needs quotes, as in [tasks."a.b"]' if isinstance(value, dict) else ""
    return near_field(key, TaskDefinition.__struct_fields__) or dotted


def misplaced(text: str, key: str) -> TermbusError:
    meant = (get_close_matches(key.lower(), TABLES) or TABLES)[0]
    return file_error(FILE, TomlLines(text).line(key), f"`{key}` is not a [{meant}.NAME] table")
