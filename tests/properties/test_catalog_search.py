from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.runs import RunEntry, RunTable
from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.runs import Run
from termbus_runtime.problems import Problems


@given(st.lists(st.tuples(st.sampled_from([1, 1999, 2000, 2001]), st.booleans()), max_size=12), st.integers(1, 4))
def test_a_search_in_steps_lists_each_match_once_and_no_step_covers_a_long_history(tmp_path_factory, runs, limit):
    with closing(Database(tmp_path_factory.mktemp("catalog") / "db", Problems())) as db:
        db.set("run_seq", 100_000)
        table, seq, wanted = RunTable(db), 0, []
        for gap, matches in runs:
            seq += gap
            run = Run(id=str(seq), name="hit" if matches else "miss", kind="task", pty=False, argv=[], created_at=0)
            table.insert(RunEntry(seq, run.id, run))
            wanted = [run.id] * matches + wanted
        request, pages = ListRuns(search="hit", limit=limit), []
        while not pages or request.cursor:
            *_, page = table.search(request)
            pages.append([run.id for run in page.runs])
            request.cursor = page.cursor
        assert pages == ([wanted[start : start + limit] for start in range(0, len(wanted), limit)] or [[]])
        assert len(list(table.search(ListRuns(search="nothing")))) > (seq - 2001) / 4002
