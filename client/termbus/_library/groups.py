"""Operations on the groups that runs queue in."""

from __future__ import annotations

from termbus._library.backend import Backend
from termbus_contracts import operations


async def groups(backend: Backend) -> list[operations.groups.Group]:
    """By name, the groups that have live runs, are in the config, or have been changed."""
    return (await backend.call(operations.groups.ListGroups())).groups


async def get_group(backend: Backend, name: str) -> operations.groups.Group:
    """The group as it is now. Any name is a group."""
    return await backend.call(operations.groups.GetGroup(name))


async def update_group(
    backend: Backend, name: str, *, limit: int | None = None, paused: bool | None = None, reset: bool = False
) -> operations.groups.Group:
    """Resize, pause or resume a group, at once and over restarts. No running run is stopped.

    A `limit` overrides the config's until `reset`.
    """
    return await backend.call(operations.groups.UpdateGroup(name, limit, paused, reset))
