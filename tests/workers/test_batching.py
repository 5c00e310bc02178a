import math

from termbus_workercore.io import batcher
from tests.support.runs import python
from tests.support.waiting import eventually

ASK_TEN_TIMES = r"""
import os, tty
tty.setraw(0)
for _ in range(10):
    os.write(1, b"\x1b[6n")
    while os.read(0, 1) != b"R":
        pass
"""


async def test_output_that_follows_the_answer_to_a_query_is_not_held_for_a_batch(worker, monkeypatch):
    monkeypatch.setattr(batcher, "_BATCH_SECONDS", math.inf)
    run = worker.start(*python(ASK_TEN_TIMES), pty=True)
    # As a key would, this lets the first few reads through.
    run.io.output.before_input()
    await eventually(run.ended.done)
    assert run.reporter.state.status == "succeeded"
