"""The plan of one member of a stack: a process, or a task that one needs."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_contracts.stack_plans import Probe, ProcessPlan
from termbus_taskworker.stackplans.ports import Ports, fill_ports
from termbus_taskworker.taskfiles.inputs import input_values
from termbus_taskworker.taskfiles.ordering import Node
from termbus_taskworker.taskfiles.process import Process, ProcessRules, Ready
from termbus_taskworker.taskfiles.run_spec import SpecBuilder
from termbus_taskworker.taskfiles.task import Task

# VS Code sets no limit, and a large project's first build takes minutes.
_BACKGROUND_READY_SECONDS = 600.0


def plan_process(node: Node, all_needs: set[str], ports: Ports, builder: SpecBuilder) -> ProcessPlan:
    """`all_needs` are the keys of what it needs, and of what those need."""
    task, variables, port = node.task, ports.variables(node.task.key), ports.of.get(node.task.key)
    rules = _rules(task)
    definition = _definition(task, builder, builder.inherited, variables)
    with _blaming(task, "env_file"):
        own_env = builder.files_env(definition, builder.inherited, variables) | definition.env | variables
    with _blaming(task, "cwd"):
        cwd = builder.cwd(definition, may_come_later=bool(node.needs))
    with _blaming(task):
        spec = builder.spec(task, definition, own_env, cwd)
    with _blaming(task, "ready", "http"):
        probe = _probe(rules.ready, port, variables) if rules.ready else None
    listens_on = [port if isinstance(task, Process) and task.listens else None, probe.port if probe else None]
    plan = ProcessPlan(
        name=task.name,
        kind="process" if isinstance(task, Process) else "background" if task.ready_output else "task",
        spec=spec,
        digest="",
        needs=[need.key for need in node.needs],
        ready=probe,
        restart=rules.restart,
        max_restarts=rules.max_restarts,
        port=port,
        auto_port=task.key in ports.automatic,
        needs_free_ports=list(dict.fromkeys(filter(None, listens_on))),
        watch=rules.watch,
        schedule=rules.schedule,
    )
    return structs.replace(plan, digest=_digest(task, plan, all_needs, ports, builder))


def _rules(task: Task) -> ProcessRules:
    if isinstance(task, Process):
        return task.rules
    ready = Ready(output=task.ready_output, timeout=_BACKGROUND_READY_SECONDS) if task.ready_output else None
    return ProcessRules(restart="never", ready=ready)


def _definition(
    task: Task, builder: SpecBuilder, environment: Mapping[str, str], ports: Mapping[str, str]
) -> TaskDefinition:
    assert task.define, "a task with no definition has a problem, and is never put in order"
    with _blaming(task):
        definition = task.define(builder.invocation(input_values(task.inputs, {}), {**environment, **ports}))
    if not isinstance(task, Process) or task.given_port:
        return definition
    env = {}
    for name, value in definition.env.items():
        with _blaming(task, "env", name):
            env[name] = value and fill_ports(value, ports)
    return structs.replace(definition, env=env)


def _probe(ready: Ready, own_port: int | None, ports: Mapping[str, str]) -> Probe:
    port, url = own_port if ready.port is True else ready.port, ready.http and fill_ports(ready.http, ports)
    if url and url.startswith("/"):
        # By name, since a server may listen on only one of 127.0.0.1 and ::1.
        port, url = own_port, f"http://localhost:{own_port}{url}"
    return Probe(port=port, http=url, output=ready.output, command=ready.command, timeout=ready.timeout)


def _digest(task: Task, plan: ProcessPlan, all_needs: set[str], ports: Ports, builder: SpecBuilder) -> str:
    """The files are read as if the caller had no environment, so another port counts only where they refer to it."""
    variables = ports.variables(task.key)
    definition = _definition(task, builder, {}, variables)
    facts = (
        task.command,
        _set_fields(definition),
        builder.files_env(definition, None),
        builder.files_env(definition, {}, variables),
        _set_fields(_rules(task)),
        plan.ready,
        plan.port,
        plan.needs,
        {name: ports.of[name] for name in (*all_needs, *ports.named_in(task.command)) if name in ports.of},
    )
    return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()


def _set_fields(struct: TaskDefinition | ProcessRules) -> dict[str, object]:
    """Without those at their defaults, so that a release that adds a field restarts nothing."""
    defaults = structs.asdict(type(struct)())
    return {name: value for name, value in structs.asdict(struct).items() if value != defaults[name]}


@contextmanager
def _blaming(task: Task, *path: str) -> Iterator[None]:
    try:
        yield
    except TermbusError as error:
        raise task.error(f"{task.name!r} cannot run: {error}", *path) from None
