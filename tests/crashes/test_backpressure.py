"""A run with `backpressure` keeps its distance from its reader when its worker is replaced."""

from termbus_contracts.config import MIB
from termbus_contracts.operations.output import Read
from termbus_contracts.operations.process import Hold
from tests.support.waiting import until


def test_a_new_worker_goes_on_from_the_last_acknowledgement_without_waiting_for_the_next(cold_stack):
    stack = cold_stack.up()
    run = stack.start(shell="head -c 6M /dev/zero; read go; head -c 9M /dev/zero", stdin="pipe", backpressure=True)

    def end():
        return stack.call(Read(run.id, limit=0)).end

    until(lambda: end() >= 5 * MIB, "the first window to fill")
    stack.call(Hold(run.id, "reader", ack=5 * MIB, lease=3600))
    until(lambda: end() == 6 * MIB, "the run to come to its question")
    stack.crash(stack.get(run).worker)
    stack.type(run, "go\n")
    until(lambda: end() >= 10 * MIB, "the second window to fill")
    assert end() <= 13 * MIB
    stack.call(Hold(run.id, "reader", ack=10 * MIB))
    assert stack.wait(run).end_offset == 15 * MIB
