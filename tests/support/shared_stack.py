"""One termbus for a whole module of quick tests, which would each spend most of their time starting their own."""

import shutil

import pytest

from termbus_contracts.operations.catalog import ListRuns, Remove
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def shared_stack(tmp_path_factory):
    shared = Stack(tmp_path_factory.mktemp("shared"))
    try:
        yield shared.up()
    finally:
        shared.close()


@pytest.fixture
def stack(shared_stack):
    """A running termbus with no runs and an empty workspace. A test that harms it takes `cold_stack` instead."""
    yield shared_stack
    while runs := shared_stack.call(ListRuns()).runs:
        for run in runs:
            shared_stack.call(Remove(run.id, force=True))
    for path in shared_stack.root.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
