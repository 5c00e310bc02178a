from types import SimpleNamespace

from termbus_ptyworker.commands import pacer
from tests.support.waiting import eventually


async def test_output_is_held_for_a_reader_that_is_behind_but_not_for_one_that_has_gone(monkeypatch):
    monkeypatch.setattr(pacer, "PACE_SECONDS", 0.01)
    pauses = []
    output = SimpleNamespace(end=500, pause=lambda why, paused: pauses.append(paused))
    pacing = pacer.Pacer(output, window=100)
    pacing.acknowledge(450)
    output.end = 550
    pacing.apply()
    assert pauses == [False, True]
    await eventually(lambda: not pauses[-1])
    pacing.apply()
    assert pauses == [False, True, False]
