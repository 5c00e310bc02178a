"""Running a run again: a saved task as its files define it now, and any other from its stored spec."""

import os
from collections.abc import Iterable

from msgspec import structs

from termbus._bus.ssh_agents import AGENT_VARIABLE, is_listening
from termbus_broker.catalog.runs import RunEntry
from termbus_broker.catalog.specs import Env, StoredSpec, TaskCall
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.handlers.stacks import restart_once
from termbus_broker.handlers.task_steps import plan_steps, submit_steps, task_folder
from termbus_broker.handlers.workspaces import start_as_process, stop_process
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.catalog import Rerun
from termbus_contracts.operations.stacks import StackUp
from termbus_contracts.operations.tasks import RunTask
from termbus_contracts.operations.workspaces import StopProcess
from termbus_contracts.runs import FOLDER_UNSURE, Run
from termbus_contracts.stack_plans import PORT_VARIABLE
from termbus_contracts.workers import ReadTask, ReadTasks


@HANDLERS.register(Rerun)
async def rerun(call: Call, request: Rerun) -> Run:
    admission = call.broker.admission

    async def start() -> Run:
        if not request.reuse:
            return await _restart(call, request)
        async with admission.lock(f"rerun {request.id}"):
            registry = call.broker.registry
            successor = registry.by_id(registry.get(request.id).run.restarted_as or "")
            return successor.run if successor and not successor.run.ended else await _restart(call, request)

    return await admission.once(call.key, start)


async def _restart(call: Call, request: Rerun) -> Run:
    registry = call.broker.registry
    uid = registry.get(request.id).uid
    new = await _rerun(call, request)
    registry.note_restart(uid, new.id)
    call.broker.db.commit()
    return new


async def _rerun(call: Call, request: Rerun) -> Run:
    entry = call.broker.registry.get(request.id)
    old = entry.run
    if (stored := call.broker.registry.specs.find(entry.seq)) is None:
        raise TermbusError("CONFLICT", f"run {request.id} cannot be rerun: its spec was lost with a damaged catalog")
    if old.workspace and old.workspace not in call.broker.workspaces.all:
        remedy = f"add {printable(stored.root or '')} as the workspace {old.workspace} to bring it back"
        raise TermbusError("NOT_FOUND", f"{old.name} cannot start again, since its workspace was removed: {remedy}")
    warnings = []
    if old.stack and old.process and not old.task:
        return await _rerun_process(call, request, old, stored)
    if old.task:
        stored.task = stored.task or TaskCall(old.task)
        if task := await _task_request(call, stored.task):
            return await _rerun_task(call, request, old, stored, task)
        why = "is no longer in its files" if stored.task.request else "was started by an older termbus"
        if old.status == "skipped" or (old.after and not old.started_at):
            cause = f"the task {old.task} {why}, and its command alone would run without the steps that it needs"
            raise TermbusError("CONFLICT", f"run {old.id} cannot be rerun: {cause}. See `termbus task`")
        warnings.append(f"the task {old.task} {why}, so this is the command that {old.id} ran, without its steps")
    elif old.status == "skipped" and not request.after:
        warnings.append(f"run {old.id} was skipped ({old.message}), but this one waits for nothing: see `--after`")
    return await _rerun_spec(call, request, entry, stored, warnings)


async def _rerun_process(call: Call, request: Rerun, old: Run, stored: StoredSpec) -> Run:
    """Its stack starts it again, and so there is still one copy."""
    broker, request_key, name = call.broker, call.key or os.urandom(12).hex(), str(old.process)
    if request.env or request.after:
        raise TermbusError("INVALID", f"{name} is a process of a stack, and only its file can give it `env` or `needs`")
    stack, key = broker.stacks.of(old), broker.stacks.key_of(old)
    if stack and key and stack.is_up:
        restart_once(broker, stack, [key], request_key)
    else:
        env = _from_caller(request, stored.secrets) | stored.spec.env
        env = {
            variable: value for variable, value in env.items() if variable != "PORT" and PORT_VARIABLE not in variable
        }
        up = StackUp(cwd=old.stack, workspace=old.workspace, env=env, clear_env=stored.spec.clear_env, names=[name])
        up.auto_ports = bool(stack and stack.settings.last_request.get("auto_ports"))
        stack, key = await broker.stack_planner.up(up, request_key), name

    def started() -> bool:
        return stack.lives[key].state not in ("stopping", "blocked", "scheduled") and stack.lives[key].run != old.id

    await broker.stacks.until(
        lambda: key not in stack.plans or started() or stack.obstacle(key) or stack.is_satisfied(key)
    )
    if key not in stack.plans or not started():
        raise TermbusError("CONFLICT", f"{name} has not started: see `termbus stack status`")
    return broker.registry.get(str(stack.lives[key].run)).run


