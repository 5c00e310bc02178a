"""Requests about stacks."""

import os
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from msgspec import structs

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.handlers.task_steps import task_folder, workspace_of
from termbus_broker.scheduling.stacks.stack import Stack
from termbus_broker.scheduling.stacks.transitions import LIVE_STATES
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.stacks import (
    AboutStack,
    GetStack,
    ListStacks,
    StackChange,
    StackDown,
    StackList,
    StackRestart,
    StackStatus,
    StackUp,
)
from termbus_contracts.stack_plans import FindStack


@HANDLERS.register(StackUp)
async def stack_up(call: Call, request: StackUp) -> StackChange:
    broker, key = call.broker, call.key or os.urandom(12).hex()
    broker.admission.check_size(request.cols, request.rows)
    root = (await broker.pool.ask_any(FindStack(task_folder(broker, request), request.search_up))).path
    stack = await broker.stack_planner.up(
        structs.replace(request, cwd=root, workspace=workspace_of(broker, request)), key
    )
    return await _change(broker, stack, stack.processes(request.names), key, wait=request.wait)


@HANDLERS.register(StackRestart)
async def stack_restart(call: Call, request: StackRestart) -> StackChange:
    broker, key = call.broker, call.key or os.urandom(12).hex()
    root = await _root(broker, request)
    if (stack := broker.stacks.all.get(root)) is None or not stack.is_up:
        raise TermbusError("CONFLICT", f"the stack in {root} is not up: run `termbus stack up`")
    keys = stack.processes(request.names)
    restart_once(broker, stack, keys, key)
    return await _change(broker, stack, keys, key, wait=request.wait)


def restart_once(broker: BrokerState, stack: Stack, keys: Collection[str], request_key: str) -> None:
    if not stack.is_repeat(request_key):
        stack.remember(request_key)
        stack.restart(keys, request_key)
        broker.stacks.reconcile(stack)


@HANDLERS.register(StackDown)
async def stack_down(call: Call, request: StackDown) -> StackStatus:
    broker = call.broker
    root = await _root(broker, request)
    if (stack := broker.stacks.all.get(root)) is None:
        preview = await _preview(broker, request, root)
        preview.processes(request.names)
        return preview.status()
    keys = stack.processes(request.names) if request.names else list(stack.lives)
    broker.stack_planner.down(stack, keys if request.keep_dependants else stack.with_dependants(keys))

    def being_stopped() -> list[str]:
        return [life.uid or "" for life in stack.lives.values() if life.state == "stopping"]

    # An `up` that comes meanwhile starts new runs, which are not this request's to wait for.
    uids = set(being_stopped())
    await broker.stacks.until(lambda: uids.isdisjoint(being_stopped()))
    return stack.status()


@HANDLERS.register(GetStack)
async def stack_status(call: Call, request: GetStack) -> StackStatus:
    root = await _root(call.broker, request)
    stack = call.broker.stacks.all.get(root)
    if stack and (not stack.taken_down or any(life.state in LIVE_STATES for life in stack.lives.values())):
        return stack.status()
    try:
        return (await _preview(call.broker, request, root)).status()
    except TermbusError as error:
        if stack is None or error.code == "UNAVAILABLE":
            raise
        return structs.replace(stack.status(), warnings=[error.message])


@HANDLERS.register(ListStacks)
def stack_list(call: Call, request: ListStacks) -> StackList:
    return StackList([stack.status() for stack in call.broker.stacks.all.values() if not stack.taken_down])


async def _root(broker: BrokerState, request: AboutStack[Any]) -> str:
    """A stack that is up can be reached also after its file or its folder has been deleted."""
    place, known = task_folder(broker, request), broker.stacks.all
    written = PurePath(place.root or "", place.cwd or "")
    if (stack := known.get(str(written))) and not stack.taken_down and written.is_relative_to(place.root or written):
        return stack.root
    try:
        return (await broker.pool.ask_any(FindStack(place, request.search_up))).path
    except TermbusError as error:
        folders = [written, *(written.parents if request.search_up else ())]
        inside = [str(folder) for folder in folders if folder.is_relative_to(place.root or folder)]
        if error.code not in ("NOT_FOUND", "INVALID") or not (found := [it for it in inside if it in known]):
            raise
        return found[0]


async def _preview(broker: BrokerState, request: AboutStack[Any], root: str) -> Stack:
    return await broker.stack_planner.preview(StackUp(cwd=root, workspace=workspace_of(broker, request)))


async def _change(broker: BrokerState, stack: Stack, keys: list[str], request_key: str, *, wait: bool) -> StackChange:
    keys = stack.with_needs(keys)
    started = [key for key in keys if stack.lives[key].request_key == request_key and stack.plans[key].kind != "task"]
    names = {key: printable(stack.plans[key].name) for key in keys}
    pending = set(keys)

    def settled() -> bool:
        # One that got ready and has crashed since is for its restart policy to deal with.
        pending.difference_update([key for key in pending if _has_been_ready(stack, key)])
        return all(key not in stack.plans or stack.obstacle(key) for key in pending)

    if wait:
        await broker.stacks.until(settled)
    failed = [key for key in keys if key in pending or (key in stack.lives and stack.lives[key].state == "failed")]
    return StackChange(
        **structs.asdict(stack.status()),
        started=[names[key] for key in started],
        not_ready=[names[key] for key in failed] if wait else [],
    )


def _has_been_ready(stack: Stack, key: str) -> bool:
    if key not in stack.plans:
        return False
    life = stack.lives[key]
    return stack.is_satisfied(key) or (life.was_ready and life.state == "restarting" and not life.overdue)
