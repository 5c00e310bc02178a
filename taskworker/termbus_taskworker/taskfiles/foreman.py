"""A Procfile as `foreman start` runs it, with the options in .foreman."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from termbus_contracts.operations.tasks import TaskDefinition
from termbus_taskworker.taskfiles.env_file import read_env_file
from termbus_taskworker.taskfiles.file_text import file_error, read_text
from termbus_taskworker.taskfiles.process import Process
from termbus_taskworker.taskfiles.procfile import dot_env, port_at
from termbus_taskworker.taskfiles.task import fixed

OPTIONS_FILE = ".foreman"

_PROCESS_LINE = re.compile(r"([A-Za-z0-9_-]+):\s*(\S.*)")
# The file is YAML, but each of foreman's options is one word or number.
_OPTION_LINE = re.compile(r"""^:?(\w+):[ \t]+(["']?)(.*?)\2(?:[ \t]+#.*)?[ \t]*$""")
_READS_PORT = re.compile(r"\bPORT\b(?!=)")
_NAMES_A_PORT = re.compile(r"(?:\bPORT=|\s-p\s*|\s--port[= ]\s*|(?:localhost|\.[01]):)[0-9]{2,5}\b")


class Option(NamedTuple):
    value: str
    line: int


def read_options(folder: Path) -> dict[str, Option]:
    text = read_text(folder, OPTIONS_FILE)
    found = (_OPTION_LINE.match(line) for line in (text.content if text else "").split("\n"))
    return {option[1]: Option(option[3], line) for line, option in enumerate(found, 1) if option and option[3]}


def read_processes(text: str, folder: Path, file: str, options: dict[str, Option]) -> tuple[list[Process], list[str]]:
    """The lines that foreman would start, and a warning for each place where the result may surprise."""
    env, counts = _env(folder, options.get("env")), _formation(options.get("formation"))
    if (port := options.get("port")) and not re.fullmatch(r"[0-9]{1,5}", port.value):
        raise file_error(OPTIONS_FILE, port.line, "`port` is not a port number")
    processes, warnings, position = [], [], 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := _PROCESS_LINE.fullmatch(line.rstrip()):
            name, command = found.groups()
            process = Process(name, command, fixed(TaskDefinition(shell=command, env={**env, "PS": f"{name}.1"})))
            process.source, process.line_of = file, partial(lambda line, *path: line, number)
            process.given_port = partial(port_at, position, {"PORT": port.value} if port else env)
            process.listens = bool(_READS_PORT.search(command) or (name == "web" and not _NAMES_A_PORT.search(command)))
            position += 1
            if count := counts.get(name, counts.get("all", 0)):
                processes.append(process)
            if count > 1:
                why = f"one copy of {name!r} runs, and not {count}"
                warnings.append(file_error(OPTIONS_FILE, options["formation"].line, why).message)
        elif line.strip() and not line.lstrip().startswith("#"):
            why = "ignored: a process is `name: command`, not indented, with a name of letters, digits, _ and -"
            warnings.append(file_error(file, number, why).message)
    if position and not processes:
        raise file_error(OPTIONS_FILE, options["formation"].line, f"`formation` starts no process of {file}")
    return processes, warnings


def _env(folder: Path, files: Option | None) -> dict[str, str]:
    if files is None:
        return dot_env(folder)
    env: dict[str, str] = {}
    for name in map(str.strip, files.value.split(",")):
        if (values := read_env_file(folder, name)) is None:
            raise file_error(OPTIONS_FILE, files.line, f"the env file {name} does not exist in {folder}")
        env |= values
    return env


def _formation(formation: Option | None) -> dict[str, int]:
    """How many of each process to run. `all` is for those that are not named."""
    if formation is None:
        return {"all": 1}
    pairs = [re.fullmatch(r"([\w-]+)=([0-9]{1,5})", pair) for pair in "".join(formation.value.split()).split(",")]
    if not all(pairs):
        raise file_error(OPTIONS_FILE, formation.line, "`formation` must be like all=1,worker=0")
    return {pair[1]: int(pair[2]) for pair in pairs if pair}
