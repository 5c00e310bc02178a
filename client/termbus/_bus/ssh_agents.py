"""The ssh-agents that this user's clients have had, so that a run from the page gets the one of the present login.

Each login has its own agent, and the services outlive the one that started them. So a client notes its own in a file in
the home, where a worker looks. No service owns the file, so it outlasts a restart of any.
"""

import os
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from termbus._bus.home import Home

AGENT_VARIABLE = "SSH_AUTH_SOCK"
# The latest login may be a short one over ssh, so the agents of those before it are kept too.
_KEPT = 16


@lru_cache(maxsize=1)
def agents_file(home: Home) -> Path:
    return home.runtime / "ssh-agents"


def noted_agents(home: Home) -> list[str]:
    """The paths of their sockets, the latest first."""
    try:
        return [os.fsdecode(path) for path in agents_file(home).read_bytes().split(b"\0") if path]
    except OSError:
        return []


def note_own_agent(home: Home) -> None:
    """Never fails, since the client's own work does not depend on it."""
    if not os.path.isabs(own := os.environ.get(AGENT_VARIABLE, "")):
        return
    known = noted_agents(home)
    # Inside a run, an agent that is known came from termbus, and is no sign of a new login.
    if own in (known if "TERMBUS_RUN_ID" in os.environ else known[:1]) or not os.path.exists(home.connection_file):
        return
    agents = [own, *(path for path in known if path != own and os.path.exists(path))][:_KEPT]
    temporary = agents_file(home).with_suffix(f".{os.urandom(4).hex()}.new")
    try:
        with open(temporary, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(b"\0".join(map(os.fsencode, agents)))
        temporary.replace(agents_file(home))
    except OSError:
        with suppress(OSError):
            temporary.unlink()


def is_listening(path: str) -> bool:
    """An agent that was killed leaves its socket's file behind, so only connecting tells."""
    if sys.platform == "win32":
        # An agent is a named pipe there, and belongs to no login.
        return True
    import socket

    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            probe.connect(path)
    except OSError as error:
        # Its queue of connections is full.
        return isinstance(error, BlockingIOError)
    return True
