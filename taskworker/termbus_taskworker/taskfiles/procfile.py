"""A Procfile. As under foreman, each process gets .env, a PORT of its own, and its name in PS."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.env_file import read_env_file
from termbus_taskworker.taskfiles.file_text import file_error
from termbus_taskworker.taskfiles.task import Invocation, ParsedFile, Task, plus_arguments

FILE = "Procfile"

_PROCESS_LINE = re.compile(r"([\w.-]+)\s*:\s*(\S.*)")
# foreman's own defaults.
_FIRST_PORT = "5000"
_PORT_STEP = 100


def parse(text: str, folder: Path) -> ParsedFile:
    parsed = ParsedFile()
    env, problem = None, None
    try:
        env = dot_env(folder)
    except TermbusError as error:
        problem = error.message
        parsed.problems.append(problem)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if process := _PROCESS_LINE.fullmatch(line):
            name, command = process.groups()
            define = partial(_define, name, command, len(parsed.tasks), env or {})
            parsed.tasks.append(Task(name, command, define, problem=problem))
        elif line and not line.startswith("#"):
            parsed.problems.append(file_error(FILE, number, "expected `name: command`").message)
    return parsed


def dot_env(folder: Path) -> dict[str, str]:
    # A folder named .env is a Python virtual environment, and is ignored.
    return {} if os.path.isdir(folder / ".env") else read_env_file(folder, ".env") or {}


def port_at(position: int, env: Mapping[str, str], inherited: Mapping[str, str]) -> int:
    first_port = (env.get("PORT") or inherited.get("PORT") or _FIRST_PORT).strip()
    if not re.fullmatch(r"[0-9]{1,5}", first_port):
        raise TermbusError("INVALID", "PORT, in .env or the environment, is not a port number")
    return int(first_port) + position * _PORT_STEP


def _define(name: str, command: str, position: int, env: dict[str, str], invocation: Invocation) -> TaskDefinition:
    own = {"PORT": str(port_at(position, env, invocation.variables)), "PS": f"{name}.1"}
    return plus_arguments(TaskDefinition(shell=command, env={**env, **own}), invocation.args)
