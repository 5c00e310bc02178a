"""Imports are most of a short command's time, and the commonest commands skip the parser to save some."""

import inspect
import json
import subprocess
import sys
import typing

import pytest

import termbus
from tests.support.waiting import DEADLINE

LISTS_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from termbus_cli.main import main
main()
"""
SLOW_AND_UNNEEDED = {
    *("asyncio", "click", "dataclasses", "hashlib", "inspect", "logging", "msgpack", "psutil", "queue", "rich"),
    *("shutil", "socket", "subprocess", "tempfile", "typing_extensions"),
    *("termbus_cli.viewer", "termbus_contracts.escapes"),
    *(f"termbus_contracts.operations.{name}" for name in ("groups", "registry", "stacks", "tasks", "workspaces")),
}


@pytest.mark.parametrize("words", ["ls", "run -- true", "run true"])
def test_a_command_without_flags_imports_nothing_slow_that_it_does_not_need(stack, words):
    argv = [sys.executable, "-P", "-c", LISTS_MODULES, *words.split()]
    options = {"stdin": subprocess.DEVNULL, "start_new_session": True, "timeout": DEADLINE}
    done = subprocess.run(argv, env=stack.env, capture_output=True, text=True, check=True, **options)
    imported = set(done.stderr.split())
    assert "termbus.client" in imported
    assert not imported & SLOW_AND_UNNEEDED


def test_run_does_the_same_with_the_parser_and_without(sh):
    script = """sh -c 'cat; printf "<%s>" "$@"; echo e >&2; exit 3' - -b -- --help"""
    for start in ("", "--", "--priority 0 --"):
        done = sh(f"echo in | termbus run {start} {script}")
        assert (done.returncode, done.stdout, done.stderr) == (3, "in\n<-b><--><--help>", "e\n")
    runs = json.loads(sh("termbus ls --json").stdout)
    varying = {"id", "pid", "revision", "created_at", "started_at", "ended_at"}
    first, *others = ({name: value for name, value in run.items() if name not in varying} for run in runs)
    assert others == [first, first]


def test_the_types_that_the_library_imports_late_can_be_looked_up():
    for kind in (termbus.Client, termbus.Handle):
        for _, method in inspect.getmembers(kind, inspect.isfunction):
            typing.get_type_hints(method)
    assert typing.get_type_hints(termbus.Client.run)["return"] is termbus.Result
