"""Writing a task into termbus.toml or deleting one, and changing nothing else in it."""

import os
import shutil
import threading
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_contracts.workers import WriteTask
from termbus_taskworker.taskfiles.file_text import MAX_FILE_BYTES, FileText, read_text
from termbus_taskworker.taskfiles.removing import without_task
from termbus_taskworker.taskfiles.task_index import TaskIndex
from termbus_taskworker.taskfiles.termbus_toml import FILE, parse_document, read_definition

# Saves run on threads and each rewrites the whole file, so two at once would lose a task.
_write_lock = threading.Lock()


def save_task(folder: Path, request: WriteTask) -> None:
    name = request.name
    if request.merge and request.replace:
        raise TermbusError("INVALID", "give either `merge` or `replace`")
    if request.unset and not request.merge:
        raise TermbusError("INVALID", "`unset` goes only with `merge`")
    with _write_lock:
        text = read_text(folder, FILE) or FileText("")
        before = parse_document(text.content)
        tasks = before.get("tasks", {})
        fields = _fields(folder, request.task)
        if request.merge:
            fields = _merged(tasks.get(name), fields, request.unset)
        if fields.get("cwd") == "." and request.task.cwd:
            del fields["cwd"]
        read_definition(fields)
        if name in tasks and not (request.replace or request.merge):
            raise TermbusError("CONFLICT", f"{FILE} already has a task {name!r}: choose another name, or replace it")
        content = _edited(text.content, name, fields, before | {"tasks": tasks | {name: fields}})
        _write(folder, text._replace(content=content))


def delete_task(folder: Path, name: str) -> None:
    from tomlkit.exceptions import TOMLKitError

    with _write_lock:
        text = read_text(folder, FILE) or FileText("")
        expected: dict[str, Any] = {"tasks": {}} | parse_document(text.content)
        task = TaskIndex(folder, folder).find(name)
        if task.source != FILE or expected["tasks"].pop(task.name, None) is None:
            raise TermbusError("INVALID", f"the task {name!r} is from {task.source}, and termbus edits only {FILE}")
        with suppress(TOMLKitError, ValueError):
            content = without_task(text.content, task.name)
            if {"tasks": {}} | tomllib.loads(content) == expected:
                return _write(folder, text._replace(content=content))
    raise TermbusError("CONFLICT", f"{FILE} is laid out in a way that termbus cannot edit safely: remove it by hand")


def _write(folder: Path, text: FileText) -> None:
    try:
        data = text.encoded()
    except UnicodeEncodeError:
        raise TermbusError("INVALID", f"the task holds bytes that are not text, so {FILE} cannot hold it") from None
    if len(data) > MAX_FILE_BYTES:
        raise TermbusError("TOO_LARGE", f"with this task, {FILE} would be too large to be read")
    _replace_file(Path(os.path.realpath(folder / FILE)), data)


def _fields(folder: Path, definition: TaskDefinition) -> dict[str, Any]:
    if removed := [name for name, value in definition.env.items() if value is None]:
        raise TermbusError("INVALID", f"TOML has no null, so `env.{removed[0]}` cannot be saved: give it a value")
    fields: dict[str, Any] = wire.plain(definition)
    # The file may be shared, so it holds neither this machine's workspace nor the project's absolute path.
    fields.pop("workspace", None)
    if definition.cwd and Path(definition.cwd).is_relative_to(folder):
        fields["cwd"] = Path(definition.cwd).relative_to(folder).as_posix()
    return fields


def _merged(table: Any, given: dict[str, Any], unset: list[str]) -> dict[str, Any]:
    old = table if isinstance(table, dict) else {}
    for key in unset:
        if key in given:
            raise TermbusError("INVALID", f"`{key}` is both given and in `unset`")
        if key not in old and key not in TaskDefinition.__struct_fields__:
            raise TermbusError("INVALID", f"`unset` names `{key}`, which is not a field of a task")
    # A task has one command, so a new one takes the place of one in the other form.
    replaced = {"argv", "profile"} if "shell" in given else {"shell"} if given.keys() & {"argv", "profile"} else set()
    return {key: value for key, value in old.items() if key not in replaced.union(unset)} | given


def _edited(content: str, name: str, fields: dict[str, Any], expected: dict[str, Any]) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    # tomlkit keeps the layout, and tomllib, which is what reads the file, checks that nothing else has changed.
    with suppress(TOMLKitError, ValueError, TermbusError):
        document: Any = tomlkit.parse(content)
        tasks = document.get("tasks", {})
        if isinstance(tasks.get(name), dict):
            below = _detach_closing_comments(tasks[name])
            _update(tasks[name], fields)
            for item in below:
                tasks[name].add(item)
            edited = tomlkit.dumps(document)
        elif name in tasks or isinstance(tasks, tomlkit.items.InlineTable):
            tasks[name] = _item(fields)
            edited = tomlkit.dumps(document)
        else:
            edited = _appended(content, name, fields)
        if parse_document(edited) == expected:
            return edited
    raise TermbusError("CONFLICT", f"{FILE} is laid out in a way that termbus cannot edit safely: add the task by hand")


def _appended(content: str, name: str, fields: dict[str, Any]) -> str:
    import tomlkit

    table = tomlkit.table()
    _update(table, fields)
    above = content.rstrip("\n") + "\n\n" if content.strip() else ""
    return above + tomlkit.dumps({"tasks": {name: table}})


def _detach_closing_comments(table: Any) -> list[Any]:
    """tomlkit counts the comments above the next table as the end of this one, and would add keys beneath them."""
    from tomlkit.items import Table

    if not isinstance(table, Table):
        return []
    body, detached = table.value.body, []
    while body and body[-1][0] is None:
        detached.append(body.pop()[1])
    return (_detach_closing_comments(body[-1][1]) if body else []) + detached[::-1]


def _update(table: Any, fields: dict[str, Any]) -> None:
    """Changes the table one key at a time, so that the comments between its keys stay."""
    for key, value in fields.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update(table[key], value)
        elif key not in table or table[key] != value:
            table[key] = _item(value)
    for key in [key for key in table if key not in fields]:
        del table[key]


def _item(value: Any) -> Any:
    import tomlkit

    if isinstance(value, dict):
        table = tomlkit.inline_table()
        _update(table, value)
        return table
    if isinstance(value, list):
        return [_item(item) for item in value]
    if isinstance(value, str) and "\x1b" in value:
        # tomlkit would write `\e`, which only TOML 1.1 knows.
        escaped = (tomlkit.string(part).as_string()[1:-1] for part in value.split("\x1b"))
        return tomlkit.value('"' + "\\u001b".join(escaped) + '"')
    return value


def _replace_file(path: Path, data: bytes) -> None:
    """Replaces the file atomically, so that a crash or a full disk leaves the old file whole."""
    if path.exists() and not os.access(path, os.W_OK):
        raise TermbusError("FORBIDDEN", f"{path} is read-only")
    temporary = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        with temporary.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        code = "FORBIDDEN" if isinstance(error, PermissionError) else "UNAVAILABLE"
        raise TermbusError(code, f"{path} cannot be written: {error.strerror}") from None
