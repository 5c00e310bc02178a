from termbus_contracts.operations.catalog import Wait
from tests.support.waiting import DEADLINE


def reach(stack, run, substate):
    """The run, once it has this substate."""
    reached = stack.call(Wait(run.id, DEADLINE, substate))
    assert reached.substate == substate, reached
    return reached
