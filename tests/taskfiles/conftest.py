import asyncio
import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import result_type
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_contracts.stack_plans import FindStack, PlanStack
from termbus_contracts.workers import DryRunTask, PlanTask, ReadTask, ReadTasks, RemoveTask, TaskFolder, WriteTask
from termbus_taskworker.task_handlers import HANDLERS
from termbus_workercore.launching.launch import resolve


class Project:
    """A workspace's folder, asked about through the taskworker's handlers and the wire's codec."""

    def __init__(self, root):
        self.root = root
        self.place = TaskFolder(str(root), None)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content, indent=2) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def toml(self, text):
        return self.write("termbus.toml", text)

    def vscode(self, *tasks, **top):
        return self.write(".vscode/tasks.json", {"version": "2.0.0", "tasks": tasks, **top})

    def go_to(self, folder, workspace=True):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.place = TaskFolder(str(self.root) if workspace else None, str(self.root / folder))

    def ask(self, request):
        context = SimpleNamespace(worker=SimpleNamespace(config=Config()))
        result = asyncio.run(HANDLERS[type(request)](context, request))
        return wire.unpack(wire.pack(result), result_type(type(request)))

    def listing(self, search_up=False):
        return self.ask(ReadTasks(self.place, search_up))

    def tasks(self, search_up=False):
        return {task.name: task for task in self.listing(search_up).tasks}

    def details(self, name, search_up=False):
        return self.ask(ReadTask(self.place, name, search_up))

    def plan(self, name, env=None, clear_env=False, attached=True, **options):
        return self.ask(PlanTask(self.place, name, env or {}, clear_env, attached=attached, **options))

    def steps(self, name, **options):
        return self.plan(name, **options).steps

    def order(self, name):
        return [(step.name, step.needs) for step in self.steps(name)]

    def spec(self, name, **options):
        return self.steps(name, **options)[-1].spec

    def refusal(self, name, **options):
        with pytest.raises(TermbusError) as caught:
            self.steps(name, **options)
        return caught.value

    def launch(self, name, **options):
        return resolve(LaunchSpec.of(self.spec(name, **options)), str(self.root), Config(), os.environ)

    def printed(self, name, **options):
        """What the task's own step prints when it is executed."""
        launch = self.launch(name, **options)
        return subprocess.check_output(launch.argv, cwd=launch.cwd, env=launch.env, text=True)

    def save(self, name, /, replace=False, merge=False, unset=(), **fields):
        return self.ask(WriteTask(self.place, name, TaskDefinition(**fields), replace, merge, list(unset)))

    def delete(self, name):
        return self.ask(RemoveTask(self.place, name))

    def find_stack(self, search_up=False):
        return self.ask(FindStack(self.place, search_up)).path

    def stack_plan(self, **options):
        return self.ask(PlanStack(self.place, **options))

    def stack(self, **options):
        return {plan.key: plan for plan in self.stack_plan(**options).processes}

    def stack_refusal(self, **options):
        with pytest.raises(TermbusError) as caught:
            self.stack_plan(**options)
        assert caught.value.code == "INVALID"
        return caught.value.message

    def waits(self, name):
        return [(step.name, step.needs, step.processes) for step in self.steps(name)]

    def dry_run(self, name, env=None, **options):
        return self.ask(DryRunTask(PlanTask(self.place, name, env or {}, False, **options)))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")
    monkeypatch.delenv("PORT", raising=False)
    root = tmp_path.resolve() / "my project"
    (root / ".git").mkdir(parents=True)
    return Project(root)
