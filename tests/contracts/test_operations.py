"""An operation's struct alone says who answers it, how long it takes, and whether it may be repeated."""

import re
from pathlib import Path

import pytest

from termbus_broker.handlers import HANDLERS
from termbus_contracts.fields import Done, Request
from termbus_contracts.operations import FEATURES, OPERATIONS
from termbus_contracts.operations.catalog import AboutRun
from termbus_ptyworker.worker import PTYWORKER
from termbus_taskworker.worker import TASKWORKER
from termbus_workercore.handlers import HANDLERS as OF_EVERY_WORKER

PROTOCOL = (Path(__file__).parents[2] / "docs/protocol.md").read_text()


def test_an_operation_that_does_not_say_whether_it_may_be_repeated_cannot_be_declared():
    with pytest.raises(TypeError, match="'launch' must declare `repeat`"):

        class Launch(Request[Done]):
            op = "launch"


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=list(OPERATIONS))
def test_each_operation_is_what_it_declares(operation):
    answering = {
        "broker": HANDLERS,
        "worker": OF_EVERY_WORKER | PTYWORKER.handlers,
        "ptyworker": OF_EVERY_WORKER | PTYWORKER.handlers,
        "taskworker": OF_EVERY_WORKER | TASKWORKER.handlers,
    }
    assert operation in answering[operation.answered_by]
    assert operation.answered_by != "worker" or issubclass(operation, AboutRun)
    assert operation.duration != "timeout" or hasattr(operation, "timeout")
    assert (operation.repeat == "with_seq") == ("seq" in operation.__struct_fields__)
    assert re.search(rf"^\| (`\w+`, )*`{operation.op}`", PROTOCOL, re.MULTILINE), "docs/protocol.md has no row for it"


def test_each_feature_names_an_operation_or_one_of_its_fields():
    for op, _, field in (feature.partition(".") for feature in FEATURES):
        assert field in ("", *OPERATIONS[op].__struct_fields__)
