"""From the entries of tasks.json to tasks."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.package_json import package_manager, script_argv
from termbus_taskworker.taskfiles.task import Found, Surroundings, Task
from termbus_taskworker.taskfiles.text import broken, line_at, parse_json
from termbus_taskworker.taskfiles.vscode.quoting import command_line
from termbus_taskworker.taskfiles.vscode.schema import Entry, Reference, for_this_platform, read_entry, text_of
from termbus_taskworker.taskfiles.vscode.variables import Variables
from termbus_workercore import system

FILE = ".vscode/tasks.json"

_DEFAULT_BUILD = "${defaultBuildTask}"


def parse(text: str, folder: Path) -> Found:
    document = parse_json(text, FILE)
    top = for_this_platform(document)
    if str(top.get("version")).startswith("0."):
        raise broken(FILE, line_at(text, text.find('"version"')), "only version 2.0.0 of the format is read")
    shared, own = document.get("tasks") or [], top.get("tasks") or []
    if not (isinstance(shared, list) and isinstance(own, list)):
        raise broken(FILE, line_at(text, text.find('"tasks"')), "`tasks` must be a list, in [ ]")
    # A platform's own list adds to the shared one, and replaces the tasks that have the same label.
    replaced = set(map(_label, own))
    tables = [table for table in shared if _label(table) not in replaced] + own
    default_build = next((_label(table) for table in tables if _is_default_build(table)), None)
    found = Found()
    for number, table in enumerate(tables, 1):
        if label := _label(table):
            found.tasks.append(_task(label, table, top, folder, default_build or _DEFAULT_BUILD))
        else:
            found.problems.append(broken(FILE, None, f"task number {number} has no `label`").message)
    return found


def _label(table: Any) -> str | None:
    if not isinstance(table, dict):
        return None
    if isinstance(label := table.get("label") or table.get("taskName"), str):
        return label
    if table.get("script") or table.get("task"):
        return _implied_label(Reference(*(str(table.get(key) or "") for key in Reference.__struct_fields__)))
    return command if isinstance(command := table.get("command"), str) else None


def _implied_label(reference: Reference) -> str:
    """What VS Code calls a task that an extension provides."""
    place = reference.path.rstrip("/")
    return f"{reference.type}: {reference.script or reference.task}" + (f" - {place}" if place else "")


def _is_default_build(table: Any) -> bool:
    group = table.get("group") if isinstance(table, dict) else None
    return isinstance(group, dict) and group.get("kind") == "build" and group.get("isDefault") is True


def _task(label: str, table: dict[str, Any], top: dict[str, Any], folder: Path, default_build: str) -> Task:
    task = Task(label)
    try:
        entry = read_entry(table, top)
        needs = entry.depends_on if isinstance(entry.depends_on, list) else [entry.depends_on]
        labels = (need if isinstance(need, str) else _implied_label(need) for need in needs if need)
        task.needs = [need.replace(_DEFAULT_BUILD, default_build) for need in labels]
        task.in_sequence, task.endless = entry.depends_order == "sequence", entry.is_background
        task.command = f"npm run {entry.script}" if entry.type == "npm" else command_line(entry, str)
        task.define = partial(_define, entry, folder)
        # What cannot be supported does not depend on the environment, so a listing can tell.
        task.define(Surroundings({}, lambda _: False))
    except TermbusError as error:
        task.problem = f"{FILE}: {error}"
    return task


def _define(entry: Entry, folder: Path, around: Surroundings) -> TaskDefinition:
    variables = Variables(folder, around.variables)
    fill = variables.fill
    cwd = fill(entry.options.cwd or (entry.path if entry.type == "npm" else ""))
    argv = _argv(entry, folder / cwd, variables)
    env = {
        name: fill(value) if isinstance(value, str) else None if value is None else str(value).lower()
        for name, value in entry.options.env.items()
    }
    public = {name: value for name, value in around.variables.items() if not around.is_secret(name)}
    harmless = _argv(entry, folder / cwd, Variables(folder, public))
    if argv == harmless:
        return TaskDefinition(argv=argv, cwd=cwd or None, env=env)
    # A run's argv is listed and its environment is not, so a word that holds a secret travels in a variable.
    carriers = {word: f"ARGUMENT_{number}_SECRET" for number, word in enumerate(argv) if word not in harmless}
    line = " ".join(f'"${carriers[word]}"' if word in carriers else shlex.quote(word) for word in argv)
    carried = {name: word for word, name in carriers.items()}
    return TaskDefinition(shell=f"exec {line}", cwd=cwd or None, env=env | carried)


def _argv(entry: Entry, cwd: Path, variables: Variables) -> list[str]:
    fill = variables.fill
    if entry.type == "npm":
        if not entry.script:
            raise TermbusError("INVALID", "an npm task needs a `script`")
        manager, *arguments = script_argv(package_manager(Path(os.path.normpath(cwd))), entry.script)
        # VS Code offers `install` among the scripts, and means the command.
        return [manager, "install"] if entry.script == "install" else [manager, *arguments]
    if entry.type not in ("process", "shell"):
        why = f"tasks of type {entry.type!r} need a VS Code extension: only process, shell and npm tasks run here"
        raise TermbusError("INVALID", why)
    if not text_of(entry.command):
        if not entry.depends_on:
            raise TermbusError("INVALID", "it has neither a `command` for this platform nor `dependsOn`")
        return []
    if entry.type == "process":
        return [fill(text_of(word)) for word in (entry.command, *entry.args)]
    shell = entry.options.shell
    program = [fill(shell.executable)] if shell.executable else system.user_shell(variables.environment)
    flags = [fill(flag) for flag in shell.args]
    if not (shell.executable and flags) and "-c" not in flags:
        flags.append("-c")
    return [*program, *flags, command_line(entry, fill)]
