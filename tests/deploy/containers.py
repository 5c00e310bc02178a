"""docker-compose.yml without Docker: each service's own command, environment and volumes, in Linux namespaces.

A container has a network, a process table and mounts of its own, and is wired to a bridge in one more namespace. It
lasts as long as a shell that reads a pipe from this process, so nothing outlives the test. This needs root.
"""

import itertools
import json
import os
import subprocess
from pathlib import Path

from tests.support.stack import TERMBUS

REPOSITORY = Path(__file__).parents[2]
_UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
_KINDS = {"net": "net", "mount": "mnt", "pid": "pid_for_children"}
_ESTABLISHED = "01"


def compose_config(workspace):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(workspace), "TERMBUS_WORKSPACE": str(workspace)}
    done = subprocess.run(command, cwd=REPOSITORY, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


class Namespaces:
    def __init__(self):
        self.env = {"PATH": f"{os.path.dirname(TERMBUS)}:{os.environ['PATH']}"}
        pipe = subprocess.PIPE
        self._holder = subprocess.Popen([*_UNSHARE, "bash", "-c", "echo; read"], stdin=pipe, stdout=pipe)
        assert self._holder.stdout.readline(), "namespaces cannot be made: run this as root"
        self.pid = self._holder.pid

    def inside(self, *argv):
        entries = [f"--{kind}=/proc/{self.pid}/ns/{name}" for kind, name in _KINDS.items()]
        return ["nsenter", *entries, *map(str, argv)]

    def run(self, *argv, check=True):
        done = subprocess.run(self.inside(*argv), env=self.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, f"{argv}: {done.stderr}"
        return done

    def ip(self, *commands):
        # Outside the process table, where the other namespaces' pids mean something.
        argv = ["nsenter", f"--net=/proc/{self.pid}/ns/net", "ip", "-batch", "-"]
        subprocess.run(argv, input="\n".join(commands), text=True, check=True)

    def close(self):
        self._holder.communicate()


class Container(Namespaces):
    def __init__(self, network, service, volumes, number):
        super().__init__()
        self.address, self.port = f"10.77.0.{number}", f"port{number}"
        self.process = None
        self._service = service
        self._log = network.folder / f"{self.port}.log"
        network.ip(
            f"link add {self.port} type veth peer name eth0 netns {self.pid}", f"link set {self.port} up master switch"
        )
        self.ip("link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up")
        self.run("mount", "--bind", network.hosts, "/etc/hosts")
        # The image's folders do not exist here, so each is stood in for by one of the same name under `root`.
        self._paths = {path: network.root / path[1:] for path in ("/state", "/keys", "/workspace")}
        for volume in service["volumes"]:
            source = Path(volumes.get(volume["source"]) or network.folder / volume["source"])
            for path in (source, target := self._paths[volume["target"]]):
                path.mkdir(parents=True, exist_ok=True)
            self.run("mount", "-o", "bind,ro" if volume.get("read_only") else "bind", source, target)
        self.env |= {name: self._moved(value) for name, value in service["environment"].items()}
        self.env |= {"HOME": str(network.root), "SHELL": "/bin/bash"}

    def start(self):
        with self._log.open("a") as log:
            argv = self.inside(*map(self._moved, self._service["command"]))
            self.process = subprocess.Popen(argv, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    @property
    def log(self):
        return self._log.read_text()

    def is_healthy(self):
        return self.run(*self._service["healthcheck"]["test"][1:], check=False).returncode == 0

    def peers(self):
        """The addresses with which this container believes that it has a connection."""
        rows = [line.split() for line in Path(f"/proc/{self.pid}/net/tcp").read_text().splitlines()[1:]]
        return {".".join(map(str, bytes.fromhex(row[2][:8])[::-1])) for row in rows if row[3] == _ESTABLISHED}

    def close(self):
        super().close()
        if self.process:
            self.process.wait()

    def _moved(self, word):
        return str(self._paths.get(word, word))


class Network(Namespaces):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.root, self.hosts = folder, folder / "root", folder / "hosts"
        self.workspace = folder / "project"
        self.workspace.mkdir()
        self.hosts.write_text("127.0.0.1 localhost\n10.77.0.1 broker\n")
        self.services = compose_config(self.workspace)["services"]
        self.containers = []
        self._numbers = itertools.count(1)
        self.ip("link add switch type bridge", "link set switch up")

    def create(self, service, **volumes):
        """The first must be the broker. `volumes` gives a container other folders than the shared ones."""
        self.containers.append(Container(self, self.services[service], volumes, next(self._numbers)))
        return self.containers[-1]

    def remove(self, container):
        self.containers.remove(container)
        container.close()

    def cut(self, container):
        """Packets vanish, and neither end is told."""
        self.ip(f"link set {container.port} nomaster")

    def heal(self, container):
        self.ip(f"link set {container.port} master switch")

    def close(self):
        for container in self.containers:
            container.close()
        super().close()
