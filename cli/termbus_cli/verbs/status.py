"""termbus status"""

import time
from contextlib import suppress
from typing import Any

import click

from termbus._internal.bus import Bus
from termbus._internal.connection import not_running, stored_connection
from termbus._internal.home import Home
from termbus._internal.presence import Card, find_services, last_beat
from termbus_cli.arguments import json_option
from termbus_cli.printing import print_json, print_table, say
from termbus_cli.text import visible
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import BusStatus, GetStatus

_KINDS = ("supervisor", "broker", "ptyworker", "taskworker", "gateway")
# Three missed heartbeats.
_SILENT_SECONDS = 3.0


@click.command("status")
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Show how the services are doing.

    Exits 1 if termbus is not running.

    \b
    Examples:
      termbus status
      termbus status --json
    """
    home = Home.find()
    status = gather(home)
    if as_json:
        print_json(status)
        ctx.exit(0 if status["services"] else 1)
    if not status["services"]:
        raise not_running(home)
    rows = [(it["name"], it["health"], str(it["pid"]), str(it["restarts"])) for it in status["services"]]
    print_table(("SERVICE", "HEALTH", "PID", "RESTARTS"), rows)
    runs = "unknown" if status["running"] is None else f"{status['running']} running, {status['queued']} queued"
    facts = [
        ("page", status["url"]),
        ("runs", runs),
        *((name, status[name]) for name in ("config", "connection", "logs")),
    ]
    facts += [("problem", problem) for problem in status["problems"]]
    say("\n" + "\n".join(f"{name:<11} {visible(value)}" for name, value in facts if value))


def gather(home: Home) -> dict[str, Any]:
    cards = sorted(find_services(home), key=lambda card: _KINDS.index(card.kind))
    answering = any(card.kind == "broker" and _health(home, card) == "ok" for card in cards)
    bus = _ask_broker(home) if answering else None
    restarts = next((card.restarts for card in cards if card.kind == "supervisor"), {})
    services = [
        {"name": card.name, "kind": card.kind, "pid": card.pid, "health": _health(home, card)}
        | {"restarts": restarts.get(card.name, 0), "started_at": card.started_at}
        for card in cards
    ]
    present = {card.kind for card in cards} | {
        worker.kind for worker in (bus.workers if bus else ()) if worker.reachable
    }
    missing = [f"the {kind} is not running: {_remedy(present, home)}" for kind in _KINDS if kind not in present]
    return {
        "version": bus and bus.version,
        "url": stored_connection(home).get("url") if cards else None,
        "services": services,
        "workers": bus.workers if bus else [],
        "running": bus and bus.running,
        "queued": bus and bus.queued,
        "problems": [*(missing if cards else ()), *(bus.problems if bus else ())],
        "config": str(home.config_file),
        "connection": str(home.connection_file),
        "logs": str(home.logs),
    }


def _remedy(present: set[str], home: Home) -> str:
    return f"see its log in {home.logs}" if "supervisor" in present else "`termbus up` starts it, and keeps every run"


def _health(home: Home, card: Card) -> str:
    if time.time() - last_beat(home, card.name) > _SILENT_SECONDS:
        return "silent"
    return "ok" if card.ready else "starting"


def _ask_broker(home: Home) -> BusStatus | None:
    with suppress(TermbusError), Bus(home, retry=0.5) as bus:
        return bus.call(GetStatus())
    return None
