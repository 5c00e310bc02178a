"""What termbus could not find out is never reported as "nothing there"."""

import os
import signal
import sqlite3
from contextlib import closing

from termbus_broker.catalog.database import Database
from termbus_contracts.operations.output import Expect, Read
from termbus_contracts.operations.process import GetUsage, Kill
from termbus_runtime.problems import Problems
from tests.support.runs import refused
from tests.support.waiting import until


def test_usage_and_kill_say_so_when_a_worker_does_not_answer(cold_stack, stack):
    shell, task = stack.shell(), stack.start("sleep", "600")
    os.kill(stack.service("ptyworker-1").pid, signal.SIGSTOP)
    answer = stack.call(GetUsage([shell.id, task.id, "none"]))
    assert ([usage.id for usage in answer.usage], answer.unknown) == ([task.id], [shell.id])
    with refused("UNAVAILABLE", "ptyworker-1"):
        stack.call(Kill("bash", list_only=True), retry=0)


def test_expect_says_so_when_the_log_has_lost_a_part_of_what_it_was_to_search(cold_stack):
    cold_stack.configure("[limits]\ntask_log_bytes = 4096")
    stack = cold_stack.up()
    run = stack.wait(stack.start(shell="echo wanted; head -c 2000000 /dev/zero"))
    until(lambda: stack.call(Read(run.id)).truncated)
    with refused("CONFLICT", "no longer in its log"):
        stack.call(Expect(run.id, text="wanted"))


def test_a_screen_that_cannot_be_saved_gets_a_warning(stack):
    shell = stack.shell()
    (folder,) = stack.home.glob("workers/ptyworker-1/runs/*")
    (folder / "screen.checkpoint").mkdir()
    stack.type(shell, "head -c 4000000 /dev/zero\r")
    until(lambda: any("screen could not be saved" in warning for warning in stack.get(shell).warnings))


def test_writes_that_were_replayed_only_in_part_are_not_taken_for_stored(tmp_path):
    class Failing:
        """A connection whose next statements that hold these words fail, as on a disk with errors."""

        def __init__(self, sql, *words):
            self._sql, self._words = sql, list(words)

        def execute(self, statement, values=()):
            if self._words and self._words[0] in (statement, *values):
                raise sqlite3.OperationalError(self._words.pop(0))
            return self._sql.execute(statement, values)

        def __getattr__(self, name):
            return getattr(self._sql, name)

    with closing(Database(tmp_path / "catalog.db", Problems())) as db:
        db.set("first", 1)
        db.set("second", 2)
        db._sql = Failing(db._sql, "COMMIT", "second")
        assert not db.commit()
        until(lambda: db.flush() or db.commit())
        assert (db.get("first"), db.get("second")) == (1, 2)


def test_a_timer_that_fires_after_the_catalog_is_closed_finds_it_unavailable(tmp_path):
    (db := Database(tmp_path / "catalog.db", Problems())).close()
    for use in (lambda: db.get("name"), lambda: db.set("name", 1), lambda: db.read_some("SELECT 1", rows=1)):
        with refused("UNAVAILABLE", "shutting down"):
            use()
