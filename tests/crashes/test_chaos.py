from tests.support.chaos import SERVICES, chaos


def test_random_faults_under_load_forget_double_shorten_and_orphan_nothing(stack):
    tally = chaos(stack, kills=14, seed=7)
    assert all(tally[fault] for fault in (*SERVICES, "restart", "down"))
    assert tally["overlapped a kill of their worker"] > 0
    assert tally["starts in a stack"] > 2