async def _task_request(call: Call, task: TaskCall) -> RunTask | None:
    """The request that started the task, with the inputs that it still has. None if it cannot be planned again."""
    if not task.request:
        return None
    request = wire.convert(task.request, RunTask)
    pool, folder = call.broker.pool, task_folder(call.broker, request)
    try:
        found = await pool.ask_any(ReadTask(folder, request.name))
    except TermbusError as error:
        # A file that cannot be read may still have the task.
        if error.code != "NOT_FOUND" or (await pool.ask_any(ReadTasks(folder))).problems:
            raise
        return None
    request.inputs = {it.name: request.inputs[it.name] for it in found.inputs if it.name in request.inputs}
    return request


async def _rerun_task(call: Call, request: Rerun, old: Run, stored: StoredSpec, task: RunTask) -> Run:
    assert stored.task is not None
    added = set(stored.task.added)
    secrets = [*(name for name in stored.secrets if name not in added), *stored.task.secrets]
    kept = {name: value for name, value in stored.spec.env.items() if name not in added}
    task.env = _from_caller(request, secrets) | kept | stored.task.replaced | request.env
    task.cols, task.rows = request.cols or old.cols or task.cols, request.rows or old.rows or task.rows
    task.inputs = task.inputs | request.inputs
    planned = await plan_steps(call.broker, task)
    for step in planned.steps:
        # The old runs still have the ids that the files give.
        step.spec.id = None
        step.spec.env = step.spec.env | request.env
        if not step.needs:
            step.spec.after = [*step.spec.after, *request.after]
    own = planned.steps[-1].spec
    own.name = old.name
    return await submit_steps(call.broker, task, planned, call.key, _lacking(old, secrets, task.env | own.env))


async def _rerun_spec(call: Call, request: Rerun, entry: RunEntry, stored: StoredSpec, warnings: list[str]) -> Run:
    admission, old = call.broker.admission, entry.run
    spec = structs.replace(
        stored.spec,
        id=None,
        name=old.name if call.broker.registry.table.is_named(entry) else None,
        after=request.after,
        backpressure=False,
        tty_socket=None,
        tty_stdin=False,
        origin=None,
        caller=None,
        workspace=old.workspace,
        env=_from_caller(request, stored.secrets) | stored.spec.env | request.env,
        cols=request.cols or old.cols or stored.spec.cols,
        rows=request.rows or old.rows or stored.spec.rows,
    )
    warnings = [*warnings, *_lacking(old, stored.secrets, spec.env)]
    if AGENT_VARIABLE not in request.env and (agent := spec.env.get(AGENT_VARIABLE)) and not is_listening(agent):
        # The old run's caller has logged out, so this one inherits its worker's agent.
        del spec.env[AGENT_VARIABLE]
        spec.pass_env = [*spec.pass_env, AGENT_VARIABLE]
    workspace = call.broker.workspaces.all.get(old.workspace or "")
    if workspace and (old.process or entry.uid == workspace.process_uid):
        await stop_process(call, StopProcess(workspace.id))
        return await start_as_process(call, workspace.id, spec, warnings)
    if old.kind == "terminal" and FOLDER_UNSURE in old.warnings:
        warnings.append(f"it may not start in its last folder: where the last command of {old.id} went is not known")
    if old.kind == "terminal" and old.current_dir:
        try:
            return await admission.submit(structs.replace(spec, cwd=old.current_dir), call.key, stored.task, warnings)
        except TermbusError as error:
            # Its last folder may be gone, or outside the workspace.
            if error.code not in ("INVALID", "FORBIDDEN"):
                raise
            warnings.append(printable(f"it does not start in its last folder: {error.message}"))
    return await admission.submit(spec, call.key, stored.task, warnings)


def _from_caller(request: Rerun, secrets: Iterable[str]) -> Env:
    return {name: request.caller_env[name] for name in secrets if name in request.caller_env}


def _lacking(old: Run, secrets: Iterable[str], env: Env) -> list[str]:
    """A warning, if some of the old run's secrets are not to be had."""
    names = ", ".join(name for name in secrets if name not in env)
    return [printable(f"it lacks {names}, erased when {old.id} ended: pass them in `env`")] if names else []
