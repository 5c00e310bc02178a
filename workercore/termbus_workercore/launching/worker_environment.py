"""The environment that this worker's runs start from. Like `os.environ`, there is one for the whole process."""

import logging
import os
from collections.abc import Mapping

from termbus._bus.home import Home
from termbus._bus.ssh_agents import AGENT_VARIABLE, is_listening, noted_agents
from termbus_contracts.launch import LaunchSpec
from termbus_runtime.base_environment import base_environment_file, stored_base_environment
from termbus_runtime.login_shell import ask_login_shell, is_bare
from termbus_runtime.service import Service

log = logging.getLogger(__name__)


class _WorkerEnvironment:
    def __init__(self) -> None:
        self._variables: Mapping[str, str] = os.environ
        self._home: Home | None = None
        self._supervised = False
        self._version: tuple[int, int] | None = None

    def begin(self, service: Service, *, supervised: bool) -> None:
        """A supervised worker follows the file that `termbus up` writes. Any other asks the login shell if it must."""
        # `os.environ` decodes each name and value at every use.
        self._variables = dict(os.environ)
        self._home, self._supervised = service.home, supervised
        if not supervised and is_bare(os.environ):
            self._variables, _, trouble = ask_login_shell(os.environ, service.config.env.login_timeout)
            if trouble:
                log.warning("%s", trouble)

    def for_run(self, spec: LaunchSpec) -> Mapping[str, str]:
        """With the latest ssh-agent that a client has had. One that still answers goes before any that does not."""
        variables = self.current()
        if AGENT_VARIABLE in spec.env or not self._home or not (agents := noted_agents(self._home)):
            return variables
        own = [variables[AGENT_VARIABLE]] if AGENT_VARIABLE in variables else []
        return {**variables, AGENT_VARIABLE: next(filter(is_listening, [*agents, *own]), agents[0])}

    def current(self) -> Mapping[str, str]:
        if self._home is None or not self._supervised:
            return self._variables
        try:
            found = base_environment_file(self._home).stat()
        except OSError:
            return self._variables
        if (version := (found.st_ino, found.st_mtime_ns)) != self._version and (
            new := stored_base_environment(self._home)
        ):
            # The shell that ran `termbus up` may have named the home by a relative path.
            own = {"TERMBUS_HOME": os.environ["TERMBUS_HOME"]} if "TERMBUS_HOME" in os.environ else {}
            self._variables, self._version = new.variables | own, version
        return self._variables


WORKER_ENVIRONMENT = _WorkerEnvironment()
