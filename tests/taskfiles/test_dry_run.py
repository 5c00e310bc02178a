import json
import shutil

import pytest

from tests.support.stack import alive


def with_dry_run(project, command, more=""):
    project.toml(f'[tasks.a]\nshell = "touch ran"\ndry_run = {json.dumps(command)}\n{more}\n')


def test_without_a_dry_run_command_each_step_is_told_and_nothing_starts(project):
    project.toml("""
        tasks.first = { argv = ["mkdir", "out"], dry_run = "touch rehearsed" }
        tasks.second = { argv = ["no-such-program"], cwd = "out", needs = ["first"], pty = false }
    """)
    result = project.dry_run("second")
    assert [(plan.name, plan.cwd, plan.pty, plan.program) for plan in result.plans] == [
        ("first", str(project.root), True, shutil.which("mkdir")),
        ("second", str(project.root / "out"), False, None),
    ]
    assert not result.executed
    assert "does not exist yet" in result.warnings[0]
    assert {path.name for path in project.root.iterdir()} == {".git", "termbus.toml"}


def test_the_dry_run_command_runs_on_pipes_in_the_tasks_folder_and_environment(project):
    project.write("sub/file", "")
    with_dry_run(project, 'ls; echo "$A $B $TERM" >&2; test -t 1 || exit 3', 'cwd = "sub"\nenv.B = "b"')
    result = project.dry_run("a", env={"A": "a", "TERM": "callers"})
    assert (result.executed, result.exit_code, result.stdout, result.stderr) == (True, 3, b"file\n", b"a b callers\n")
    assert project.tasks()["a"].has_dry_run
    assert not (project.root / "sub/ran").exists()


@pytest.mark.parametrize(("from_output", "types"), [("false", ["result"]), ("true", ["result", "printed"])])
def test_its_records_come_back_and_a_bad_one_is_a_warning(project, from_output, types):
    line = """echo '{"type": "printed"}'; printf 'oops\\n{"type": "result"}' >&$TERMBUS_RECORDS_FD"""
    with_dry_run(project, ["bash", "-c", line], f"records_from_output = {from_output}")
    result = project.dry_run("a")
    assert [record["type"] for record in result.records] == types
    [warning] = result.warnings
    assert warning.startswith("line 1 of the records was skipped")


def test_one_that_runs_out_of_time_is_stopped_with_all_that_it_started(project):
    with_dry_run(project, "sleep 600 & echo $!; wait", "timeout = 1")
    result = project.dry_run("a")
    assert result.exit_code is None
    assert "had not ended after 1 s" in result.warnings[0]
    assert not alive(int(result.stdout))


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        (["no-such-program"], 127, "did not start"),
        (["./termbus.toml"], 126, "did not start"),
        ("kill -TERM $$", 143, "SIGTERM"),
        ("head -c 2000000 /dev/zero", 0, "only the first 1024 KiB"),
    ],
)
def test_an_odd_end_is_explained(project, command, code, said):
    with_dry_run(project, command)
    result = project.dry_run("a")
    assert result.exit_code == code
    assert said in result.warnings[0]


def test_a_dry_run_takes_arguments_inputs_and_the_upward_search(project):
    with_dry_run(project, "printf '[%s]' # to see", 'needs = ["ask"]')
    project.vscode({"label": "ask", "command": "echo", "args": ["${input:x}"]}, inputs=[{"id": "x", "type": "command"}])
    project.go_to("sub")
    result = project.dry_run("a", args=["b c"], inputs={"x": "d"}, search_up=True)
    assert [plan.argv[-1] for plan in result.plans] == ["d", "touch ran 'b c'"]
    assert result.stdout == b"[b c]"
