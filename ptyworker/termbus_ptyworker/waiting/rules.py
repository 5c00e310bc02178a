"""A profile's rules for titles and the screen, and finding the profile of the program in the foreground."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from termbus_contracts.config import Profile
from termbus_contracts.launch import base_name
from termbus_contracts.operations.output import ScreenText
from termbus_ptyworker.waiting.signs import Sign
from termbus_workercore.run.substate import IDLE

_INTERPRETER = re.compile(r"node(?:js)?|bun|deno|(?:python|pypy)[\d.]*|ruby|perl|(?:ba|da|z)?sh", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(?:exe|cmd|bat|[cm]?js|py)$", re.IGNORECASE)


@lru_cache
def program_name(path: str) -> str:
    """A login shell's name starts with a dash, and a process that has set its title has all of that as its argv[0]."""
    name = base_name(path) if path.startswith("/") else base_name(path.partition(" ")[0])
    return _EXTENSION.sub("", name.removeprefix("-"))


def profile_of(commands: Iterable[Sequence[str]], profiles: Sequence[Profile]) -> Profile | None:
    """The first profile that one of these command lines runs, by itself or as an interpreter's script."""
    for argv in filter(None, commands):
        names = [program_name(argv[0])]
        if _INTERPRETER.fullmatch(names[0]) and "-c" not in argv:
            names += [program_name(word) for word in argv[1:] if not word.startswith("-")][:1]
        for profile in profiles:
            if program_name(profile.program) in names and all(word in argv for word in profile.args):
                return profile
    return None


def used_rows(shown: ScreenText) -> str:
    """The screen down to its last text, or to the cursor if that is lower, as it is after a line has been entered."""
    text = shown.text.rstrip()
    return text + "\n" * (shown.cursor.y - text.count("\n"))


def apply_rules(profile: Profile, title: str, screen: str, timeout: float) -> Sign | None:
    """Raises TimeoutError past `timeout` for one pattern. It lets other threads run meanwhile."""
    # Most workers never need it, and it takes memory.
    import regex

    for substate, rule in profile.rules:
        for pattern, text in ((rule.screen, screen), (rule.title, title)):
            if pattern and (found := regex.search(pattern, text, regex.MULTILINE, timeout=timeout, concurrent=True)):
                told = found.groupdict().get("text") or _line_at(text, found.start())
                return Sign(substate, told.strip(" │┃"), by_lines=substate == IDLE, by_rule=True)
    return None


def _line_at(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0]
