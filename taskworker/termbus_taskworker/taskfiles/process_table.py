"""One `[processes.NAME]` table of termbus.toml. A fault is reported at the line of the field that has it."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_runtime.patterns import pattern_fault
from termbus_taskworker.taskfiles.process import HIGHEST_PORT, Process, ProcessRules, Ready
from termbus_taskworker.taskfiles.task import command_text, fixed
from termbus_taskworker.taskfiles.termbus_toml import FILE, near_field, read_definition, read_fields
from termbus_taskworker.watching.patterns import parse_glob

_NAME = re.compile(r"\w[\w.-]{0,99}")
_NOT_FOR_PROCESSES = {
    "id": "each start of it is a new run",
    "after": "use `needs`",
    "detached": "it outlives its caller anyway",
    "retries": "use `restart` and `max_restarts`",
}
_RULES = ProcessRules.__struct_fields__
_FIELDS = [name for name in TaskDefinition.__struct_fields__ + _RULES if name not in _NOT_FOR_PROCESSES]
_PROBES = ("port", "http", "output", "command")
# msgspec's words for these name Python's types, and leave out the values that are allowed.
_EXPECTED = {
    "port": f'a number from 1 to {HIGHEST_PORT}, or "auto"',
    "restart": '"on-failure", "always" or "never"',
    "watch": 'a list of globs, such as ["src/**/*.py"]',
    "ready": 'a table, such as { port = true } or { http = "/health" }',
}
_CRON_NICKNAMES = {
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@hourly": "0 * * * *",
}


class _FieldError(Exception):
    def __init__(self, why: str, *path: str) -> None:
        self.why, self.path = why, path


def read_process(name: str, table: Any, line_of: Callable[..., int | None]) -> Process:
    process = Process(name, source=FILE, prefix="termbus", line_of=line_of)
    try:
        _check_keys(name, table)
        definition, process.rules = _definition(table), _rules(table)
    except _FieldError as error:
        process.problem = process.error(error.why, *error.path).message
    else:
        process.command, process.define = command_text(definition) or definition.kind, fixed(definition)
        process.needs = definition.needs
    return process


def _check_keys(name: str, table: Any) -> None:
    if not _NAME.fullmatch(name):
        raise _FieldError(f"{name!r} cannot name a process: use up to 100 letters, digits and _, with . or - inside")
    if not isinstance(table, dict):
        raise _FieldError('a process is a table: write [processes.NAME], and shell = "..." beneath it')
    for key, value in table.items():
        if key in _NOT_FOR_PROCESSES:
            raise _FieldError(f"a process cannot have `{key}`: {_NOT_FOR_PROCESSES[key]}", key)
        if key not in _FIELDS:
            dotted = ': a name with a dot needs quotes, as in [processes."a.b"]' if isinstance(value, dict) else ""
            raise _FieldError(f"a process has no field `{key}`{near_field(key, _FIELDS) or dotted}", key)


def _definition(table: dict[str, Any]) -> TaskDefinition:
    fields = {key: value for key, value in table.items() if key not in _RULES}
    for key, value in fields.items():
        # Each variable of `env` may be on a line of its own.
        parts: dict[tuple[str, ...], Any]
        parts = {(key, name): {name: value[name]} for name in value} if isinstance(value, dict) else {}
        for path, part in (parts or {(key,): value}).items():
            try:
                read_fields({key: part})
            except TermbusError as error:
                raise _FieldError(error.message, *path) from None
    if not any(map(table.get, ("argv", "shell", "profile"))) and table.get("kind") != "terminal":
        raise _FieldError("a process needs a command: give `argv`, `shell` or `profile`")
    if "port" in table and "PORT" in table.get("env", {}):
        raise _FieldError("`port` sets PORT: leave it out of `env`", "env", "PORT")
    try:
        return read_definition(fields)
    except TermbusError as error:
        raise _FieldError(error.message) from None


def _rules(table: dict[str, Any]) -> ProcessRules:
    fields = {key: value for key, value in table.items() if key in _RULES}
    if isinstance(ready := fields.get("ready"), dict):
        for key, value in ready.items():
            if key not in (known := Ready.__struct_fields__):
                advice = near_field(key, known) or f": it has {_listed(known, 'and')}"
                raise _FieldError(f"`ready` has no field `{key}`{advice}", "ready", key)
            _validate({"ready": {key: value}}, None, "ready", key)
    for key, value in fields.items():
        _validate({key: value}, _EXPECTED.get(key), key)
    rules = wire.convert(fields, ProcessRules)
    if rules.ready:
        _check_ready(rules.ready, has_port=rules.port is not None)
    if rules.schedule and rules.restart == "always":
        raise _FieldError('a process with a `schedule` runs at its times: leave out restart = "always"', "restart")
    for glob in rules.watch:
        _check_glob(glob)
    return structs.replace(rules, schedule=rules.schedule and _cron_line(rules.schedule))


def _validate(fields: dict[str, Any], expected: str | None, *path: str) -> None:
    try:
        wire.validate(fields, ProcessRules, "a field is wrong")
    except TermbusError as error:
        raise _FieldError(f"`{path[-1]}` must be {expected}" if expected else error.message, *path) from None


def _check_ready(ready: Ready, has_port: bool) -> None:
    if len(kinds := [kind for kind in _PROBES if getattr(ready, kind) is not None]) != 1:
        given = _listed(kinds, "and") if kinds else "none"
        raise _FieldError(f"`ready` takes one of {_listed(_PROBES, 'or')}, and has {given}", "ready")
    why = None
    if ready.port is False:
        why = "must be a number, or true for the process's own port"
    elif (ready.port is True or (ready.http or "").startswith("/")) and not has_port:
        why = 'means the process\'s own port, and it has none: add port = NUMBER or port = "auto"'
    elif ready.http:
        why = _url_fault(ready.http)
    elif ready.output:
        why = pattern_fault(ready.output)
    elif ready.command is not None and not (ready.command and ready.command[0]):
        why = "is an empty command"
    if why:
        raise _FieldError(f"`ready.{kinds[0]}` {why}", "ready", kinds[0])
    if not ready.timeout:
        raise _FieldError("`ready.timeout` must be more than 0 seconds", "ready", "timeout")


def _url_fault(url: str) -> str | None:
    if re.search(r"[\x00-\x20\x7f]", url):
        return "holds a space or a control character: write a space as %20"
    try:
        # The port may be a variable, which is filled in later.
        parts = urlsplit(re.sub(r":\$\{?\w+\}?", ":1", url))
        if url.startswith("/") or (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            return None
    except ValueError as error:
        return f"is not a valid URL: {error}"
    return "must be a path that starts with /, or a URL that starts with http:// or https://"


def _cron_line(written: str) -> str:
    from cronsim import CronSim, CronSimError

    line = _CRON_NICKNAMES.get(written.strip().lower()) or " ".join(written.split())
    try:
        next(CronSim(line, datetime.now()))
    except StopIteration:
        raise _FieldError("`schedule` names a time that never comes", "schedule") from None
    except (CronSimError, ValueError) as error:
        forms = f"minute, hour, day, month and weekday, with or without seconds first, or {', '.join(_CRON_NICKNAMES)}"
        raise _FieldError(f"`schedule` is not a cron line ({str(error).lower()}): give {forms}", "schedule") from None
    return line


def _check_glob(glob: str) -> None:
    if glob.startswith("~/") or re.match(r"[A-Za-z]:[/\\]", glob):
        raise _FieldError(f"the glob {glob!r} must be a path inside the stack's folder", "watch")
    try:
        parse_glob(glob)
    except TermbusError as error:
        raise _FieldError(error.message, "watch") from None


def _listed(names: Iterable[str], last_word: str) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {last_word} {last}"
