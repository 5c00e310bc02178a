from pathlib import Path

import pytest

from termbus_contracts.operations.catalog import Get, ListRuns
from termbus_contracts.operations.stacks import GetStack, StackDown, StackRestart, StackUp
from tests.support.waiting import until


class Project:
    """A folder with a stack, and the requests about it."""

    def __init__(self, termbus, folder):
        self.termbus, self.folder = termbus, Path(folder)
        self.folder.mkdir(exist_ok=True)

    def define(self, toml):
        (self.folder / "termbus.toml").write_text(toml)

    def up(self, *names, key=None, **fields):
        return self.termbus.call(StackUp(cwd=str(self.folder), names=list(names), **fields), key=key)

    def down(self, *names):
        return self.termbus.call(StackDown(cwd=str(self.folder), names=list(names)))

    def restart(self, *names, key=None):
        return self.termbus.call(StackRestart(cwd=str(self.folder), names=list(names)), key=key)

    def status(self):
        return self.termbus.call(GetStack(cwd=str(self.folder)))

    def __getitem__(self, name):
        status = self.status()
        return next(it for it in (*status.processes, *status.tasks) if it.name == name)

    def states(self):
        return {it.name: it.state for it in self.status().processes}

    def reaches(self, name, state, **fields):
        def matches():
            info = self[name]
            return info.state == state and all(getattr(info, it) == fields[it] for it in fields) and info

        return until(matches, f"{name} to be {state} with {fields}")

    def run(self, name):
        return self.termbus.call(Get(self[name].run))

    def runs(self, name):
        """Oldest first."""
        return [run for run in self.termbus.call(ListRuns(stack=str(self.folder))).runs[::-1] if run.process == name]

    def words(self, file):
        return (self.folder / file).read_text().split() if (self.folder / file).exists() else []


@pytest.fixture
def project(stack):
    return Project(stack, stack.root)
