"""The folder that a shell was in when it exited.

The kernel forgets a process's folder as it exits, and a shell reports its folder only at a prompt. So nothing can see
where `cd sub; exit` went. What can be known is the folder at the last prompt, and the lines that were typed from there
on. A plain `cd` in them is followed. Where that cannot be done, the folder is not guessed.
"""

import os
import re
import shlex

# Far more than anyone types ahead. It also bounds what is kept of input that a shell's jobs read.
_KEPT_BYTES = 4096
_EXITS = (["exit"], ["logout"])
_PASTE_BRACKETS = re.compile(r"\x1b\[20[01]~")
# Completion, history and cursor keys: only the shell knows what line they gave.
_EDITING_KEY = re.compile(r"[\x00-\x1f]")
_CHANGES_FOLDER = re.compile(r"(?:^|[\s;&|({])(?:cd|chdir|pushd|popd)(?:$|[\s;&|)}])")
# Expansions, and whatever makes a command conditional or runs it in another process.
_NOT_PLAIN = re.compile(r"[$`*?\[{(!#<>|]|(?<!&)&(?!&)|(?:^|;)\s*(?:if|for|while|until|case)\s")


class LastFolder:
    def __init__(self, folder: str) -> None:
        self._start = folder
        """Where the shell was before it ran any of `_typed`."""
        self._typed = bytearray()
        self._seen: tuple[str, int] | None = None
        self._in_job = False

    def on_prompt(self, folder: str, offset: int) -> None:
        """The shell has the terminal and is in this folder, and its output has gone quiet at this offset."""
        # What was typed into a job, such as a pager's `q`, is not the start of the shell's next line.
        if self._in_job or len(self._typed) > _KEPT_BYTES:
            self._start, self._in_job = folder, False
            self._typed.clear()
        self._seen = folder, offset

    def on_job(self) -> None:
        """One of the shell's jobs has the terminal."""
        self._seen, self._in_job = None, True

    def on_input(self, data: bytes, offset: int) -> None:
        # With no output since the folder was seen, the lines before this input have had their effect on it.
        if self._seen and self._seen[1] == offset:
            self._start = self._seen[0]
            del self._typed[: max(self._typed.rfind(b"\r"), self._typed.rfind(b"\n")) + 1]
        self._seen = None
        if len(self._typed) <= _KEPT_BYTES:
            self._typed += data[: _KEPT_BYTES + 1]

    def at_exit(self, last_seen: str, home: str | None) -> str | None:
        """None if the last lines may have changed the folder in a way that cannot be followed."""
        if len(self._typed) > _KEPT_BYTES:
            return None
        *lines, _ = re.split(r"[\r\n]", _PASTE_BRACKETS.sub("", os.fsdecode(bytes(self._typed))))
        folder, moved = self._start, False
        for line in map(_as_edited, lines):
            if _EDITING_KEY.search(line):
                return None
            if _CHANGES_FOLDER.search(line):
                if (after := _follow(line, folder, home)) is None:
                    return None
                folder, moved = after, True
            elif line.split()[:1] in _EXITS:
                break
        return os.path.realpath(folder) if moved else last_seen


def _as_edited(keys: str) -> str:
    """The line that is left after Backspace, Ctrl+U and Ctrl+C."""
    line: list[str] = []
    for key in re.split(r"[\x03\x15]", keys)[-1]:
        if key in "\x7f\b":
            del line[-1:]
        else:
            line.append(key)
    return "".join(line)


def _follow(line: str, folder: str, home: str | None) -> str | None:
    if _NOT_PLAIN.search(line):
        return None
    for chain in line.split(";"):
        conditional = False
        for command in chain.split("&&"):
            try:
                words = shlex.split(command)
            except ValueError:
                return None
            if words[:1] in _EXITS and not conditional:
                return folder
            if _CHANGES_FOLDER.search(command):
                if conditional or (after := _target(words, folder, home)) is None:
                    return None
                folder = after
            else:
                conditional = True
    return folder


def _target(words: list[str], folder: str, home: str | None) -> str | None:
    """None also for a folder that is not there, since the shell may have found one through CDPATH."""
    name, *arguments = words
    if name != "cd" or len(arguments) > 1 or (path := arguments[0] if arguments else "~").startswith("-"):
        return None
    if home and path.partition("/")[0] == "~":
        path = home + path[1:]
    target = os.path.normpath(os.path.join(folder, path))
    return target if os.path.isdir(target) else None
