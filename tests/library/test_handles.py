import asyncio
import json
import os
import shutil
import uuid
from itertools import islice

import pytest

import termbus
from termbus_contracts.operations.output import Read
from termbus_contracts.operations.process import Resize
from tests.support.stack import alive
from tests.support.waiting import DEADLINE, until


def test_a_handle_has_its_pid_at_once_and_leaving_its_block_stops_it(client):
    with client.start(["sleep", "100"]) as handle:
        assert alive(handle.pid)
        with pytest.raises(termbus.TermbusError) as caught:
            handle.wait(timeout=0.01)
        assert (caught.value.code, handle.refresh().status) == ("TIMEOUT", "running")
    assert (handle.run.status, alive(handle.pid)) == ("stopped", False)


def test_a_background_job_is_fed_and_then_given_end_of_file(client):
    handle = client.start(["sort"], stdin="pipe")
    handle.write("pear\n")
    client.handle(handle.id).write(b"apple", enter=True)
    handle.close_stdin()
    assert list(handle.lines()) == ["apple", "pear"]
    assert handle.run.status == "succeeded"


def test_lines_of_two_streams_never_join(client):
    handle = client.start(shell="printf ha; read a; echo oops >&2; read a; printf 'lf\\nlast'", stdin="pipe")
    for seen in ("ha", "oops\n"):
        handle.expect(seen)
        handle.write("\n")
    assert list(handle.lines()) == ["oops", "half", "last"]
    assert list(handle.lines(stream="stderr")) == ["oops"]
    assert b"".join(chunk.data for chunk in handle.output(2)) == b"oops\nlf\nlast"


def test_the_same_prompt_is_answered_twice(client):
    handle = client.start(
        shell='for n in 1 2; do printf "name? "; read name; all=$all$name; done; echo "=$all"', pty=True
    )
    handle.answer("name? ", "a")
    handle.answer("name? ", "b")
    assert handle.result(check=True).text == "name? a\nname? b\n=ab\n"


def test_an_expect_goes_on_from_the_last_match(client):
    handle = client.start(["echo", "tick tick"])
    handle.expect("tick")
    handle.expect("tick")
    with pytest.raises(termbus.TermbusError, match="ended without"):
        handle.expect("tick")


def test_a_terminal_is_typed_into_resized_and_read(client):
    with client.terminal() as shell:
        shell.expect("$ ")
        shell.resize(100, 30)
        shell.write("stty size", enter=True)
        shell.expect("30 100")
        assert "30 100" in shell.screen().text
        assert json.loads(shell.recording().splitlines()[0])["version"] == 2


@pytest.mark.parametrize(("pty", "typed"), [(False, "abc"), (True, "abc"), (True, "ab\n")])
def test_end_of_file_reaches_a_pipe_and_a_pty_even_in_the_middle_of_a_line(client, pty, typed):
    handle = client.start(["wc", "-c"], pty=pty, stdin="none" if pty else "pipe")
    handle.write(typed)
    handle.write_eof()
    handle.wait(DEADLINE)
    assert handle.result(check=True).text == (typed if pty else "") + "3\n"


def test_a_write_gives_the_outputs_offset_and_can_take_a_viewers_size(client):
    with client.start(shell="printf ready; cat", pty=True) as handle:
        handle.expect("ready")
        client.call(Resize(handle.id, 100, 30, viewer="mine"))
        client.call(Resize(handle.id, 50, 10, viewer="other"))
        assert handle.write("x", viewer="mine") == len("ready")
        until(lambda: handle.refresh().cols == 100, "the size of the viewer that typed")


def test_a_write_that_is_never_read_gives_up_at_its_timeout(client):
    with client.start(["sleep", "100"], stdin="pipe") as handle, pytest.raises(termbus.TermbusError) as caught:
        handle.write(bytes(10 << 20), timeout=0.3)
    assert caught.value.code == "BUSY"


async def test_writes_at_the_same_time_all_arrive(as_user):
    async with termbus.AsyncClient() as client:
        handle = await client.start(["wc", "-c"], stdin="pipe")
        await asyncio.gather(*(handle.write(bytes(3 << 20)) for _ in range(6)))
        await handle.close_stdin()
        assert int((await handle.result()).text) == 18 << 20


def test_runs_are_listed_rerun_killed_and_removed(client):
    first = client.start(shell="echo $A_TOKEN", env={"A_TOKEN": "one"})
    first.wait()
    assert client.rerun(first.id, env={"A_TOKEN": "two"}).result().text == "two\n"
    sleeper = client.start(["sleep", "100"])
    assert [run.id for run in client.runs(status="running")] == [sleeper.id]
    assert client.kill(sleeper.id).signal == "SIGKILL"
    client.remove(first.id)
    assert len(client.runs(limit=None)) == 2
    assert client.activity(limit=1)[0].id == sleeper.id


