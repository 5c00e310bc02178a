"""Restarts, watches and schedules, and what a stack outlasts."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.stacks import ListStacks, StackRestart, StackUp
from termbus_contracts.operations.tasks import RunTask
from termbus_contracts.operations.workspaces import RemoveWorkspace
from tests.support.waiting import until


def test_each_restart_policy_is_followed(project):
    project.define("""
        processes.done = { shell = "true" }
        processes.once = { shell = "exit 3", restart = "never" }
        processes.limited = { shell = "exit 4", max_restarts = 2 }
        processes.again = { shell = "true", restart = "always", max_restarts = 1 }
    """)
    project.up(wait=False)
    until(lambda: not project.status().up)
    assert [(it.state, it.restarts, len(project.runs(it.name))) for it in project.status().processes] == [
        ("exited", 0, 1),
        ("failed", 0, 1),
        ("failed", 2, 3),
        ("failed", 1, 2),
    ]
    first, second, third = project.runs("limited")
    assert (second.created_at - first.ended_at >= 0.1, third.created_at - second.ended_at >= 0.2) == (True, True)
    assert project["limited"].message == "exited with code 4, and has had its `max_restarts`"


def test_a_stop_of_its_run_disarms_a_process_also_during_a_delay(stack, project):
    project.define("""
        processes.loop = { shell = "exit 1", watch = ["*.py"] }
        processes.steady = { argv = ["sleep", "600"], restart = "always" }
        processes.witness = { argv = ["sleep", "600"], watch = ["*.py"] }
    """)
    project.up(wait=False)
    until(lambda: (it := project["loop"]).state == "restarting" and it.restarts >= 2)
    stack.cli("stop", "loop", "steady")
    runs = [len(project.runs(name)) for name in ("loop", "steady")]
    (project.folder / "app.py").touch()
    project.reaches("witness", "ready", restarts=1)
    assert project.states() == {"loop": "stopped", "steady": "stopped", "witness": "ready"}
    assert [len(project.runs(name)) for name in ("loop", "steady")] == runs
    assert project.restart("steady").started == ["steady"]


def test_a_dependent_waits_through_a_restart_of_what_it_needs(project):
    project.define("""
        processes.db.shell = "echo >>tries; test $(wc -l <tries) -gt 2 || exit 1; echo up; sleep 600"
        processes.db.ready.output = "up"
        processes.api = { argv = ["sleep", "600"], needs = ["db"] }
    """)
    assert project.up().not_ready == []
    assert (project["db"].restarts, len(project.runs("api"))) == (2, 1)
    assert project.run("api").created_at > project.run("db").started_at


def test_a_change_restarts_a_process_that_has_failed_but_not_for_ever_one_that_made_it(project):
    project.define("""
        processes.api = { shell = ". ./app.sh", restart = "never", watch = ["*.sh"] }
        processes.writer = { shell = "echo $$ >state.json; sleep 600", watch = ["*.json"] }
    """)
    (project.folder / "app.sh").write_text("exit 1")
    project.up(wait=False)
    project.reaches("api", "failed")
    (project.folder / "app.sh").write_text("sleep 600")
    assert project.reaches("api", "ready", restarts=1).message == "app.sh changed"
    until(lambda: project["writer"].restarts >= 6 and "state.json changes after each" in project["writer"].message)
    delayed, following = project.runs("writer")[5:7]
    assert following.created_at - delayed.started_at >= 3


def test_a_schedule_never_overlaps_itself_and_ends_with_a_stop(stack, project):
    project.define("""
        processes.backup = { shell = "until test -e go; do sleep 0.02; done", schedule = "* * * * * *" }
        processes.clock = { shell = "exit 1", schedule = "* * * * * *" }
        processes.yearly = { shell = "true", schedule = "0 3 29 2 *" }
    """)
    assert project.up().not_ready == []
    until(lambda: len(project.runs("clock")) >= 3)
    assert (len(project.runs("backup")), project["yearly"].run) == (1, None)
    assert "-02-29 03:00:00" in project["yearly"].message
    (project.folder / "go").touch()
    until(lambda: len(project.runs("backup")) >= 2)
    stack.call(Stop(project["backup"].run))
    project.reaches("backup", "stopped")


@pytest.mark.crash
def test_a_stack_keeps_its_runs_its_policy_and_its_watch_through_any_crash(cold_stack, stack, project):
    project.define("""
        tasks.e2e = { shell = "true", needs = ["slow"] }
        processes.api = { shell = "echo $API_TOKEN >>seen; exec sleep 600", watch = ["*.py"] }
        processes.slow = { shell = "until test -e go; do sleep 0.02; done; echo up; sleep 600", ready.output = "up" }
    """)
    project.up(env={"API_TOKEN": "hunter2"}, wait=False)
    task = stack.call(RunTask(name="e2e"))
    run = project.reaches("api", "ready").run
    for service in ("broker", "ptyworker-1", "taskworker-1"):
        stack.crash(service)
    assert (project["api"].run, project["slow"].state, stack.get(task).status) == (run, "starting", "queued")
    (project.folder / "go").touch()
    assert stack.wait(task).status == "succeeded"
    os.kill(project.run("api").pid, signal.SIGKILL)
    project.reaches("api", "ready", restarts=1)
    until(lambda: len(project.words("seen")) == 2)
    (project.folder / "app.py").touch()
    until(lambda: project.words("seen") == ["hunter2"] * 3)
    assert len(project.runs("slow")) == 1
    project.down()
    until(lambda: not stack.files_holding(b"hunter2"), "the secret to be erased")


@pytest.mark.crash
def test_only_a_stack_that_persists_comes_back_and_it_stores_no_secret(cold_stack, stack, project):
    other = type(project)(stack, stack.root / "other")
    for it in (project, other):
        it.define("""
            processes.api = { shell = "echo $WHO-$API_TOKEN-$DB_PASSWORD >>seen; sleep 600", env_file = ".env" }
            processes.unwanted = { argv = ["sleep", "600"] }
        """)
        (it.folder / ".env").write_text("DB_PASSWORD=filed\n")
    env = {"WHO": "me", "API_TOKEN": "hunter2", "DB_PASSWORD": "filed"}
    (warning,) = project.up("api", persist=True, env=env).warnings
    assert ("API_TOKEN" in warning, "DB_PASSWORD" in warning) == (True, False)
    other.up(env=env)
    until(lambda: project.words("seen"))
    stack.down()
    assert stack.files_holding(b"hunter2") + stack.files_holding(b"filed") == []
    stack.up()
    until(lambda: project.words("seen") == ["me-hunter2-filed", "me--filed"])
    assert (project.states(), other.status().up) == ({"api": "ready", "unwanted": "stopped"}, False)
    assert (project.status().persist, project.down().persist) == (True, False)


@pytest.mark.crash
def test_after_a_reboot_only_a_stack_that_persists_comes_back(cold_stack, stack, project):
    other = type(project)(stack, stack.root / "other")
    for it in (project, other):
        it.define('processes.api = { argv = ["sleep", "600"], restart = "always" }')
        it.up(persist=it is project, env={"API_TOKEN": "hunter2"})
    for name in ("supervisor", "broker", "ptyworker-1"):
        stack.crash(name, replaced=False)
    with closing(sqlite3.connect(stack.home / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE meta SET value = 'an earlier boot' WHERE name = 'boot'")
    stack.up()
    until(lambda: [run.status for run in project.runs("api")] == ["lost", "running"])
    other.reaches("api", "stopped")
    assert [run.status for run in other.runs("api")] == ["lost"]
    until(lambda: not stack.files_holding(b"hunter2"), "the secret to be erased")


def test_up_can_reuse_the_last_ups_settings_but_for_secrets_that_were_erased(stack, project):
    (project.folder / "Procfile").write_text("web: echo $WHO-$API_TOKEN-$PORT >>seen; sleep 600\n")
    port = project.up(env={"WHO": "me", "API_TOKEN": "hunter2"}, auto_ports=True).processes[0].port
    again = project.up(reuse_last=True)
    assert (again.started, again.processes[0].port, again.processes[0].restarts) == ([], port, 0)
    until(lambda: project.words("seen"))
    stack.call(StackRestart(cwd=str(project.folder), names=["web"]))
    until(lambda: project.words("seen") == [f"me-hunter2-{port}"] * 2)
    assert stack.get(project.runs("web")[0]).restarted_as == project["web"].run
    project.down()
    back = project.up(reuse_last=True)
    assert ("API_TOKEN" in back.warnings[0], back.processes[0].port == 5000) == (True, False)
    until(lambda: project.words("seen")[2:] == [f"me--{back.processes[0].port}"])
    assert project.up(auto_ports=True).warnings == []


def test_removing_a_workspace_takes_its_stack_down(stack, project):
    project.define('processes.loop.shell = "exit 1"')
    stack.call(StackUp(workspace="work"))
    stack.call(RemoveWorkspace("work"))
    assert (project.status().up, stack.call(ListStacks()).stacks) == (False, [])
