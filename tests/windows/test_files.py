"""Windows refuses to delete or replace a file that is open, which POSIX code does without a thought."""

from termbus_contracts.operations.catalog import Remove
from termbus_contracts.operations.output import Read
from tests.support.waiting import until
from tests.windows.windows_stack import LOG_BYTES, python


def files_that_hold(stack, text):
    return [path for path in stack.home.glob("**/*worker-1/**/*") if path.is_file() and holds(path, text)]


def holds(path, text):
    try:
        return text in path.read_bytes()
    except OSError:
        return False


def test_a_log_drops_its_start_while_it_is_read(stack):
    run = stack.start(*python(f"import os\nfor _ in range({3 * LOG_BYTES >> 16}): os.write(1, bytes(65536))"))
    stack.follow(run)
    assert stack.wait(run).end_offset == 3 * LOG_BYTES
    assert stack.call(Read(run.id, 0)).truncated


def test_a_run_has_a_recording_and_removing_it_takes_its_files(stack):
    run = stack.wait(stack.start(*python("print('needle' + 'work')"), pty=True))
    assert b"needlework" in stack.cli("recording", run.id).stdout
    assert files_that_hold(stack, b"needlework")
    stack.call(Remove(run.id))
    until(lambda: not files_that_hold(stack, b"needlework"), "the run's files to go")
