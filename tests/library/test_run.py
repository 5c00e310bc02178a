import asyncio
import inspect
import json
import logging
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import psutil
import pytest

import termbus
from termbus_contracts.operations.catalog import GetStatus
from termbus_contracts.operations.output import Read
from tests.support.stack import alive
from tests.support.waiting import DEADLINE, eventually, until

CLEANS_UP = 'trap "echo cleaned; exit 3" INT; echo ready; while :; do sleep 0.05; done'


@pytest.mark.parametrize("pair", [("Client", "AsyncClient"), ("Handle", "AsyncHandle")])
def test_both_clients_have_the_same_methods_and_parameters(pair):
    def methods(kind):
        found = inspect.getmembers(getattr(termbus, kind), inspect.isfunction)
        return {name: inspect.signature(method).parameters for name, method in found if name[0] != "_"}

    assert methods(pair[0]) == methods(pair[1])
    assert "stop" in methods(pair[0])


def test_a_run_gives_its_code_and_its_streams_apart(client):
    result = client.run(shell="echo out; echo err >&2; exit 7")
    assert (result.exit_code, result.ok, result.stdout, result.stderr) == (7, False, b"out\n", b"err\n")


def test_arguments_reach_the_child_unchanged(client, stack):
    words = ["a b", "$HOME", "; id", "", os.fsdecode(b"\xff")]
    result = client.run(["printf", "%s|", *words, stack.root], check=True)
    assert result.stdout.split(b"|")[:-1] == [*map(os.fsencode, words), bytes(stack.root)]


def test_check_raises_with_the_end_of_stderr_and_survives_pickling(client):
    with pytest.raises(termbus.RunFailed, match="code 2\nno such table") as caught:
        client.run(shell="echo no such table >&2; exit 2", check=True)
    assert pickle.loads(pickle.dumps(caught.value)).result.exit_code == 2


def test_a_signal_and_a_missing_program_have_their_own_codes(client):
    assert client.run(shell="kill -USR1 $$").exit_code == 128 + signal.SIGUSR1
    assert client.run(["no-such-program"]).exit_code == 127


def test_a_timeout_raises_and_keeps_what_was_printed(client):
    with pytest.raises(termbus.RunTimedOut) as caught:
        client.run(shell="echo begun; sleep 100", timeout=2)
    assert (caught.value.result.exit_code, caught.value.result.text) == (124, "begun\n")


def test_input_larger_than_every_buffer_comes_back_whole(client):
    data = os.urandom(24 << 20)
    assert client.run(["cat"], input=data, check=True).stdout == data


def test_input_that_the_child_does_not_want_is_no_error(client):
    assert client.run(["head", "-c", "2"], input=bytes(20 << 20), check=True).stdout == b"\0\0"


def test_input_ends_also_when_empty_or_on_a_pty(client):
    assert client.run(["wc", "-c"], input="").text == "0\n"
    assert client.run(["wc", "-c"], input="abc", pty=True).text == "abc3\n"


def test_input_waits_for_a_queued_run(client):
    first = client.start(["sleep", "0.3"])
    assert client.run(["cat"], input="late", after=[first.id]).text == "late"


def test_colours_are_kept_unless_asked_otherwise(client):
    argv = ["printf", r"\033[1;31mred\033[0m \033]8;;http://x\033\\link\033]8;;\a"]
    assert client.run(argv).stdout.startswith(b"\x1b[1;31mred")
    assert client.run(argv, strip_colors=True).text == "red link"


def test_the_child_gets_the_callers_folder_and_environment(client, stack, monkeypatch):
    (stack.root / "sub").mkdir()
    monkeypatch.chdir("sub")
    os.environ.update(MY_TOKEN="kept", GONE="1", TMUX="outer", TERMBUS_DETACHED="1")
    probe = [sys.executable, "-c", "import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))"]
    cwd, env = json.loads(client.run(probe, env={"GONE": None, "NEW": stack.root}).text)
    assert cwd == str(stack.root / "sub")
    assert (env["MY_TOKEN"], env["NEW"], env["TMUX"]) == ("kept", str(stack.root), "outer")
    assert not {"GONE", "TERMBUS_DETACHED"} & set(env)
    assert "TMUX" not in json.loads(client.run(probe, pty=True).text)[1]
    assert "STACK_MARK" not in json.loads(client.run(probe, clear_env=True).text)[1]
    assert {"MY_TOKEN", "STACK_MARK"} & set(json.loads(client.run(probe, worker_env=True).text)[1]) == {"STACK_MARK"}


