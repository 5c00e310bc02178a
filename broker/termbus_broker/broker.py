"""The broker's main function: open the catalog and the sockets, tick at each heartbeat, and close."""

import asyncio
from contextlib import ExitStack, closing, suppress

from termbus_broker.catalog.database import Database
from termbus_broker.publish_endpoint import PublishEndpoint
from termbus_broker.router import Router
from termbus_broker.state import BrokerState
from termbus_broker.transport.auth import Authenticator
from termbus_broker.transport.client_listeners import ClientListeners
from termbus_broker.transport.forwarder import Forwarder
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts import events, wire
from termbus_contracts.errors import TermbusError
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.open_files import use_hard_limit
from termbus_runtime.service import Service


async def serve(service: Service) -> None:
    problems, tasks = service.problems, BackgroundTasks()
    use_hard_limit()
    listeners = ClientListeners(service, tasks)
    with ExitStack() as opened:
        auth = opened.enter_context(closing(Authenticator(service, listeners)))
        db = opened.enter_context(closing(Database(service.home.state / "catalog.db", problems)))
        pool = opened.enter_context(closing(WorkerPool(service, auth)))
        forwarder = opened.enter_context(closing(Forwarder(service, auth)))
        broker = BrokerState(service.config, db, problems, pool, forwarder, tasks)
        opened.enter_context(closing(Router(service, auth, broker, tasks)))
        opened.enter_context(closing(PublishEndpoint(service, auth, broker, tasks)))
        service.advertise_bus()
        service.ready()
        wakeup = asyncio.Event()
        service.on_heartbeat = wakeup.set
        service.shutdown_requested.add_done_callback(lambda _: wakeup.set())
        while not service.shutdown_requested.done() and not db.damaged:
            await wakeup.wait()
            wakeup.clear()
            pool.tick()
            listeners.tick()
            # A catalog that cannot be written has already reported that to `status`.
            with suppress(TermbusError):
                broker.dispatcher.prune()
                broker.stacks.tick()
            broker.notifier.tick()
            db.flush()
            forwarder.publish(events.BEAT, wire.pack(events.Beat(broker.registry.revision, broker.activity.seq)))
        await tasks.cancel()
