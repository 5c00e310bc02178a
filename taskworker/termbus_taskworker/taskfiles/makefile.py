"""The targets of a Makefile, found in its text. Asking make would run each `$(shell ...)`, even with `-n` or `-p`.

Both branches of a conditional are read, and a name that needs one of make's functions is not found.
"""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from termbus_taskworker.taskfiles.included_files import IncludedFiles
from termbus_taskworker.taskfiles.task import ParsedFile, tool_task

# In the order in which make looks for them.
FILES = ("GNUmakefile", "makefile", "Makefile")

_MODIFIERS = r"(?:(?:export|override|private)\s+)*"
_DEFINE = re.compile(rf"{_MODIFIERS}define\s+[^\s:+?!=]")
_ASSIGNMENT = re.compile(rf"{_MODIFIERS}([^\s:=]+?)\s*(:{{0,3}}=|[+?!]=)\s*(.*)")
_INCLUDE = re.compile(r"[-s]?include\s+([^:].*)")
_OTHER_DIRECTIVE = re.compile(r"(?:ifn?eq|ifn?def|else|endif|export|unexport|undefine|vpath)(?![^\s(])(?!\s*:)")
_RULE = re.compile(r"((?:\\.|[^:;=\\])+?)&?::?([^;]*)")
_COMMENT = re.compile(r"(?<!\\)#.*")
_INNERMOST_REFERENCE = re.compile(r"\$(?:\(([^()]*)\)|\{([^{}]*)\}|([^({]))")
_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_NAMED_LIKE_A_TASK = re.compile(r"[\w:+@-]+")
# Stands for a value that only make can tell. A text file cannot hold it.
_UNKNOWN = "\0"
# These end a variable that refers to itself, or that doubles on each line.
_MAX_NESTING = 10
_MAX_LINE_CHARACTERS = 20_000


def parse(text: str, folder: Path) -> ParsedFile:
    reader = _Reader(folder)
    reader.read(text)
    parsed = ParsedFile(problems=reader.included.problems)
    for name in reader.targets | reader.phony:
        # Object files and the like would bury the tasks.
        is_task = name in reader.targets and (name in reader.phony or _NAMED_LIKE_A_TASK.fullmatch(name))
        (parsed.tasks if is_task else parsed.unlisted).append(tool_task(name, ["make", name]))
    return parsed


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.included = IncludedFiles(folder)
        self.targets: dict[str, None] = {}
        self.phony: dict[str, None] = {}
        self._folder = folder
        self._variables: dict[str, str] = {}

    def read(self, text: str) -> None:
        open_defines, in_rule = 0, False
        for written in re.sub(r"(?<!\\)((?:\\\\)*)\\\n", r"\1 ", text).split("\n"):
            is_indented = written.startswith(self._variables.get(".RECIPEPREFIX", "")[:1] or "\t")
            if is_indented and (in_rule or open_defines):
                continue
            line = _COMMENT.sub("", written[:_MAX_LINE_CHARACTERS]).strip()
            if _DEFINE.match(line):
                open_defines += 1
            elif open_defines:
                open_defines -= line.split()[:1] == ["endef"]
            elif assignment := _ASSIGNMENT.fullmatch(line):
                in_rule = False
                self._assign(*assignment.groups())
            elif include := _INCLUDE.fullmatch(line):
                in_rule = False
                self._include(include[1])
            elif line and not _OTHER_DIRECTIVE.match(line):
                in_rule = True
                self._add_rule(line)

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+=":
            value = f"{self._variables.get(name, '')} {value}"
        elif operator == "?=":
            value = self._variables.get(name, value)
        elif operator != "=":
            value = _UNKNOWN if operator == "!=" else self._expanded(value)
        self._variables[name] = value[-_MAX_LINE_CHARACTERS:]

    def _include(self, names: str) -> None:
        for pattern in self._expanded(re.sub(r"\$\(wildcard ([^()]*)\)", r"\1", names)).split():
            for name in [] if _UNKNOWN in pattern else sorted(glob.glob(pattern, root_dir=self._folder)):
                # A compiler writes a `.d` file for each source file, and none of them has a task.
                if not name.endswith(".d"):
                    self.read(self.included.read(name))

    def _add_rule(self, line: str) -> None:
        rule = _RULE.match(self._expanded(line))
        # `test: FLAGS = -v` only sets a variable for the target.
        if not rule or "=" in rule[2]:
            return
        if rule[1].strip() == ".PHONY":
            self.phony |= dict.fromkeys(_names(rule[2]))
        else:
            self.targets |= dict.fromkeys(_names(rule[1]))

    def _expanded(self, text: str) -> str:
        for _ in range(_MAX_NESTING):
            room = _MAX_LINE_CHARACTERS - len(text)

            def value(reference: re.Match[str]) -> str:
                nonlocal room
                found = self._variables.get("".join(reference.groups("")), _UNKNOWN)
                room -= len(found)
                return found if room >= 0 else _UNKNOWN

            text, count = _INNERMOST_REFERENCE.subn(value, text)
            if not count:
                break
        return text


def _names(words: str) -> Iterator[str]:
    """Leaves out special targets, suffix and pattern rules, and what make would take for an option."""
    for word in _WORD.findall(words):
        if not re.search(r"^-|^\.[^/]*$|[\0%$*?()]", word) and word not in FILES:
            yield re.sub(r"\\(.)", r"\1", word)
