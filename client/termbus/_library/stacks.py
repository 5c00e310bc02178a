"""Operations on stacks. Each is about one folder's: that of `cwd`, of a `workspace`, or else of the current folder."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from msgspec import structs

import termbus
from termbus._library.backend import Backend
from termbus._library.caller_traits import inherited_fields
from termbus._library.request_building import environment, folder
from termbus.options import Word
from termbus_contracts import operations
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import STACKS

# Events can be dropped, so the status is also read this often while none comes.
_POLL_SECONDS = 1.0


async def stack_up(
    backend: Backend,
    names: Sequence[str] = (),
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    search_up: bool = False,
    env: Mapping[str, Word | None] | None = None,
    cols: int = 80,
    rows: int = 24,
    auto_ports: bool = False,
    persist: bool = False,
    wait: bool = True,
    origin: str | None = None,
) -> operations.stacks.StackChange:
    """Start a stack's processes in order, or only these and what they need. They outlive this script.

    With `wait` it returns once all are ready, and raises StackNotReady if one is not going to be.
    """
    backend.note_agent()
    request = operations.stacks.StackUp(
        **_place(cwd, workspace, search_up),
        names=_names(names),
        env=environment(env, pty=True),
        clear_env=True,
        cols=cols,
        rows=rows,
        auto_ports=auto_ports,
        persist=persist,
        wait=wait,
        origin=origin,
    )
    return _checked(await backend.call(structs.replace(request, **inherited_fields(request))))


async def stack_down(
    backend: Backend,
    names: Sequence[str] = (),
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    search_up: bool = False,
    keep_dependants: bool = False,
) -> operations.stacks.StackStatus:
    """Stop a stack, or only these processes and those that need them, and return once all are gone."""
    request = operations.stacks.StackDown(
        **_place(cwd, workspace, search_up), names=_names(names), keep_dependants=keep_dependants
    )
    return await backend.call(request)


async def stack_restart(
    backend: Backend,
    names: Sequence[str],
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    search_up: bool = False,
    wait: bool = True,
) -> operations.stacks.StackChange:
    """Stop these processes and start them again. `wait` is as for `stack_up`."""
    request = operations.stacks.StackRestart(**_place(cwd, workspace, search_up), names=_names(names), wait=wait)
    return _checked(await backend.call(request))


async def stack_status(
    backend: Backend, *, cwd: Word | None = None, workspace: str | None = None, search_up: bool = False
) -> operations.stacks.StackStatus:
    """How a stack's processes are doing."""
    return await backend.call(operations.stacks.GetStack(**_place(cwd, workspace, search_up)))


async def follow_stack(
    backend: Backend, *, cwd: Word | None = None, workspace: str | None = None, search_up: bool = False
) -> AsyncGenerator[operations.stacks.StackStatus, None]:
    """A stack's status now, and again whenever it differs, without end. A state that lasts a moment can be missed."""
    request, last = operations.stacks.GetStack(**_place(cwd, workspace, search_up)), None
    async with aclosing(backend.wakeups(STACKS, _POLL_SECONDS)) as wakeups:
        async for _ in wakeups:
            if (status := await backend.call(request)) != last:
                last = status
                yield status


async def stack_list(backend: Backend) -> list[operations.stacks.StackStatus]:
    """Every stack that has been brought up, and not taken down."""
    return (await backend.call(operations.stacks.ListStacks())).stacks


def _place(cwd: Word | None, workspace: str | None, search_up: bool) -> dict[str, Any]:
    return {"cwd": folder(cwd, workspace), "workspace": workspace, "search_up": search_up}


def _names(names: Sequence[str]) -> list[str]:
    if isinstance(names, str):
        raise TermbusError("INVALID", f'`names` is a list, as in ["{names}"]')
    return list(names)


def _checked(change: operations.stacks.StackChange) -> operations.stacks.StackChange:
    if change.not_ready:
        raise termbus.StackNotReady(change)
    return change
