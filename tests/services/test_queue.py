import itertools
import sqlite3
from contextlib import closing

import pytest

from termbus_contracts.operations.catalog import GetStatus, Stop
from termbus_contracts.operations.groups import GetGroup, ListGroups, UpdateGroup
from termbus_contracts.operations.output import Read
from termbus_contracts.operations.process import CloseStdin, Resize
from tests.support.runs import activity, refused
from tests.support.waiting import until


def gate(stack, **fields):
    """A run that ends when its stdin is closed."""
    return stack.start("cat", stdin="pipe", **fields)


def test_twenty_jobs_in_a_group_of_four_run_four_at_a_time_in_order(cold_stack):
    cold_stack.configure("[groups]\nfour = 4")
    stack = cold_stack.up()
    runs = [gate(stack, group="four") for _ in range(20)]
    assert [run.status for run in runs] == ["running"] * 4 + ["queued"] * 16
    for run in runs:
        until(lambda: stack.get(run).status == "running")  # noqa: B023
        stack.call(CloseStdin(run.id))
    ended = [stack.wait(run) for run in runs]
    assert ended == sorted(ended, key=lambda run: run.started_at)
    steps = sorted([(run.started_at, 1) for run in ended] + [(run.ended_at, -1) for run in ended])
    assert max(itertools.accumulate(step for _, step in steps)) == 4


def test_a_group_is_exclusive_and_can_refuse(stack):
    holder, waiter = gate(stack, group="port"), stack.start("true", group="port", pty=True)
    with refused("BUSY", "port"):
        stack.start("true", group="port", if_busy="refuse")
    assert stack.call(Read(waiter.id)).end == 0
    stack.call(Stop(holder.id))
    assert stack.wait(waiter).status == "succeeded"


def test_a_failed_or_stopped_step_skips_all_that_comes_after_it(stack):
    for end in (CloseStdin, Stop):
        first = stack.start(shell="cat; false", stdin="pipe")
        second = stack.start("true", after=[first.id])
        third = stack.start("true", after=[second.id, stack.start("true").id])
        stack.call(end(first.id))
        for run in (stack.wait(second), stack.wait(third), stack.start("true", after=[first.id])):
            assert (run.status, run.reason, run.started_at) == ("skipped", "dependency", None)
    assert [entry.type for entry in activity(stack) if entry.id == third.id] == ["RunNotStarted"]
    with refused("NOT_FOUND", "nobody"):
        stack.start("true", after=["nobody"])


def test_a_step_may_run_in_a_folder_that_an_earlier_one_makes(stack):
    first = stack.start(shell="cat; mkdir out", stdin="pipe")
    second = stack.start("true", after=[first.id], cwd=f"{stack.root}/out")
    stack.call(CloseStdin(first.id))
    assert stack.wait(second).status == "succeeded"


@pytest.mark.usefixtures("cold_stack")
def test_queued_runs_survive_a_crash_and_a_restart(stack):
    first = gate(stack, group="g")
    later = [stack.start("true", group="g", env={"A_TOKEN": "x"}), stack.start("true", after=[first.id])]
    stack.crash("broker")
    stack.cli("restart")
    assert [stack.get(run).status for run in later] == ["queued", "queued"]
    stack.call(CloseStdin(first.id))
    assert [stack.wait(run).status for run in later] == ["succeeded", "succeeded"]


@pytest.mark.usefixtures("cold_stack")
def test_after_a_reboot_yesterdays_jobs_are_skipped(stack):
    first, queued = gate(stack, group="g"), stack.start("touch", "ran", group="g")
    for name in ("supervisor", "broker", "taskworker-1"):
        stack.crash(name, replaced=False)
    with closing(sqlite3.connect(stack.home / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE meta SET value = 'an earlier boot' WHERE name = 'boot'")
    assert stack.up().wait(first).status == "lost"
    assert (stack.get(queued).status, stack.get(queued).reason) == ("skipped", "reboot")
    assert not (stack.root / "ran").exists()


def test_a_queued_run_starts_at_the_size_that_it_was_given_while_it_waited(stack):
    first = gate(stack)
    run = stack.start("stty", "size", pty=True, after=[first.id])
    stack.call(Resize(run.id, 133, 41))
    stack.call(CloseStdin(first.id))
    assert (stack.wait(run).cols, stack.output(run)) == (133, b"41 133\r\n")


def test_priorities_pauses_and_limits_take_effect_at_once_and_outlast_the_broker(cold_stack):
    cold_stack.configure("[groups]\ng = 2\n[limits]\nchanged_groups = 1")
    stack = cold_stack.up()

    def counts(**change):
        group = stack.call(UpdateGroup("g", **change) if change else GetGroup("g"))
        return group.limit, group.running, group.queued

    holders = [gate(stack, group="g") for _ in range(3)]
    assert counts(limit=3) == (3, 3, 0)
    assert counts(limit=1, paused=True) == (1, 3, 0)
    jobs = {"low": -1, "first": 0, "high": 5, "second": 0}
    later = [stack.start(shell=f"echo {name} >>order", group="g", priority=it) for name, it in jobs.items()]
    for holder in holders:
        until(lambda: stack.get(holder).status == "running")  # noqa: B023
        stack.call(CloseStdin(holder.id))
        assert stack.wait(holder).status == "succeeded"
    stack.crash("broker")
    assert (counts(), [stack.get(run).priority for run in later]) == ((1, 0, 4), [-1, 0, 5, 0])
    until(lambda: len(stack.call(GetStatus()).workers) == 2)
    with refused("BUSY", "the group g is paused"):
        stack.start("true", group="g", if_busy="refuse")
    with refused("BUSY", "limits.changed_groups"):
        stack.call(UpdateGroup("other", paused=True))
    with refused("INVALID", "leave out `limit`"):
        counts(limit=2, reset=True)
    assert counts(paused=False) == (1, 1, 3)
    stack.wait(later[0])
    assert (stack.root / "order").read_text().split() == ["high", "first", "second", "low"]
    assert counts(reset=True) == (2, 0, 0)
    assert [(group.name, group.overridden) for group in stack.call(ListGroups()).groups] == [("g", False)]