def test_a_rerun_takes_an_erased_secret_from_the_callers_environment_unless_given_one(client):
    first = client.run(shell="echo ${PGPASSWORD-unset}", env={"PGPASSWORD": "one"}).run
    os.environ["PGPASSWORD"] = "two"
    assert client.rerun(first.id).result().text == "two\n"
    assert client.rerun(first.id, env={"PGPASSWORD": None}).result().text == "unset\n"


def test_activity_is_followed_from_any_entry_on(client):
    first = client.run(["true"]).run
    entries = iter(client.follow_activity(after=client.activity()[-2].seq))
    assert (next(entries).type, client.activity()[-1].id) == ("RunEnded", first.id)
    second = client.start(["true"])
    assert [(it.type, it.id) for it in islice(entries, 2)] == [("RunStarted", second.id), ("RunEnded", second.id)]


def test_a_program_is_killed_by_its_exact_name_or_path(client, stack):
    name = f"tb{uuid.uuid4().hex[:10]}"
    path = shutil.copy(shutil.which("sleep"), stack.root / name)
    handle = client.start([path, "100"])
    assert client.kill_named(name[:-1], list_only=True) == []
    assert [found.run for found in client.kill_named(name, list_only=True)] == [handle.id]
    assert [found.pid for found in client.kill_named(f"./{name}")] == [handle.pid]
    assert handle.wait().signal == "SIGKILL"


def test_saved_tasks_are_listed_dry_run_and_run(client, stack):
    (stack.root / "termbus.toml").write_text('[tasks.hi]\nshell = "echo hi $WHO"\ndry_run = "echo would"\n')
    assert [task.name for task in client.tasks().tasks] == ["hi"]
    assert client.dry_run_task("hi").stdout == b"would\n"
    assert client.dry_run(["ls"]).plans[0].program == shutil.which("ls")
    assert client.runs() == []
    assert client.start_task("hi", env={"WHO": "you"}).result(check=True).text == "hi you\n"


def test_a_saved_task_is_changed_run_found_and_stopped_as_one_thing(client):
    client.save_task("crash", {"shell": "exit 3"})
    client.save_task("serve", {"argv": ["sleep", "600"]})
    client.save_task("all", {"shell": "cat", "needs": ["crash", "serve"], "timeout": 9})
    client.save_task("all", {"timeout": None}, merge=True)
    with client.start_task("all", pty=False) as task:
        assert task.result().exit_code == 125
    assert {run.name: run.status for run in client.runs(parent=task.id)} == {"crash": "failed", "serve": "stopped"}
    assert client.rename(client.find("crash").id, "cause").id == task.run.failed_step == client.find("cause").id

    definition = client.get_task("all").task
    assert (definition.needs, definition.timeout) == (["crash", "serve"], None)
    client.delete_task("all")
    assert [task.name for task in client.tasks().tasks] == ["crash", "serve"]


def test_a_workspace_is_added_used_and_removed(client, tmp_path):
    workspace = client.add_workspace(tmp_path)
    assert client.run(["pwd"], workspace=workspace.id).text == f"{tmp_path}\n"
    client.remove_workspace(workspace.id)
    assert workspace.id not in [found.id for found in client.workspaces()]


def test_a_workspace_can_be_added_as_the_default(client, stack):
    (stack.root / "sub").mkdir()
    client.add_workspace("sub", default=True)
    assert [found.root for found in client.workspaces() if found.default] == [str(stack.root / "sub")]


def test_small_limits_lose_nothing_unnoticed(cold_stack):
    cold_stack.configure("[limits]\ntask_log_bytes = 65536\ninput_bytes = 65536\nbackpressure_bytes = 4194304\n")
    with termbus.Client(cold_stack.up().home) as client:
        data = os.urandom(3 << 20)
        assert client.run(["cat"], input=data, check=True).stdout == data
        handle = client.start(["head", "-c", "9000000", "/dev/zero"])
        handle.wait()
        until(lambda: client.call(Read(handle.id, limit=1)).truncated, "the log to be trimmed")
        with pytest.raises(termbus.OutputLost, match="no longer in its log") as caught:
            handle.result()
        assert next(handle.follow()) == termbus.Gap(0, caught.value.resume_at)
        assert (
            caught.value.resume_at + sum(len(chunk.data) for chunk in handle.output(caught.value.resume_at)) == 9000000
        )
