import sys

import pytest

from termbus import Client
from tests.windows.windows_stack import python

EMIT = "from termbus.records import emit\nfor n in range(200): emit('step', n=n, text='é')"
REOPEN = """
import os
for n in range(12):
    with open(os.environ["TERMBUS_RECORDS_PIPE"], "w") as pipe:
        pipe.write('{"type": "step", "n": %d}' % n)
"""
HALVES = """
import os
one, two = (os.open(os.environ["TERMBUS_RECORDS_PIPE"], os.O_WRONLY) for _ in range(2))
os.write(two, b'{"type": ')
os.write(one, b'{"type": "first"}\\n')
os.write(two, b'"second"}\\n')
"""


@pytest.fixture
def records_of(stack):
    with Client(home=stack.home) as client:
        yield lambda argv, **options: client.run(argv, **options).check().records


@pytest.mark.parametrize("options", [{}, {"pty": True}, {"detached": True}], ids=str)
def test_emitted_records_arrive_in_order(records_of, options):
    assert records_of([sys.executable, "-c", EMIT], **options) == [
        {"type": "step", "n": n, "text": "é"} for n in range(200)
    ]


def test_a_writer_may_open_the_pipe_for_each_record(records_of):
    assert [record["n"] for record in records_of(python(REOPEN))] == list(range(12))


def test_two_writers_lines_do_not_mix(records_of):
    assert sorted(record["type"] for record in records_of(python(HALVES))) == ["first", "second"]
