"""The arithmetic behind the table that `scripts/bench` prints."""

from functools import partial
from itertools import count

from benchmarks.figures import Row, interleave, median_run


def test_a_row_of_several_runs_is_the_median_run_with_the_range():
    runs = [Row("work", f"run {n}", "", f"{n} ms more", "within 10 ms", n <= 10, n, " ms") for n in (120, -2.5, 9)]
    assert str(median_run(runs)) == "| work | run 9 |  | 9 ms more (-2.5 to 120 ms in 3 runs) | within 10 ms | yes |"
    assert median_run(runs[:1]) == runs[0]


def test_contenders_take_turns_in_alternating_order_and_the_warm_up_does_not_count():
    def turns(rounds, **options):
        return interleave(dict.fromkeys("ab", partial(next, count())), rounds, **options)

    assert turns(2) == {"a": [3, 4], "b": [2, 5]}
    assert turns(1, warm_up=False) == {"a": [1], "b": [0]}
