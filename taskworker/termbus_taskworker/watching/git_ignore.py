"""What git ignores, by the rules of gitignore(5).

The rules are applied here, since they must also hold outside a repository, and where git is not installed. git is asked
only for what its config and its index say.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from termbus_taskworker.watching.patterns import ANY_DEPTH, Pattern, enter, first_match, starts

GIT, IGNORE_FILE = ".git", ".gitignore"
_GIT_SECONDS = 2.0
_UNESCAPED_SPACES_AT_END = re.compile(r"(?<!\\) +$")


class Rule(NamedTuple):
    pattern: Pattern
    negated: bool = False
    folders_only: bool = False


class IgnoreRules:
    """The rules that hold in one folder."""

    def __init__(self, rules: list[Rule], tracked: frozenset[Pattern] = frozenset()) -> None:
        """The first rule that fits decides. `tracked` are the files below that git tracks in spite of a rule."""
        self.rules = list(dict.fromkeys(rules))
        self.tracked = tracked
        self._tracked_names = {path[0] for path in tracked}
        self._nested = [rule for rule in self.rules if len(rule.pattern) > 1 or rule.pattern[0] == ANY_DEPTH]
        self._leads_into_rule = first_match(tuple({rule.pattern[0] for rule in self._nested} - {ANY_DEPTH}))
        self._of_other_folders: IgnoreRules | None = None
        for_folders = [rule for rule in self.rules if len(rule.pattern) == 1]
        for_files = [rule for rule in for_folders if not rule.folders_only]
        self._by_kind = [
            (kind, first_match(tuple(rule.pattern[0] for rule in kind))) for kind in (for_files, for_folders)
        ]

    def ignores(self, name: str, *, is_folder: bool) -> bool:
        return name not in self._tracked_names and self._excludes(name, is_folder)

    def inside(self, name: str) -> "IgnoreRules":
        """Those of a subfolder, before its own files are read."""
        tracked = frozenset(path[1:] for path in self.tracked if path[0] == name and len(path) > 1)
        if self._excludes(name, True):
            return IgnoreRules([Rule((ANY_DEPTH,))], tracked)
        # Most folders lead into no rule's path, and so have the same rules. Those are worked out once.
        if tracked or self._leads_into_rule.match(name):
            return self._enter(name, tracked)
        self._of_other_folders = self._of_other_folders or self._enter(name, tracked)
        return self._of_other_folders

    def _enter(self, name: str, tracked: frozenset[Pattern]) -> "IgnoreRules":
        rules = [rule._replace(pattern=rest) for rule in self._nested for rest in enter(rule.pattern, name)]
        return IgnoreRules(rules, tracked)

    def _excludes(self, name: str, is_folder: bool) -> bool:
        rules, expression = self._by_kind[is_folder]
        found = expression.match(name)
        return bool(found and found.lastindex and not rules[found.lastindex - 1].negated)


class IgnoreReader:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._outside: dict[Path, bytes] = {}
        """The files of rules that are not in a watched folder, with what was read from each."""

    def above(self, root: Path) -> IgnoreRules:
        """The rules that `root` has from the folders between it and the top of its repository."""
        rules = IgnoreRules([])
        top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / GIT)), root)
        for name in root.relative_to(top).parts:
            self._read_outside(top / IGNORE_FILE)
            rules = self.in_folder(str(top), rules)
            if rules.ignores(name, is_folder=True):
                # The project is no part of that repository, as under a home folder whose dotfiles are in git.
                return IgnoreRules([])
            rules, top = rules.inside(name), top / name
        return rules

    def in_folder(self, folder: str, inherited: IgnoreRules) -> IgnoreRules:
        if os.path.exists(os.path.join(folder, GIT)):
            inherited = self._of_repository(Path(folder))
        own = _parse(_read(os.path.join(folder, IGNORE_FILE)))
        return IgnoreRules(own + inherited.rules, inherited.tracked) if own else inherited

    def is_outdated(self) -> bool:
        return any(_read(path) != content for path, content in self._outside.items())

    def _of_repository(self, top: Path) -> IgnoreRules:
        # In a worktree or a submodule, .git is a file that names the folder. Worktrees share the `commondir`.
        git_folder = top / (_first_line(top / GIT).removeprefix("gitdir: ") or GIT)
        excludes = git_folder / _first_line(git_folder / "commondir") / "info" / "exclude"
        variables = self._environment
        config = variables.get("XDG_CONFIG_HOME") or Path(variables.get("HOME") or os.path.expanduser("~"), ".config")
        configured = self._ask_git(top, "config", "-z", "--path", "--get", "core.excludesFile")
        of_user = top / configured[0] if configured else Path(config, "git", "ignore")
        tracked = self._ask_git(top, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        rules = _parse(self._read_outside(excludes)) + _parse(self._read_outside(of_user))
        return IgnoreRules(rules, frozenset(tuple(path.split("/")) for path in tracked))

    def _read_outside(self, path: Path) -> bytes:
        content = self._outside[path] = _read(path)
        return content

    def _ask_git(self, top: Path, *arguments: str) -> list[str]:
        """Nothing, if git is missing or refuses."""
        with suppress(OSError, subprocess.SubprocessError):
            if git := shutil.which("git", path=self._environment.get("PATH")):
                done = subprocess.run(
                    # A repository's config can name a program as its file monitor, and reading the index would run it.
                    [git, "-c", "core.fsmonitor=", *arguments],
                    cwd=top,
                    env=dict(self._environment),
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_GIT_SECONDS,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                return [os.fsdecode(item) for item in done.stdout.split(b"\0") if item]
        return []


def _parse(content: bytes) -> list[Rule]:
    """The last line comes first, since it decides."""
    rules = []
    for line in reversed(content.decode("utf-8-sig", "surrogateescape").split("\n")):
        line = _UNESCAPED_SPACES_AT_END.sub("", line.removesuffix("\r"))
        text = line.removeprefix("!").removesuffix("/")
        if line.startswith("#") or not text:
            continue
        pattern = tuple(text.removeprefix("/").split("/")) if "/" in text else (ANY_DEPTH, text)
        rules += [Rule(start, line.startswith("!"), line.endswith("/")) for start in starts(pattern)]
    return rules


def _read(path: str | Path) -> bytes:
    """Empty unless it is a readable, regular file. Opening a FIFO would block."""
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_bytes()
    return b""


def _first_line(path: Path) -> str:
    return _read(path).decode(errors="surrogateescape").partition("\n")[0].strip()
