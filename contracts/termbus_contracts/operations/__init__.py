"""Every operation of the bus: a struct for its arguments, which names the struct of its result."""

from typing import Any

from termbus_contracts.fields import Request
from termbus_contracts.operations import catalog, output, process, tasks, workspaces
from termbus_contracts.runs import RunSpec
from termbus_contracts.traits import TRAITS

OPERATIONS: dict[str, type[Request[Any]]] = {RunSpec.op: RunSpec} | {
    request.op: request
    for module in (catalog, output, process, tasks, workspaces)
    for request in vars(module).values()
    if isinstance(request, type) and issubclass(request, Request) and hasattr(request, "op")
}

_TRAIT_FIELDS = [f"{op}.{trait}" for op in ("run", "run_task", "dry_run") for trait in TRAITS]
FEATURES = (*OPERATIONS, *_TRAIT_FIELDS, "rerun.caller_env", "screen.join", "run.stderr")
"""What `status` lists. Requests are strict, so a client sends a later field unasked only to services that list it."""
