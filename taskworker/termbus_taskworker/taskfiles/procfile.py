"""A Procfile. As under foreman, each process gets .env, a PORT of its own, and its name in PS."""

import os
import re
from functools import partial
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.env_file import read_env_file
from termbus_taskworker.taskfiles.task import Found, Surroundings, Task
from termbus_taskworker.taskfiles.text import broken

FILE = "Procfile"

_ENTRY = re.compile(r"([\w.-]+)\s*:\s*(\S.*)")
# foreman's own defaults.
_FIRST_PORT = "5000"
_PORT_STEP = 100


def parse(text: str, folder: Path) -> Found:
    found = Found()
    env, problem = None, None
    try:
        # A folder of that name is someone's virtual environment.
        env = None if os.path.isdir(folder / ".env") else read_env_file(folder, ".env")
    except TermbusError as error:
        problem = error.message
        found.problems.append(problem)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if entry := _ENTRY.fullmatch(line):
            name, command = entry.groups()
            define = partial(_define, name, command, len(found.tasks), env or {})
            found.tasks.append(Task(name, command, define, problem=problem))
        elif line and not line.startswith("#"):
            found.problems.append(broken(FILE, number, "expected `name: command`").message)
    return found


def _define(name: str, command: str, position: int, env: dict[str, str], around: Surroundings) -> TaskDefinition:
    first_port = (env.get("PORT") or around.variables.get("PORT") or _FIRST_PORT).strip()
    if not re.fullmatch(r"[0-9]{1,5}", first_port):
        raise TermbusError("INVALID", "PORT, in .env or the environment, is not a port number")
    own = {"PORT": str(int(first_port) + position * _PORT_STEP), "PS": f"{name}.1"}
    return TaskDefinition(shell=command, env={**env, **own})
