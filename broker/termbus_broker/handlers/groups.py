"""Requests that show, pause and resize groups."""

from termbus_broker.catalog.groups import GroupOverride
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.scheduling.dispatcher import Dispatcher
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.groups import GetGroup, Group, GroupList, ListGroups, UpdateGroup


@HANDLERS.register(ListGroups)
def list_groups(call: Call, request: ListGroups) -> GroupList:
    dispatcher = call.broker.dispatcher
    names = dispatcher.groups.names() | dispatcher.queue.groups_in_use()
    return GroupList([_shown(dispatcher, name) for name in sorted(names)])


@HANDLERS.register(GetGroup)
def get_group(call: Call, request: GetGroup) -> Group:
    return _shown(call.broker.dispatcher, printable(request.name))


@HANDLERS.register(UpdateGroup)
def update_group(call: Call, request: UpdateGroup) -> Group:
    if request.reset and request.limit:
        raise TermbusError("INVALID", "`reset` goes back to the config's limit: leave out `limit`")
    dispatcher, name = call.broker.dispatcher, printable(request.name)
    before = dispatcher.groups.override(name)
    limit = None if request.reset else request.limit or before.limit
    dispatcher.groups.save(name, GroupOverride(limit, before.paused if request.paused is None else request.paused))
    dispatcher.advance()
    return _shown(dispatcher, name)


def _shown(dispatcher: Dispatcher, name: str) -> Group:
    override = dispatcher.groups.override(name)
    return Group(
        name=name,
        limit=dispatcher.groups.limit(name),
        overridden=override.limit is not None,
        paused=override.paused,
        running=dispatcher.queue.active_in(name),
        queued=dispatcher.queue.waiting_in(name),
    )
