"""Telling an interactive shell from any other program, by its command line."""

import re
from collections.abc import Sequence

from termbus_contracts.launch import base_name

_SHELL = re.compile(r"-?(ba|z|fi|da|k|mk|c|tc|a)?sh")
_START_UP_OPTIONS = re.compile(r"(?:\0(?:-[ilf]+|--login|--no[a-z-]+|--posix|--(?:rcfile|init-file)\0[^\0]*))*")


def is_interactive_shell(argv: Sequence[str]) -> bool:
    """False for a shell that runs a script or a `-c` line, which may be a wrapper around anything."""
    options = "".join(f"\0{word}" for word in argv[1:])
    return bool(argv and _SHELL.fullmatch(base_name(argv[0])) and _START_UP_OPTIONS.fullmatch(options))


def has_line_editor(argv: Sequence[str]) -> bool:
    """For an interactive shell. One that has none reads its commands just as its builtin `read` does."""
    return base_name(argv[0]).removeprefix("-") in ("bash", "zsh", "fish") and "--noediting" not in argv
