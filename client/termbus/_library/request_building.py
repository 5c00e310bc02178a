"""Builds requests from a caller's arguments, current folder and environment."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from termbus.options import Argv, RunOptions, Word
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import RUN_VARIABLES, RunSpec, describes_terminal


def make_spec(argv: Argv, options: RunOptions, *, backpressure: bool = False) -> RunSpec:
    if isinstance(argv, str | bytes | os.PathLike):
        raise TermbusError("INVALID", 'the command is a list, as in ["ls", "-l"]; for one line, pass shell="ls -l"')
    fields: dict[str, Any] = {name: to_builtins(value) for name, value in options.items() if value is not None}
    from_worker = fields.pop("worker_env", False)
    if fields.pop("pass_fds", None) and fields.get("detached"):
        raise TermbusError("INVALID", "a `detached` run holds nothing of its caller's: leave out `pass_fds`")
    spec = wire.validate(fields | {"argv": to_builtins(list(argv))}, RunSpec, "the command")
    spec.backpressure = backpressure and not spec.detached
    spec.cwd = folder(spec.cwd, spec.workspace)
    if not (spec.clear_env or from_worker):
        spec.env, spec.clear_env = environment(spec.env, pty=spec.on_pty), True
    if contradiction := spec.contradiction():
        raise TermbusError("INVALID", contradiction)
    return spec


def folder(cwd: Word | None, workspace: str | None = None) -> str | None:
    """A folder as the worker needs it: in a workspace as it was given, and otherwise absolute."""
    if workspace is not None:
        return None if cwd is None else os.fspath(cwd)
    return absolute(os.curdir if cwd is None else cwd)


def absolute(path: Word) -> str:
    """Unlike `abspath` this keeps `..`, whose meaning depends on the symbolic links before it."""
    path = os.fspath(path)
    if os.path.isabs(path):
        return path
    try:
        return os.getcwd() if path == os.curdir else os.path.join(os.getcwd(), path)
    except FileNotFoundError:
        raise TermbusError("NOT_FOUND", "the current folder has been deleted: change to another one") from None


def caller_environment() -> dict[str, str]:
    """This process's variables, less those that describe the run that it is in, and Windows' hidden `=C:` ones."""
    # `os.environ` decodes each name and value at every use, which takes ten times as long as seeing that none changed.
    return _decoded_environment(*getattr(os.environ, "_data", os.environ).items()).copy()


@lru_cache(maxsize=1)
def _decoded_environment(*items: tuple[str | bytes, str | bytes]) -> dict[str, str]:
    decoded = {os.fsdecode(name): os.fsdecode(value) for name, value in items}
    return {name: value for name, value in decoded.items() if name and "=" not in name and name not in RUN_VARIABLES}


def environment(changes: Mapping[str, Word | None] | None, *, pty: bool) -> dict[str, str | None]:
    """The caller's variables with `changes` laid over them. A new PTY gets none that describe the caller's terminal."""
    kept = caller_environment()
    if pty:
        kept = {name: value for name, value in kept.items() if not describes_terminal(name)}
    return {**kept, **variables(changes)}


def variables(changes: Mapping[str, Word | None] | None) -> dict[str, str | None]:
    return {name: to_builtins(value) for name, value in (changes or {}).items()}


def to_builtins(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [to_builtins(item) for item in value]
    return variables(value) if isinstance(value, Mapping) else value
