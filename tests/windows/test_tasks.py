import hashlib
import json
import random

import pytest

from termbus import Client
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.process import CloseStdin, Hold, Input, SendSignal
from termbus_contracts.runs import RunSpec
from tests.support.waiting import until
from tests.windows.windows_stack import PYTHON, SLEEP, python

MIB = 1 << 20
ENVIRONMENT = "import json, nt; print(json.dumps(nt.environ))"


def test_a_piped_task_keeps_its_streams_apart_and_gives_its_code(stack):
    run = stack.wait(stack.start(*python("import sys; print('out'); print('err', file=sys.stderr); sys.exit(7)")))
    assert (run.status, run.exit_code) == ("failed", 7)
    assert (stack.output(run, "stdout"), stack.output(run, "stderr")) == (b"out\r\n", b"err\r\n")


def test_non_ascii_arguments_and_output_arrive_intact(stack):
    text = "héllo 世界 🙂"
    assert stack.said(*python("import sys; print(sys.argv[1])", text)) == text


def test_megabytes_of_any_bytes_go_in_and_come_out_unchanged(stack):
    data = random.Random(1).randbytes(3 * MIB)
    run = stack.start(
        *python("import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"), stdin="pipe"
    )
    until(lambda: stack.get(run).status == "running")
    stack.call(Input(run.id, data))
    stack.call(CloseStdin(run.id))
    assert stack.wait(run).status == "succeeded"
    assert hashlib.sha256(stack.output(run)).digest() == hashlib.sha256(data).digest()


def test_backpressure_holds_the_process_until_its_reader_catches_up(stack, tmp_path):
    flood = "import os, sys\nfor _ in range(192): os.write(1, bytes(65536))\nopen(sys.argv[1], 'w')"
    run = stack.start(*python(flood, tmp_path / "done"), backpressure=True)
    until(lambda: len(stack.output(run)) >= 5 * MIB)
    stack.said(*python("pass"))
    assert len(stack.output(run)) <= 8 * MIB
    assert not (tmp_path / "done").exists()
    stack.call(Hold(run.id, "reader", ack=5 * MIB))
    until(lambda: len(stack.output(run)) >= 10 * MIB)
    stack.call(Hold(run.id, "reader", ack=10 * MIB))
    assert stack.wait(run).end_offset == 12 * MIB


def test_a_shell_line_is_run_by_cmd_with_its_quotes(stack):
    assert stack.said(shell=f'echo "a  b"&& "{PYTHON}" -S -c "print(6 * 7)"') == '"a  b"\n42'


def test_a_missing_program_fails_with_127(stack):
    run = stack.wait(stack.start("no-such-program"))
    assert (run.exit_code, run.reason) == (127, "not_found")


def test_a_file_that_is_no_program_fails_with_126(stack):
    (stack.root / "notes.txt").write_text("text")
    assert stack.wait(stack.start("./notes.txt")).exit_code == 126


def test_either_slash_works_in_a_program_and_a_folder(stack):
    (stack.root / "sub").mkdir()
    forward = PYTHON.replace("\\", "/").removesuffix(".exe")
    said = stack.said(forward, "-S", "-c", "import os; print(os.getcwd())", cwd=f"{stack.root.as_posix()}/sub")
    assert said == str(stack.root / "sub")


def test_a_variable_is_one_name_in_any_letter_case(stack):
    asked = {"mixed_case": "asked", "Path": r"C:\One;C:\two", "stack_mark": None, "http_proxy": "p"}
    said = stack.said(*python(ENVIRONMENT), env=asked, path=["c:/TWO"], pass_env=["deploy_token"])
    pairs = [(name.upper(), value) for name, value in json.loads(said).items()]
    found = dict(pairs)
    assert len(found) == len(pairs)
    assert (found["MIXED_CASE"], found["DEPLOY_TOKEN"], found["HTTP_PROXY"]) == ("asked", "secret", "p")
    assert found["PATH"] == r"c:\TWO;C:\One"
    assert "STACK_MARK" not in found


def test_a_cleared_environment_keeps_what_windows_needs(stack):
    found = json.loads(stack.said(*python(ENVIRONMENT), clear_env=True))
    assert "SYSTEMROOT" in map(str.upper, found)
    assert "MIXED_CASE" not in map(str.upper, found)


def test_a_signal_with_no_counterpart_is_refused_by_name(stack):
    run = stack.start(*python(SLEEP))
    stack.expect(run, "ready")
    with pytest.raises(TermbusError, match="nothing like SIGUSR1"):
        stack.call(SendSignal(run.id, "SIGUSR1"))
    stack.call(SendSignal(run.id, "SIGKILL"))
    assert stack.wait(run).exit_code == 137


def test_the_library_sends_its_own_environment(stack):
    with Client(home=stack.home) as client:
        assert client.run(["cmd", "/c", "echo", "%greeting%"], env={"Greeting": "hi"}).text == "hi\n"


def test_on_stop_runs_after_a_timeout(stack):
    run = stack.wait(
        stack.call(RunSpec(argv=python(SLEEP), cwd=str(stack.root), timeout=0.1, grace=0.1, on_stop="echo safe"))
    )
    assert (run.status, run.reason) == ("stopped", "timeout")
    assert b"safe" in stack.output(run)
