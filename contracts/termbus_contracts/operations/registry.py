"""Every operation by its name, for the services."""

from typing import Any

from termbus_contracts.fields import Request
from termbus_contracts.operations import catalog, commands, files, groups, output, process, stacks, tasks, workspaces
from termbus_contracts.runs import RunSpec
from termbus_contracts.traits import TRAITS

OPERATIONS: dict[str, type[Request[Any]]] = {RunSpec.op: RunSpec} | {
    request.op: request
    for module in (catalog, commands, files, groups, output, process, stacks, tasks, workspaces)
    for request in vars(module).values()
    if isinstance(request, type) and issubclass(request, Request) and hasattr(request, "op")
}

_LATER_FIELDS = {
    "run": ("stderr", "tty_socket", "tty_stdin", "priority", "retries", "origin", *TRAITS),
    "run_task": (
        *("args", "inputs", "pty", "search_up", "attached", "stdin", "backpressure", "stderr", "tty_socket"),
        *("tty_stdin", "step_backpressure", "origin", "reuse", *TRAITS),
    ),
    "dry_run": ("args", "inputs", "search_up", "plain", *TRAITS),
    "tasks": ("search_up", "runs"),
    "save_task": ("merge", "unset"),
    "rerun": ("caller_env", "after", "inputs", "reuse"),
    "workspace_add": ("name",),
    "workspace_update": ("name",),
    "list": ("parent", "named", "stack", "substate"),
    "screen": ("join",),
    "wait": ("until",),
    "expect": ("regex",),
    "input": ("paste",),
    "read": ("times", "since_time"),
}
FEATURES = (*OPERATIONS, *(f"{op}.{field}" for op, fields in _LATER_FIELDS.items() for field in fields))
"""What `status` lists: the operations, and the fields that each has gained since its release."""
