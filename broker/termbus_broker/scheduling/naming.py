"""What a run is called when nobody has named it. Such a name describes the run, and is not an address."""

from termbus_contracts.errors import printable
from termbus_contracts.launch import base_name
from termbus_contracts.runs import Run, RunSpec

_MAX_NAME = 60


def default_name(spec: RunSpec) -> str:
    """Empty for the user's own shell, which only the worker knows."""
    argv = [printable(word) for word in ([spec.shell] if spec.shell else spec.argv)]
    command = [spec.profile] if spec.profile else argv if spec.shell or not argv else [base_name(argv[0]), *argv[1:]]
    described = " ".join(" ".join(command[:1] if spec.kind == "terminal" else command)[: 4 * _MAX_NAME].split())
    return printable(described if len(described) <= _MAX_NAME else described[: _MAX_NAME - 1] + "…")


def was_named(run: Run, spec: RunSpec) -> bool:
    """Whether someone gave the run its name: at its start, in a task file, or by renaming it."""
    defaults = (default_name(spec), *map(base_name, run.argv[:1]))
    return bool(spec.name or run.task) or run.name not in defaults
