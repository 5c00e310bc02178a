"""Turns the entries of tasks.json into tasks."""

import json
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskInput
from termbus_runtime.patterns import pattern_fault
from termbus_taskworker.taskfiles.file_text import file_error, line_at, parse_json
from termbus_taskworker.taskfiles.package_json import offers
from termbus_taskworker.taskfiles.task import Invocation, ParsedFile, Task
from termbus_taskworker.taskfiles.vscode.definition import define
from termbus_taskworker.taskfiles.vscode.input_config import read_input
from termbus_taskworker.taskfiles.vscode.problem_matchers import ends_pattern
from termbus_taskworker.taskfiles.vscode.quoting import command_line
from termbus_taskworker.taskfiles.vscode.task_config import (
    TaskIdentifier,
    for_this_platform,
    read_task_config,
)

FILE = ".vscode/tasks.json"

_DEFAULT_BUILD = "${defaultBuildTask}"
_NPM_LABEL = re.compile(r"npm: ([^\0]+?)(?: - ([^\0]+))?")


def parse(text: str, folder: Path) -> ParsedFile:
    document = parse_json(text, FILE)
    top = for_this_platform(document)
    if str(top.get("version")).startswith("0."):
        raise file_error(FILE, line_at(text, text.find('"version"')), "only version 2.0.0 of the format is read")
    shared, own = document.get("tasks") or [], top.get("tasks") or []
    if not (isinstance(shared, list) and isinstance(own, list)):
        raise file_error(FILE, line_at(text, text.find('"tasks"')), "`tasks` must be a list, in [ ]")
    # A platform's own list adds to the shared one, and replaces the tasks that have the same label.
    replaced = set(map(_label, own))
    tables = [table for table in shared if _label(table) not in replaced] + own
    default_build = next((_label(table) for table in tables if _is_default_build(table)), None)
    parsed = ParsedFile()
    for number, table in enumerate(tables, 1):
        if label := _label(table):
            parsed.tasks.append(_task(label, table, top, folder, default_build or _DEFAULT_BUILD))
            parsed.tasks[-1].line_of = partial(_line_of, text, table)
        else:
            parsed.problems.append(file_error(FILE, None, f"task number {number} has no `label`").message)
    for need in dict.fromkeys(need for task in parsed.tasks for need in task.needs):
        if table := _detected_npm_task(need, folder):
            parsed.unlisted.append(_task(need, table, {}, folder, _DEFAULT_BUILD))
    return parsed


def _line_of(text: str, table: dict[str, Any], *path: str) -> int | None:
    """That of the task's label, for any of its fields, since the JSON parsers give no positions."""
    key = next(key for key in ("label", "taskName", "script", "task", "command") if table.get(key))
    found = re.search(rf'"{key}"\s*:\s*{re.escape(json.dumps(table[key], ensure_ascii=False))}', text)
    return found and line_at(text, found.start())


def _detected_npm_task(label: str, folder: Path) -> dict[str, Any] | None:
    """VS Code offers `install` and each script of every package in the folder, with no entry in tasks.json."""
    if not (detected := _NPM_LABEL.fullmatch(label)):
        return None
    script, path = detected.groups("")
    return {"type": "npm", "script": script, "path": path} if offers(folder / path, script) else None


def _label(table: Any) -> str | None:
    if not isinstance(table, dict):
        return None
    if isinstance(label := table.get("label") or table.get("taskName"), str):
        return label
    if table.get("script") or table.get("task"):
        return _implied_label(TaskIdentifier(*(str(table.get(key) or "") for key in TaskIdentifier.__struct_fields__)))
    return command if isinstance(command := table.get("command"), str) else None


def _implied_label(identifier: TaskIdentifier) -> str:
    """What VS Code calls a task that an extension provides."""
    place = identifier.path.rstrip("/")
    return f"{identifier.type}: {identifier.script or identifier.task}" + (f" - {place}" if place else "")


def _is_default_build(table: Any) -> bool:
    group = table.get("group") if isinstance(table, dict) else None
    return isinstance(group, dict) and group.get("kind") == "build" and group.get("isDefault") is True


def _task(label: str, table: dict[str, Any], top: dict[str, Any], folder: Path, default_build: str) -> Task:
    task = Task(label)
    used: dict[str, TaskInput] = {}

    def find_input(name: str) -> TaskInput:
        return used.get(name) or used.setdefault(name, read_input(top.get("inputs"), name))

    try:
        config = read_task_config(table, top)
        needs = config.depends_on if isinstance(config.depends_on, list) else [config.depends_on]
        labels = (need if isinstance(need, str) else _implied_label(need) for need in needs if need)
        task.needs = [need.replace(_DEFAULT_BUILD, default_build) for need in labels]
        task.in_sequence, task.background = config.depends_order == "sequence", config.is_background
        matchers = for_this_platform(table).get("problemMatcher", top.get("problemMatcher"))
        if task.background and (pattern := ends_pattern(matchers)):
            task.ready_problem = pattern_fault(pattern)
            task.ready_output = None if task.ready_problem else pattern
        task.command = f"npm run {config.script}" if config.type == "npm" else command_line(config, str)
        task.define = partial(define, config, folder, find_input)
        # An unsupported feature raises for any request. Trying an empty one finds that, and the inputs that it uses.
        definition = task.define(Invocation({}, lambda _: False, [], {}))
        task.inputs = list(used.values())
        if config.type == "npm" and not used:
            task.command = shlex.join(definition.argv)
    except TermbusError as error:
        task.problem = f"{FILE}: {error}"
    return task
