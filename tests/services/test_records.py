from termbus_contracts.operations.output import ListRecords
from tests.support.runs import python, subscription


def writes(expression):
    return python(f"import os; open(int(os.environ['TERMBUS_RECORDS_FD']), 'wb').write({expression})")


def test_records_are_published_stored_and_kept_off_the_terminal(stack):
    records = [{"type": "progress", "current": 1, "total": 2}, {"type": "own", "a": [1]}, {"type": "result", "ok": 1}]
    lines = "".join(f"{record}\r\n" for record in records).replace("'", '"').encode().rstrip()
    with subscription(stack, "task:r:record") as receive:
        stack.wait(stack.start("true", pty=True))
        run = stack.wait(stack.start(*writes(lines), id="r", pty=True))
        assert [receive()[1] for _ in records] == records
    assert stack.call(ListRecords(run.id)).records == records
    assert (run.progress, run.result, run.record_count, stack.output(run)) == (records[0], records[2], 3, b"")


def test_a_bad_or_oversized_line_is_reported_and_skipped(stack):
    lines = r"""b'nonsense\n{"a": 1}\n{"type": "%s"}\n{"type": "good"}\n' % (b'x' * 70000)"""
    run = stack.wait(stack.start(*writes(lines)))
    assert stack.call(ListRecords(run.id)).records == [{"type": "good"}]
    assert [warning.split()[1] for warning in run.warnings] == ["1", "2", "3"]
    assert "limits.record_bytes" in run.warnings[2]


def test_a_flood_of_records_is_bounded_and_leaves_room_for_the_result(cold_stack):
    cold_stack.configure("[limits]\nrun_records_bytes = 10_000")
    stack = cold_stack.up()
    run = stack.wait(stack.start(*writes(r"""b'{"type": "progress"}\n' * 20000 + b'{"type": "result"}'""")))
    stored = stack.call(ListRecords(run.id)).records
    assert (len(stored) < 500, stored[-1]) == (True, {"type": "result"})
    assert "limits.run_records_bytes" in run.warnings[0]


def test_records_are_taken_from_output_only_on_request(stack):
    for asked, found in ((False, []), (True, [{"type": "result"}])):
        line = """echo '{"no": "type"}'; echo text; echo '{"type": "result"}'"""
        run = stack.wait(stack.start(shell=line, pty=True, records_from_output=asked))
        assert (stack.call(ListRecords(run.id)).records, run.warnings) == (found, [])
