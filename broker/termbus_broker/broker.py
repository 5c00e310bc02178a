"""The broker's life: open the catalog and the sockets, tick once a second, and close."""

import asyncio
from contextlib import ExitStack, closing, suppress

from termbus._internal.answering import Background
from termbus._internal.problems import Problems
from termbus._internal.service import Service
from termbus_broker.catalog.database import Database
from termbus_broker.door import Door
from termbus_broker.fleet import Fleet
from termbus_broker.forwarder import Forwarder
from termbus_broker.inbox import Inbox
from termbus_broker.parts import Parts
from termbus_broker.router import Router
from termbus_contracts import events, wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.workers import PULSE_SECONDS


async def serve(service: Service) -> None:
    problems, tasks = Problems(), Background()
    with ExitStack() as opened:
        door = opened.enter_context(closing(Door(service)))
        db = opened.enter_context(closing(Database(service.home.state / "catalog.db", problems)))
        fleet = opened.enter_context(closing(Fleet(service, door)))
        forwarder = opened.enter_context(closing(Forwarder(service, door)))
        parts = Parts(service.config, db, problems, fleet, forwarder)
        opened.enter_context(closing(Router(service, door, parts, tasks)))
        opened.enter_context(closing(Inbox(service, door, parts, tasks)))
        service.advertise_bus()
        service.ready()
        while not service.leaving.done() and not db.damaged:
            await asyncio.wait([service.leaving], timeout=PULSE_SECONDS)
            fleet.tick()
            # The catalog has already told `status` of its trouble.
            with suppress(TermbusError):
                parts.dispatcher.prune()
            db.tend()
            forwarder.publish(events.BEAT, wire.pack(events.Beat(parts.registry.revision, parts.activity.seq)))
        await tasks.cancel()
