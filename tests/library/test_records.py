import json
import os
import subprocess
import sys

import pytest

import termbus

EMITS = "from termbus import emit; emit('progress', current=1, total=2); print('working'); emit('result', name='é\\n')"
RECORDS = [{"type": "progress", "current": 1, "total": 2}, {"type": "result", "name": "é\n"}]


@pytest.mark.parametrize("pty", [False, True])
def test_records_come_back_with_the_result_and_stay_out_of_the_output(client, pty):
    seen = []
    result = client.run([sys.executable, "-c", EMITS], pty=pty, on_record=seen.append)
    assert result.records == seen == RECORDS
    assert (result.text, result.run.result) == ("working\n", RECORDS[1])
    assert client.handle(result.run.id).records(since=1) == RECORDS[1:]


def test_outside_termbus_a_record_is_printed(capsys, monkeypatch):
    monkeypatch.delenv("TERMBUS_RECORDS_FD", raising=False)
    termbus.emit("result", ok=True)
    assert json.loads(capsys.readouterr().out) == {"type": "result", "ok": True}


def test_a_descriptor_that_is_someone_elses_file_is_not_written(tmp_path, capsys, monkeypatch):
    with open(tmp_path / "precious", "wb") as file:
        monkeypatch.setenv("TERMBUS_RECORDS_FD", str(file.fileno()))
        monkeypatch.setenv("TERMBUS_RECORDS_ID", f"{os.fstat(file.fileno()).st_dev}:0")
        termbus.emit("result")
    assert (tmp_path / "precious").read_bytes() == b""
    assert capsys.readouterr().out == '{"type": "result"}\n'


def test_emitting_imports_nothing_of_the_bus():
    code = "import sys; from termbus import emit; print(*{'zmq', 'msgspec', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"\n"
