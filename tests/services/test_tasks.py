import json

import msgpack
import pytest
import zmq

from termbus_contracts.operations.catalog import ListRuns, Remove, Rename, Rerun, Wait
from termbus_contracts.operations.process import CloseStdin
from termbus_contracts.operations.workspaces import AddWorkspace
from termbus_contracts.runs import RunSpec
from tests.support.runs import activity, bare_socket, refused, subscription
from tests.support.waiting import until


def test_output_comes_live_with_its_streams_apart_and_its_colours_intact(stack):
    with subscription(stack, "task:job:") as receive:
        run = stack.start(shell=r"read a; printf '\033[31mred\033[0m'; read a; printf oops >&2", id="job", stdin="pipe")
        assert (run.status, run.pty, run.takes_input) == ("running", False, True)
        heard = []
        stack.type(run, "\n")
        while not heard or heard[-1] != "succeeded":
            topic, body = receive()
            if topic == "task:job:status" or body.get("data"):
                heard.append(body.get("status") or (body["offset"], body["stream"], body["data"]))
            if body.get("stream") == "stdout":
                stack.call(CloseStdin(run.id))
    assert heard == ["running", (0, "stdout", b"\x1b[31mred\x1b[0m"), (12, "stderr", b"oops"), "succeeded"]


@pytest.mark.parametrize("pty", [False, True])
def test_each_kind_of_ending_is_told_apart(stack, pty):
    (stack.root / "plain").write_text("")
    (orphan := stack.root / "orphan").write_text("#!/no/such/interpreter\n")
    orphan.chmod(0o755)
    endings = {
        ("true",): ("succeeded", 0, None, None),
        ("sh", "-c", "exit 7"): ("failed", 7, None, "exit_code"),
        ("sh", "-c", "kill -SEGV $$"): ("failed", None, "SIGSEGV", "signal"),
        ("no-such-program",): ("failed", 127, None, "not_found"),
        ("./orphan",): ("failed", 127, None, "not_found"),
        ("./plain",): ("failed", 126, None, "cannot_execute"),
    }
    for argv, ending in endings.items():
        run = stack.wait(stack.start(*argv, pty=pty))
        assert (run.status, run.exit_code, run.signal, run.reason) == ending
        assert stack.output(run) == b""


def test_an_id_is_taken_until_it_is_removed_and_a_rerun_gets_a_new_one(stack):
    first = stack.wait(stack.start("echo", "one", id="build"))
    with refused("CONFLICT", "build"):
        stack.start("true", id="build")
    again = stack.wait(stack.call(Rerun("build")))
    assert again.id != "build"
    assert (again.argv, stack.output(again)) == (first.argv, b"one\n")
    stack.call(Remove("build"))
    assert stack.output(stack.wait(stack.start("echo", "two", id="build"))) == b"two\n"
    until(lambda: len(list(stack.home.glob("workers/*/runs/*"))) == 2, "the removed run's files to go")


def test_a_live_run_is_removed_only_by_force(stack):
    run = stack.start("sleep", "600")
    with refused("TIMEOUT", "still running"):
        stack.call(Wait(run.id, 0))
    with refused("CONFLICT", "force"):
        stack.call(Remove(run.id))
    assert stack.call(Remove(run.id, force=True)).status == "stopped"
    assert stack.processes() == []
    with refused("NOT_FOUND", run.id):
        stack.get(run)


def test_a_cwd_stays_inside_its_workspace(stack, tmp_path):
    workspace = stack.call(AddWorkspace(str(stack.root))).id
    (stack.root / "sub").mkdir()
    (stack.root / "link").symlink_to(tmp_path)
    assert stack.output(stack.wait(stack.start("pwd", workspace=workspace, cwd="sub"))) == b"%s/sub\n" % bytes(
        stack.root
    )
    assert stack.call(RunSpec(argv=["true"])).cwd == str(stack.root)
    stack.start("sleep", "600", group="held")
    for fields in ({}, {"pty": True}, {"group": "held"}):
        for cwd in ("..", "link", "sub/../../user", "/"):
            with refused("FORBIDDEN", "outside the workspace"):
                stack.start("true", workspace=workspace, cwd=cwd, id="x", **fields)
        with refused("INVALID", "does not exist"):
            stack.start("true", workspace=workspace, cwd="missing", id="x", **fields)
    with refused("INVALID", "relative"):
        stack.start("true", cwd="sub")
    assert len(stack.call(ListRuns()).runs) == 3


@pytest.mark.usefixtures("cold_stack")
def test_a_key_gives_the_first_result_also_across_a_restart(stack):
    spec = RunSpec(shell="echo once >> count", cwd=str(stack.root))
    first = stack.wait(stack.call(spec, key="k"))
    stack.crash("broker")
    assert stack.call(spec, key="k") == first
    assert (stack.root / "count").read_text() == "once\n"


def test_listing_filters_and_pages(stack):
    runs = [stack.wait(stack.start("sh", "-c", f"exit {n % 2}", id=f"n{n}", group=f"g{n % 3}")) for n in range(7)]
    stack.call(Rename("n3", "Größe 100%"))

    def ids(**filters):
        page = stack.call(ListRuns(limit=2, **filters))
        return [run.id for run in page.runs] + (ids(**filters | {"cursor": page.cursor}) if page.cursor else [])

    assert ids() == [run.id for run in reversed(runs)]
    assert ids(status=["failed"]) == ["n5", "n3", "n1"]
    assert ids(group="g0", status=["succeeded", "running"]) == ["n6", "n0"]
    assert ids(search="GRÖSSE 100%") == ids(id_prefix="n3") == ["n3"]
    assert ids(kind="terminal") == ids(search="_") == []


def test_a_published_spec_runs_and_a_refusal_shows_in_the_activity(stack):
    with bare_socket(stack.connection["publish"], zmq.XPUB) as socket, subscription(stack, "") as receive:
        assert socket.recv() == b"\x01request"
        socket.send_multipart([b"request", msgpack.packb({"id": "bad", "argv": "x", "env": {"A": "hunter2"}})])
        socket.send_multipart([b"request", msgpack.packb({"id": "good", "argv": ["true"], "env": {"A": "hunter2"}})])
        heard = [receive()]
        while heard[-1][0] != "task:good:status" or heard[-1][1]["status"] != "succeeded":
            heard.append(receive())
    assert "hunter2" not in json.dumps(heard)
    refusal = next(entry for entry in activity(stack) if entry.type == "RequestRefused")
    assert (refusal.id, refusal.reason, "argv" in refusal.message) == ("bad", "INVALID", True)
