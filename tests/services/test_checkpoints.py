"""When the catalog moves its write-ahead log into its own file."""

import os
import resource
from contextlib import closing

import pytest

from termbus_broker.catalog.database import Database
from termbus_contracts.config import KIB, MIB
from termbus_runtime.problems import Problems
from tests.support.waiting import until


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "catalog.db", Problems())) as db:
        yield db


def commit_many(db, count):
    for _ in range(count):
        db.set("burst", os.urandom(32 * KIB))
        db.commit()


def test_a_burst_gets_its_checkpoint_only_once_it_has_paused(db, tmp_path):
    db.flush()
    before = (file := tmp_path / "catalog.db").read_bytes()
    commit_many(db, 200)
    assert file.read_bytes() == before
    until(lambda: db.flush() or file.read_bytes() != before, "a checkpoint")


def test_the_log_starts_over_when_it_has_no_room_to_grow(db):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * MIB, limit[1]))
    try:
        commit_many(db, 100)
        assert not db.commit()
        db.flush()
        assert db.commit()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
