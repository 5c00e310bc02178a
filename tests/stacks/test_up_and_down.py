"""Order, readiness, changed files, and what tasks and processes need of each other."""

import json
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from termbus import Client, StackNotReady
from termbus_contracts.operations.catalog import Find, ListRuns, Rerun, Stop
from termbus_contracts.operations.stacks import ListStacks
from termbus_contracts.operations.tasks import RunTask
from termbus_contracts.operations.workspaces import GetProcess, StartProcess, UpdateWorkspace
from termbus_contracts.runs import RunSpec
from tests.stacks.conftest import Project
from tests.support.runs import refused, subscription
from tests.support.stack import alive
from tests.support.waiting import until
from tests.support.web import session


def server(name, before=""):
    """Notes when it is ready and when it is stopped. Stopping takes it a moment, as it does a real one."""
    stops = f"trap 'sleep 0.1; echo {name}-stopped >>log; exit' INT"
    # A signal that comes while the shell forks can miss the child, and the trap then waits for that.
    idles = "while :; do sleep 0.1; done"
    return f"""shell = "{before}{stops}; echo {name} >>log; echo listening; {idles}", ready.output = "listening" """


SHOP = f"""
tasks.migrate = {{ shell = "echo migrate >>log; test ! -e broken", needs = ["db"] }}
tasks.e2e = {{ shell = "echo e2e $TERMBUS_PORT_API $URL >>log", needs = ["api"], env_file = "e2e.env" }}
processes.api = {{ {server("api")}, needs = ["db", "migrate"], port = "auto" }}
processes.db = {{ {server("db", before="sleep 0.1; ")} }}
processes.mail = {{ argv = ["sleep", "600"] }}
"""


def test_processes_start_after_what_they_need_and_stop_before_it(stack, project):
    project.define(SHOP)
    assert (project.states(), project.status().up) == (dict.fromkeys(("api", "db", "mail"), "stopped"), False)
    with subscription(stack, "stacks") as receive:
        up = project.up("api")
        assert receive()[1]["root"] == str(stack.root)
    assert (up.started, up.not_ready, project.words("log")) == (["api", "db"], [], ["db", "migrate", "api"])
    assert project.states() == {"api": "ready", "db": "ready", "mail": "stopped"}
    run = stack.call(Find("api"))
    assert (run.id, run.pty, run.process, run.stack) == (project["api"].run, True, "api", str(stack.root))
    assert project.up().started == ["mail"]

    project.down("db")
    assert project.words("log")[3:] == ["api-stopped", "db-stopped"]
    assert project.states() == {"api": "stopped", "db": "stopped", "mail": "ready"}
    assert [it.root for it in stack.call(ListStacks()).stacks] == [str(stack.root)]
    assert (project.down().up, stack.call(ListStacks()).stacks, stack.processes()) == (False, [], [])
    assert project["api"].run == run.id, "its log can still be found"
    with refused("CONFLICT", "is not up"):
        project.restart("api")
    with refused("NOT_FOUND", "use one of api, db, mail"):
        project.up("apo")


def test_what_needs_a_process_that_never_gets_ready_is_not_started(stack, project):
    project.define("""
        processes.db = { argv = ["sleep", "600"], ready = { output = "listening", timeout = 0.2 } }
        processes.api = { argv = ["sleep", "600"], needs = ["db"] }
        processes.crashes = { shell = "exit 3", ready.output = "never" }
        processes.mail = { argv = ["sleep", "600"] }
    """)
    with Client(stack.home) as client, pytest.raises(StackNotReady) as raised:
        client.stack_up(cwd=stack.root)
    assert raised.value.stack.not_ready == ["db", "api", "crashes"]
    db, api, crashes = str(raised.value).splitlines()
    assert (db.startswith("db is failed: "), "listening" in db, project.run("db").ended) == (True, True, True)
    assert (api.startswith("api is blocked: it needs db, which has failed"), project["api"].run) == (True, None)
    assert (crashes, project["mail"].state) == ("crashes is restarting: exited with code 3", "ready")


def test_a_task_that_fails_blocks_its_process_until_the_next_up(project):
    project.define(SHOP)
    (project.folder / "broken").touch()
    assert project.up("api").not_ready == ["api", "migrate"]
    assert project["api"].message == "it needs migrate, which has failed: exited with code 1"
    (project.folder / "broken").unlink()
    assert project.up("api").not_ready == []
    project.restart("api")
    project.up("api")
    assert project.words("log") == ["db", "migrate", "migrate", "api", "api-stopped", "api"]


