"""A child's environment: what a good terminal emulator would give it, with the request laid over that."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from termbus_contracts.config import Config, Profile
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.runs import RUN_VARIABLES, TERMINAL_VARIABLES
from termbus_workercore.system import variable_name

_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
# These tell how the service happened to be started, and termbus's own settings may hold its token or its keys.
_SERVICE_VARIABLES = (
    "_", "OLDPWD", "PWD", "SHLVL", "INVOCATION_ID", "JOURNAL_STREAM", "NOTIFY_SOCKET", "LISTEN_*", "SYSTEMD_EXEC_PID",
    "MANAGERPID", "MEMORY_PRESSURE_*", "XPC_SERVICE_NAME", "DESKTOP_STARTUP_ID", "XDG_ACTIVATION_TOKEN", "TERMBUS_*",
)  # fmt: skip
_TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "termbus"}


class Environment(NamedTuple):
    variables: dict[str, str]
    withheld: list[str]


@cache
def _any_of(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """A test of an inherited name. It remembers its answers, since every run inherits the same names."""
    flags = re.IGNORECASE if variable_name("a") == "A" else 0
    return cache(re.compile("|".join(map(translate, patterns)) or "(?!)", flags).match)


def child_environment(
    spec: LaunchSpec, profile: Profile | None, config: Config, inherited: Mapping[str, str], cwd: str
) -> Environment:
    """Everything but the run's own variables, which are added when it has an id."""
    passed = set(map(variable_name, (*config.pass_env, *spec.pass_env, *(profile.pass_env if profile else ()))))
    requested: dict[str, str | None] = {}
    spelling: dict[str, str] = {}
    for as_written in (profile.env, spec.env) if profile else (spec.env,):
        names = list(map(variable_name, as_written))
        requested.update(zip(names, as_written.values(), strict=True))
        spelling.update(zip(names, as_written, strict=True))
    dropped, secret = _any_of(TERMINAL_VARIABLES + _SERVICE_VARIABLES), _any_of(config.env.deny)
    variables: dict[str, str | None] = {}
    withheld = []
    for name in passed.intersection(inherited) if spec.clear_env else inherited:
        if name != "TERMBUS_HOME" and dropped(name):
            continue
        if name in passed or not secret(name):
            variables[name] = inherited[name]
        elif name not in requested:
            withheld.append(name)
    if spec.on_pty:
        variables |= _TERMINAL
    variables |= requested | _proxies(requested, inherited)
    if not spec.clear_env or "PWD" in variables:
        variables["PWD"] = cwd
    if spec.path:
        folders = [os.path.normpath(os.path.join(cwd, os.path.expanduser(folder))) for folder in spec.path]
        variables["PATH"] = _joined([*folders, *(variables.get("PATH") or os.defpath).split(os.pathsep)])
    variables |= dict.fromkeys(RUN_VARIABLES)
    kept = {spelling.get(name, name): value for name, value in variables.items() if value is not None}
    return Environment(kept, sorted(withheld))


def _proxies(requested: Mapping[str, str | None], inherited: Mapping[str, str]) -> dict[str, str | None]:
    """Each proxy variable in both letter cases, since tools disagree on which one they read."""
    proxies: dict[str, str | None] = {}
    for lower in _PROXIES:
        upper = lower.upper()
        source = requested if lower in requested or upper in requested else inherited
        proxies[lower] = source.get(lower, source.get(upper))
        proxies[upper] = source.get(upper, source.get(lower))
    return {variable_name(name): value for name, value in proxies.items()}


def _joined(folders: Iterable[str]) -> str:
    first: dict[str, str] = {}
    for folder in folders:
        first.setdefault(os.path.normcase(os.path.normpath(folder)), folder)
    return os.pathsep.join(first.values())
