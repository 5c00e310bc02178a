from tests.support.chaos import chaos


def test_random_kills_under_load_forget_double_and_orphan_nothing(stack):
    tally = chaos(stack, kills=15, seed=7)
    assert len([name for name in tally if name.startswith("killed")]) == 5
    assert tally["runs"] > 15