def test_up_changes_only_what_the_file_changed_and_a_bad_file_changes_nothing(project):
    def define(**lines):
        project.define("".join(f'processes.{name}.shell = "{line}; sleep 600"\n' for name, line in lines.items()))

    define(same="echo $WHO >>same", changed="true", removed="true")
    before = {it.name: it.run for it in project.up(env={"WHO": "first"}).processes}
    project.define("processes.same = { shel = 'true' }")
    with refused("INVALID", "termbus.toml, line 1"):
        project.up()
    assert {it.name: it.run for it in project.status().processes} == before

    removed = project.run("removed")
    define(same="echo $WHO >>same", changed="echo new", added="true")
    up = project.up(env={"WHO": "second"})
    assert (up.started, [it.name for it in up.processes]) == (["added"], ["same", "changed", "added"])
    assert (project["same"].run, len(project.runs("changed"))) == (before["same"], 2)
    assert project.termbus.wait(removed).status == "stopped"
    until(lambda: project.words("same"))
    project.restart("same")
    until(lambda: project.words("same") == ["first", "second"], "the environment of the last `up`")

    (project.folder / "termbus.toml").unlink()
    assert (project.down().up, project.termbus.processes()) == (False, [])


def test_ups_at_once_a_retry_and_run_again_leave_one_copy(stack, project):
    project.define(SHOP)

    def up(_):
        with Client(stack.home) as client:
            return client.stack_up(cwd=stack.root).started

    with ThreadPoolExecutor(4) as pool:
        assert sorted(name for started in pool.map(up, range(4)) for name in started) == ["api", "db", "mail"]
    assert project.words("log") == ["db", "migrate", "api"]
    assert [project.restart("mail", key="once").started for _ in range(2)] == [["mail"], ["mail"]]
    first, second = project.runs("mail")
    third = stack.call(Rerun(first.id))
    assert [run.ended for run in project.runs("mail")] == [True, True, False]
    assert (project["mail"].run, project["mail"].restarts) == (third.id, 2)
    project.down()
    assert stack.call(Rerun(second.id)).id == project["mail"].run != third.id


def test_two_checkouts_run_side_by_side_and_each_keeps_its_port(stack, project):
    project.define(SHOP)
    other = Project(stack, stack.root.parent / "worktree")
    shutil.copy(project.folder / "termbus.toml", other.folder)
    ports = [it.up("api").processes[0].port for it in (project, other)]
    assert len(set(ports) - {None}) == 2
    project.restart("api")
    project.up()
    assert [it["api"].port for it in (project, other)] == ports
    assert stack.call(Find("api", str(other.folder))).id == other["api"].run
    shutil.rmtree(other.folder)
    assert (other.down().up, project["api"].state) == (False, "ready")


def test_a_task_starts_the_processes_that_it_needs_and_leaves_them_up(stack, project):
    project.define(SHOP)
    (project.folder / "e2e.env").write_text("URL=localhost:$TERMBUS_PORT_API\n")
    task = stack.call(RunTask(name="e2e"))
    assert task.blocked_by == ["process:api"]
    assert stack.wait(task).status == "succeeded"
    port = project["api"].port
    assert project.words("log") == ["db", "migrate", "api", "e2e", str(port), f"localhost:{port}"]
    assert stack.wait(stack.call(Rerun(task.id))).status == "succeeded"
    assert (project.states(), len(project.runs("api"))) == ({"api": "ready", "db": "ready", "mail": "stopped"}, 1)

    project.down()
    (project.folder / "broken").touch()
    skipped = stack.wait(stack.call(RunTask(name="e2e")))
    assert (skipped.status, skipped.message) == ("skipped", "it needs migrate, which has failed: exited with code 1")


