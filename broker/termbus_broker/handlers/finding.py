"""From what a person calls a run to the run: its id, its name, or the start of its id."""

from collections.abc import Sequence

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.state import BrokerState
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.catalog import Find, FindOrRun, ListRuns
from termbus_contracts.runs import Run
from termbus_contracts.workers import FilterByProject

_CANDIDATES_SHOWN = 5


@HANDLERS.register(Find)
async def find(call: Call, request: Find) -> Run:
    registry, target = call.broker.registry, printable(request.target)
    if entry := registry.by_id(target):
        return entry.run
    if named := registry.named(target):
        return await _choose(call.broker, target, named, request.cwd)
    found = next(filter(None, registry.search(ListRuns(id_prefix=target, limit=_CANDIDATES_SHOWN + 1)))).runs
    if not found:
        raise TermbusError("NOT_FOUND", f"there is no run {target!r}: see `termbus ls`")
    if len(found) > 1:
        raise TermbusError("CONFLICT", f"{target!r} could be {_some([run.id for run in found])}: give more of the id")
    return found[0]


@HANDLERS.register(FindOrRun)
async def find_or_run(call: Call, request: FindOrRun) -> Run:
    broker = call.broker
    if not request.spec.name:
        raise TermbusError("INVALID", "find_or_run needs a `name` in its `spec`")
    name = printable(request.spec.name)

    async def find_or_submit() -> Run:
        async with broker.admission.lock(f"name {name}"):
            if (entry := broker.registry.by_id(name)) and not entry.run.ended:
                return entry.run
            if live := [run for run in broker.registry.named(name) if not run.ended]:
                return await _choose(broker, name, live, request.cwd)
            return await broker.admission.submit(request.spec, call.key)

    return await broker.admission.once(call.key, find_or_submit)


async def _choose(broker: BrokerState, name: str, runs: list[Run], cwd: str | None) -> Run:
    """`runs` has the live ones first, and then the ended ones, newest first."""
    if cwd and len(folders := {run.cwd or "" for run in runs}) > 1:
        preferred = (await broker.pool.ask_any(FilterByProject(cwd, sorted(folders - {""})))).paths
        runs = [run for run in runs if run.cwd in preferred] or runs
    if len(live := [run for run in runs if not run.ended]) > 1:
        choices = _some([f"{run.id} ({run.status} in {run.cwd})" for run in live])
        raise TermbusError("CONFLICT", f"{len(live)} live runs are called {name!r}: give the id of one of {choices}")
    return broker.registry.get(runs[0].id).run


def _some(choices: Sequence[str]) -> str:
    return ", ".join(choices[:_CANDIDATES_SHOWN]) + (" and more" if choices[_CANDIDATES_SHOWN:] else "")
