"""How the supervisor and a later `termbus up` hand the workers an environment for new runs.

It is a file, so that a worker's successor has it too. It may hold secrets: it is as private as the token, and `down`
removes it. Without one, workers use the environment that they were started with.
"""

import json
import os
from functools import lru_cache
from pathlib import Path

from termbus._bus.home import Home
from termbus._bus.ssh_agents import agents_file
from termbus_contracts.config import Config
from termbus_runtime.files import write_private
from termbus_runtime.login_shell import BaseEnvironment, ask_login_shell, is_bare


@lru_cache(maxsize=1)
def base_environment_file(home: Home) -> Path:
    return home.runtime / "environment.json"


def stored_base_environment(home: Home) -> BaseEnvironment | None:
    try:
        return BaseEnvironment(**json.loads(base_environment_file(home).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def create_base_environment(home: Home, config: Config, *, login: bool) -> str | None:
    """For a termbus that starts from nothing. Gives what went wrong, if anything did."""
    base_environment_file(home).unlink(missing_ok=True)
    agents_file(home).unlink(missing_ok=True)
    if login or is_bare(os.environ):
        return _store(home, ask_login_shell(os.environ, config.env.login_timeout))
    return None


def refresh_base_environment(home: Home, config: Config) -> str | None:
    """Store this process's environment for new runs, through the login shell if the last one came that way."""
    # A run's own environment came from termbus, less the secrets that were withheld from it.
    in_a_run = "TERMBUS_RUN_ID" in os.environ
    before = stored_base_environment(home)
    if before and before.from_login:
        start = before.variables if in_a_run else os.environ
    elif in_a_run:
        return None
    elif is_bare(os.environ):
        start = os.environ
    else:
        return _store(home, BaseEnvironment(dict(os.environ)))
    found = ask_login_shell(start, config.env.login_timeout)
    # A profile that is broken for the moment should not cost runs the environment that they have.
    return found.trouble or _store(home, found)


def _store(home: Home, environment: BaseEnvironment) -> str | None:
    try:
        write_private(base_environment_file(home), json.dumps(environment._asdict()).encode())
    except OSError as error:
        return f"new runs keep their old environment, since {home.runtime} cannot be written: {error.strerror}"
    return environment.trouble