def test_a_background_task_can_be_depended_on_once_its_matcher_has_seen_the_end(stack, project):
    matcher = {"pattern": {"regexp": "x"}, "background": {"beginsPattern": "start", "endsPattern": r"Found \d+ errors"}}
    line = "sleep 0.1; echo built >>log; echo Found 0 errors; sleep 600"
    tasks = [
        {"label": "watch", "type": "shell", "command": line, "isBackground": True, "problemMatcher": matcher},
        {"label": "test", "type": "shell", "command": "echo tested >>log", "dependsOn": "watch"},
    ]
    (stack.root / ".vscode").mkdir()
    (stack.root / ".vscode/tasks.json").write_text(json.dumps({"version": "2.0.0", "tasks": tasks}))
    for _ in range(2):
        assert stack.wait(stack.call(RunTask(name="test"))).status == "succeeded"
    assert (project.words("log"), project["watch"].state) == (["built", "tested", "tested"], "ready")
    project.down()
    assert stack.processes() == []


def test_a_workspaces_process_is_one_copy_after_run_again_and_after_its_command_is_cleared(stack):
    def live():
        return [run.id for run in stack.call(ListRuns(["queued", "running"])).runs]

    stack.call(UpdateWorkspace("work", process=RunSpec(argv=["sleep", "600"])))
    first = stack.call(StartProcess("work"))
    stack.call(Stop(first.id))
    for _ in range(2):
        again = stack.call(Rerun(first.id))
        assert live() == [again.id] == [stack.call(StartProcess("work")).id]
    stack.call(UpdateWorkspace("work", process=None))
    assert (stack.call(GetProcess("work")).running, "running" in stack.cli("workspace", "status", "work").stdout) == (
        True,
        True,
    )
    stack.call(UpdateWorkspace("work", process=RunSpec(argv=["sleep", "601"])))
    assert [stack.call(StartProcess("work")).id] == live() == [again.id]


async def test_a_stack_is_brought_up_and_down_over_http(stack, project):
    project.define(SHOP)
    async with session(stack) as http:

        async def ask(method, path, body=None):
            async with http.request(method, f"api/{path}", json=body) as response:
                return await response.json()

        assert (await ask("POST", "workspaces/work/stack/up", {"names": ["mail"]}))["started"] == ["mail"]
        await ask("POST", "workspaces/work/stack/restart", {"names": ["mail"]})
        assert (await ask("GET", "workspaces/work/stack"))["processes"][2]["restarts"] == 1
        assert [it["up"] for it in (await ask("GET", "stacks"))["stacks"]] == [True]
        assert (await ask("GET", "workspaces/work/stack?cwd=/"))["code"] == "FORBIDDEN"
        assert (await ask("POST", "workspaces/work/stack/down"))["up"] is False


def test_a_process_that_exits_leaves_no_daemon_and_says_why(project):
    project.define("""
        processes.cache.shell = '''
            redis-server --bind 127.0.0.1 --port $PORT --daemonize yes --pidfile $PWD/pid
            until test -s pid; do sleep 0.02; done; cp pid seen'''
        processes.cache.port = "auto"
    """)
    project.up(wait=False)
    assert "keep a server in the foreground" in project.reaches("cache", "exited").message
    assert not alive(int(*project.words("seen")))


def test_a_process_waits_for_the_port_of_one_that_is_being_stopped(project):
    def define(name):
        project.define(f"""
            [processes.{name}]
            shell = "trap '' INT TERM; exec {sys.executable} -m http.server -b 127.0.0.1 $PORT"
            port = {port}
            ready.port = true
            grace = 0.3
        """)

    project.define('processes.any = { shell = "true", port = "auto" }')
    port = project.up().processes[0].port
    define("web")
    assert project.up().not_ready == []
    define("front")
    assert (project.up().not_ready, project["front"].restarts) == ([], 0)


def test_up_tries_a_crash_loop_again_at_once_and_tells_whether_it_is_over(project):
    project.define('processes.api.shell = "test -e repaired && exec sleep 600"')
    project.up(wait=False)
    until(lambda: (it := project["api"]).state == "restarting" and it.restarts >= 4)
    # With no probe, a try that is slow to crash counts as ready.
    until(lambda: project.up().not_ready == ["api"], "`up` to give up")
    (project.folder / "repaired").touch()
    assert (project.up().not_ready, project["api"].state) == ([], "ready")


def test_a_process_does_not_ignore_the_terminals_signals_because_its_caller_does(stack, project):
    project.define('processes.api = { shell = "grep SigIgn /proc/self/status" }')
    project.up(ignored_signals=["SIGHUP", "SIGINT", "SIGUSR1"])
    project.reaches("api", "exited")
    assert int(stack.output(project.run("api")).split()[1], 16) == 1 << signal.SIGUSR1 - 1
