"""A worker sees a LaunchSpec and a ProcessState, and never the broker's Run."""

import re
from pathlib import Path

import pytest
from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.launch import LaunchSpec, ProcessState, RunSummary
from termbus_contracts.runs import Run, RunSpec

CHECKOUT = Path(__file__).parents[2]
RUN = Run(id="a", name="build", kind="task", pty=False, argv=["make"], created_at=1, group="one", warnings=["old"])


def defaults(struct):
    return {
        it.name: it.default_factory() if callable(it.default_factory) else it.default for it in structs.fields(struct)
    }


def test_the_workers_structs_have_the_fields_and_defaults_of_the_public_ones():
    only_for_workers = {"traits": None, "needs_free_ports": [], "ends_daemons": False}
    assert (defaults(LaunchSpec) | {"id": None}).items() <= (defaults(RunSpec) | only_for_workers).items()
    assert defaults(ProcessState).items() <= (defaults(Run) | {"argv": []}).items()
    assert wire.unpack(wire.pack(wire.unpack(wire.pack(RUN), RunSummary)), Run).name == "build"


def test_a_report_changes_only_what_a_worker_can_know():
    state = ProcessState(status="running", argv=["/bin/make"], pid=7, warnings=["new"])
    changed = {"status": "running", "argv": ["/bin/make"], "pid": 7, "warnings": ["old", "new"]}
    assert state.applied_to(state.applied_to(RUN)) == structs.replace(RUN, **changed)


@pytest.mark.parametrize("struct", [LaunchSpec, ProcessState])
def test_a_field_from_a_later_release_is_ignored(struct):
    assert wire.unpack(wire.pack({"argv": ["a"], "priority": 3}), struct) == struct(argv=["a"])


def test_no_worker_imports_the_run():
    sources = [path for name in ("workercore", "ptyworker", "taskworker") for path in (CHECKOUT / name).rglob("*.py")]
    assert len(sources) > 100
    assert [path for path in sources if re.search(r"contracts\.runs import .*\bRun\b", path.read_text())] == []