@pytest.mark.parametrize(
    ("argv", "options", "cause"),
    [
        ("ls -l", {}, "shell="),
        ([], {}, "needs a command"),
        (["ls"], {"capture_output": True}, "capture_output"),
        (["ls", 3], {}, r"argv\[1\]"),
        (["ls"], {"after": "build"}, "after"),
        (["ls"], {"input": 3}, "bytes or text"),
        (["ls"], {"cwd": "nowhere"}, "nowhere"),
    ],
)
def test_a_bad_call_names_its_cause_and_starts_nothing(blocking, argv, options, cause):
    with pytest.raises(termbus.TermbusError, match=cause):
        blocking.run(argv, **options)
    assert blocking.runs() == []


def test_a_callback_sees_output_live_and_its_error_stops_the_run(client):
    def give_up(chunk):
        raise LookupError(chunk.data)

    with pytest.raises(LookupError, match="ready"):
        client.run(shell=CLEANS_UP, on_output=give_up, id="watched")
    assert client.handle("watched").result().text == "ready\ncleaned\n"


async def test_cancelling_sends_sigint_and_waits_for_the_end(as_user):
    async with termbus.AsyncClient() as client:
        seen = []
        call = asyncio.create_task(client.run(shell=CLEANS_UP, id="cancelled", on_output=seen.append))
        await eventually(lambda: seen)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        run = await client.get("cancelled")
        assert (run.status, run.exit_code) == ("stopped", 3)


async def test_cancelling_before_the_run_is_known_leaves_nothing_running(as_user):
    async with termbus.AsyncClient() as client:
        await client.runs()
        call = asyncio.create_task(client.run(["sleep", "100"]))
        await asyncio.sleep(0)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert [run.status for run in await client.runs()] == ["stopped"]


def test_ctrl_c_in_a_script_stops_its_run(blocking):
    code = (
        f"import termbus; termbus.Client().run(shell={CLEANS_UP!r}, id='script', on_output=lambda _: print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as script:
        script.stdout.readline()
        script.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in script.communicate(timeout=DEADLINE)[1]
    run = blocking.get("script")
    assert (run.status, run.exit_code, alive(run.pid)) == ("stopped", 3, False)


def test_threads_share_a_client_and_closing_it_frees_every_descriptor(blocking):
    blocking.runs()
    before = psutil.Process().num_fds()
    with termbus.Client() as client, ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda number: client.run(["cat"], input=str(number)).text, range(24)))
    assert texts == list(map(str, range(24)))
    until(lambda: psutil.Process().num_fds() <= before, "the descriptors to be closed")


def test_commands_and_output_are_logged_but_the_environment_is_not(client, caplog):
    with caplog.at_level(logging.DEBUG, "termbus"):
        client.run(["printf", r"one\ntwo"], env={"A_TOKEN": "hunter2"}, id="logged")
    lines = [record.getMessage() for record in caplog.records if record.name.startswith("termbus.")]
    assert "printf" in lines[0]
    assert lines[1:] == ["run logged stdout: 'one'", "run logged stdout: 'two'", "run logged succeeded"]
    assert "hunter2" not in caplog.text


async def test_without_a_service_a_call_says_how_to_start_one(tmp_path):
    with pytest.raises(termbus.TermbusError, match="termbus up"):
        termbus.Client(tmp_path).run(["true"])
    nowhere = f"ipc://{tmp_path}/gone"
    (tmp_path / "connection.json").write_text(json.dumps(dict.fromkeys(["control", "publish", "subscribe"], nowhere)))
    async with termbus.AsyncClient(tmp_path) as client:
        with pytest.raises(termbus.TermbusError, match="termbus up"):
            await client.run(["true"])


def test_a_call_can_give_up_at_once_where_it_would_wait_for_a_worker(cold_stack):
    with termbus.Client(cold_stack.up().home) as client:
        run = client.run(["true"]).run
        supervisor = psutil.Process(cold_stack.service("supervisor").pid)
        supervisor.suspend()
        try:
            cold_stack.crash("taskworker-1", replaced=False)
            until(lambda: not all(worker.reachable for worker in client.call(GetStatus()).workers))
            with (
                patch("time.sleep", side_effect=AssertionError("it waited")),
                pytest.raises(termbus.TermbusError) as caught,
            ):
                client.call(Read(run.id), retry=0)
        finally:
            supervisor.resume()
        assert caught.value.code == "UNAVAILABLE"
        assert client.call(Read(run.id)).end == 0


def test_an_async_client_serves_one_event_loop_after_another(as_user):
    client = termbus.AsyncClient()
    assert [asyncio.run(client.run(["echo", word])).text for word in "ab"] == ["a\n", "b\n"]
    asyncio.run(client.close())


def test_run_with_retries_collects_the_output_of_every_try(blocking):
    result = blocking.run(shell="echo try; [ -e ran ] || ! touch ran", retries=3, check=True)
    assert (result.stdout, result.run.attempt) == (b"try\ntry\n", 2)
    with pytest.raises(termbus.TermbusError, match="`retries` cannot go with `stdin`"):
        blocking.run(["cat"], input="once", retries=1)
