"""Operations on the groups that runs queue in. Any name is a group, so none is ever created or removed."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.fields import Label, Request


class Group(Struct, kw_only=True):
    name: str
    limit: int
    """How many of its runs may go at once."""
    overridden: bool
    """Whether `limit` is from `group_update`, and not from the config."""
    paused: bool
    running: int
    queued: int


class GroupList(Struct):
    groups: list[Group]


class ListGroups(Request[GroupList]):
    """By name, the groups that have live runs, are in the config, or have been changed."""

    op = "group_list"
    repeat = "safe"


class GetGroup(Request[Group]):
    """The group as it is now."""

    op = "group_get"
    repeat = "safe"

    name: Label


class UpdateGroup(Request[Group]):
    """Change what is given, at once and over restarts. No running run is stopped."""

    op = "group_update"
    repeat = "safe"

    name: Label
    limit: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    paused: bool | None = None
    reset: bool = False
    """Go back to the config's limit. A paused group stays paused."""
