"""Reading and comparing traits, with no services: also as on systems and in sandboxes that are not at hand."""

import os
import subprocess
import sys

import pytest
from msgspec import structs

from termbus._library.caller_traits import caller_traits
from termbus._traits import posix
from termbus._traits.linux import confinement
from termbus._traits.linux.traits import read_traits
from termbus_contracts import wire
from termbus_contracts.operations.tasks import DryRun, RunTask
from termbus_contracts.runs import RunSpec
from termbus_contracts.traits import TRAITS, Capabilities, Traits
from termbus_workercore.system.interface import Command
from termbus_workercore.system.posix.inheritance import Inheritance
from termbus_workercore.system.trait_plan import plan_traits


def warnings_for(traits):
    warnings = []
    Inheritance(Command("uid", "true", ["true"], "/", {}, traits, warnings.append)).report()
    return warnings


@pytest.mark.parametrize("request_type", [RunSpec, RunTask, DryRun])
def test_traits_come_after_a_requests_other_fields(request_type):
    assert request_type.__struct_fields__[-len(TRAITS) :] == TRAITS


def test_nothing_runs_between_fork_and_exec_unless_more_than_the_umask_differs():
    same = structs.replace(caller_traits(), ignored_signals=[], blocked_signals=[], umask="073")
    inheritance = Inheritance(Command("uid", "true", ["true"], "/", {}, same))
    assert (inheritance.preexec, inheritance.umask, warnings_for(same)) == (None, 0o073, [])
    assert Inheritance(Command("uid", "true", ["true"], "/", {}, structs.replace(same, nice=same.nice + 1))).preexec


def test_without_proc_the_posix_traits_are_read_alike_and_the_umask_is_never_changed(monkeypatch):
    before = os.umask(0o053)
    try:
        with monkeypatch.context() as patch:
            patch.delattr(os, "umask")
            portable, linux = posix.read_traits(), read_traits()
    finally:
        os.umask(before)
    assert portable["umask"] == 0o053
    assert portable.pop("rlimits").items() < linux["rlimits"].items()
    assert portable.items() < linux.items()


def test_a_system_that_lacks_a_trait_warns_only_if_someone_has_set_it():
    usual = Traits(
        umask=0o022, nice=0, ionice="none", cpu_affinity="all", scheduler="other", ignored_signals=[],
        rlimits={"cpu": "unlimited"}, capabilities=Capabilities(bounding=2**41 - 1, ambient=0), timer_slack_ns=50_000,
    )  # fmt: skip
    assert plan_traits(usual, {}, ()) == ({}, [])
    changed = structs.replace(usual, umask="0", nice=5, ionice="idle", rlimits={"core": 0})
    assert plan_traits(changed, {}, ["nice"]) == (
        {"nice": 5},
        ["the worker's system cannot set `umask`, `rlimits.core`, `ionice`"],
    )


def test_confinement_is_compared_only_on_the_callers_machine():
    here = caller_traits().caller
    confined = structs.replace(here, confinement=here.confinement | {"group": "4242 4242"})
    assert warnings_for(Traits(caller=confined)) == ["the run does not have its caller's group: it has its worker's"]
    assert warnings_for(Traits(caller=structs.replace(confined, machine="another"))) == []


@pytest.mark.parametrize(
    ("member_of", "files", "limited"),
    [
        ("0::/user/a", {"/user/a/memory.max": "max\n", "/user/a/cpu.max": "max 100000\n", "/user/a/io.max": ""}, None),
        ("0::/user/a", {"/user/a/memory.max": "max\n", "/user/cpu.max": "50000 100000\n"}, ":/user"),
        ("4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": "9223372036854771712\n"}, None),
        ("4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": "1048576\n"}, "memory:/a"),
    ],
)
def test_a_cgroup_counts_as_confinement_only_if_it_has_a_limit(monkeypatch, member_of, files, limited):
    contents = {f"/sys/fs/cgroup/{path}": text for path, text in files.items()} | {"/proc/self/cgroup": member_of}

    def read(path):
        if path not in contents:
            raise FileNotFoundError(path)
        return contents[path]

    monkeypatch.setattr(confinement, "read_small_file", read)
    assert confinement.read_confinement().get("cgroup limits") == limited


@pytest.mark.root
def test_a_caller_in_a_chroot_with_no_proc_sends_valid_traits_and_is_warned(tmp_path):
    code = f"""
import os, sys
import termbus._traits.system
from termbus._library.caller_traits import caller_traits
from termbus_contracts import wire
os.chroot({str(tmp_path)!r}); os.nice(1)
sys.stdout.buffer.write(wire.pack(caller_traits()))
"""
    traits = wire.unpack(subprocess.check_output([sys.executable, "-c", code]), Traits)
    assert traits.nice == os.nice(0) + 1
    assert warnings_for(traits) == ["the run does not have its caller's root folder: it has its worker's"]
