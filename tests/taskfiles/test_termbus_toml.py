import pytest

from termbus_contracts.runs import RunSpec
from termbus_contracts.workers import TaskFolder


def test_a_task_becomes_a_named_spec_on_a_pty_in_its_folder(project):
    project.toml('[tasks.test]\nargv = ["pytest", "a b"]\ngroup = "ci"\ntimeout = 5\n')
    assert project.tasks()["test"].command == "pytest 'a b'"
    expected = RunSpec(argv=["pytest", "a b"], name="test", cwd=str(project.root), pty=True, group="ci", timeout=5)
    assert project.spec("test") == expected


@pytest.mark.parametrize("field", ["pty = false", "detached = true", 'stdin = "pipe"', "backpressure = true"])
def test_a_task_that_calls_for_pipes_gets_no_pty(project, field):
    project.toml(f'[tasks.a]\nshell = "true"\n{field}\n')
    assert not project.spec("a").on_pty


def test_a_request_for_pipes_holds_for_the_steps_that_leave_it_open(project):
    project.toml("""
        tasks.open = { shell = "x", stderr = "stdout" }
        tasks.own = { shell = "x", pty = true }
        tasks.root = { shell = "x", elevate = true }
        tasks.all = { shell = "x", needs = ["open", "own", "root"] }
    """)
    assert [step.spec.on_pty for step in project.steps("all", pty=False)] == [False, True, True, False]


def test_the_callers_env_lies_beneath_env_files_and_those_beneath_the_tasks_own(project):
    project.write("one.env", "B=one\nC=one\nD=one\n")
    project.write("two.env", "C=two\nD=two\n")
    project.toml('[tasks.a]\nshell = "env"\nenv_file = ["one.env", "two.env"]\nenv = { D = 80, E = true }\n')
    spec = project.spec("a", env=dict.fromkeys("ABCD", "caller"), clear_env=True)
    assert spec.env == {"A": "caller", "B": "one", "C": "two", "D": "80", "E": "true"}
    assert spec.clear_env


def test_clear_env_in_a_task_also_clears_the_environment_that_the_caller_sent(project):
    project.toml('[tasks.a]\nshell = "env"\nclear_env = true\npass_env = ["KEPT"]\nenv.OWN = "1"\n')
    assert project.spec("a", env={"KEPT": "k", "OTHER": "o"}, clear_env=True).env == {"KEPT": "k", "OWN": "1"}


def test_an_env_file_fills_in_variables_except_in_single_quotes(project, monkeypatch):
    monkeypatch.setenv("WORKERS_TOKEN", "withheld")
    project.write(".env", "export A=1 # one\nB=\"${A} ${C}\"\nD='${A}'\nE=${NONE:-else}\nF=${WORKERS_TOKEN}\nBARE\n")
    project.toml('[tasks.a]\nshell = "env"\nenv_file = ".env"\n')
    expected = {"A": "1", "B": "1 c", "C": "c", "D": "${A}", "E": "else", "F": ""}
    assert project.spec("a", env={"C": "c"}).env == expected


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('A=1\n\n\nKEY="hunter2\n', ".env, line 4"),
        ("KEY hunter2\n", ".env, line 1"),
        ("A=hunter2\n" + "A=${A}${A}\n" * 40, "too large"),
        (None, ".env does not exist"),
    ],
)
def test_a_bad_env_file_is_named_without_its_values(project, content, said):
    if content:
        project.write(".env", content)
    project.toml('[tasks.a]\nshell = "env"\nenv_file = ".env"\n')
    message = project.refusal("a").message
    assert said in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('command = "make"', "did you mean `shell`"),
        ('shell = "x"\ntimout = 3', "did you mean `timeout`"),
        ('argv = "make all"', "`argv`"),
        ('argv = ["a"]\nshell = "b"', "leave out `argv`"),
        ('shell = "x"\nenv.VERSION = 3.10', "`env.VERSION` in quotes"),
        ('shell = "x"\nenv.KEY = "hunter2\\u0000"', "NUL"),
        ('shell = "x"\ndry_run = []', "`dry_run` is an empty command"),
        ('[tasks.bad.web]\nshell = "x"', "a dot needs quotes"),
        ("", "needs a command"),
        ('shell = "x"\ntty_socket = "/run/tty"', "`tty_socket` belongs to one caller"),
        ('shell = "x"\ntty_stdin = true', "`tty_stdin` belongs to one caller"),
    ],
)
def test_a_wrong_task_is_refused_by_name_and_line_and_the_rest_load(project, body, said):
    project.toml(f'[tasks.good]\nshell = "true"\n\n[tasks.bad]\n{body}\n')
    tasks = project.tasks()
    assert tasks["good"].problem is None
    assert tasks["bad"].problem.startswith("termbus.toml, line 4: ")
    assert said in tasks["bad"].problem
    assert "hunter2" not in tasks["bad"].problem
    refusal = project.refusal("bad")
    assert (refusal.code, refusal.message) == ("INVALID", f"the task 'bad' cannot run: {tasks['bad'].problem}")


def test_a_misspelt_table_is_pointed_out(project):
    project.toml('[tasks.a]\nshell = "x"\n[task.b]\nshell = "x"\n')
    assert project.listing().problems == ["termbus.toml, line 3: `task` is not a [tasks.NAME] table"]


def test_cwd_is_relative_to_the_file_and_stays_inside_the_workspace(project):
    project.write("app/termbus.toml", '[tasks.up]\nshell = "x"\ncwd = ".."\n[tasks.out]\nshell = "x"\ncwd = "link"\n')
    (project.root / "app/link").symlink_to(project.root.parent)
    project.place = TaskFolder(str(project.root), "app")
    assert project.spec("up").cwd == str(project.root)
    assert project.refusal("out").code == "FORBIDDEN"


def test_a_missing_cwd_is_refused_unless_an_earlier_step_may_create_it(project):
    project.toml("""
        tasks.prepare = { shell = "mkdir out" }
        tasks.build = { shell = "make", cwd = "out", needs = ["prepare"] }
        tasks.alone = { shell = "make", cwd = "out" }
        tasks.outside = { shell = "make", cwd = "../out", needs = ["prepare"] }
    """)
    assert project.spec("build").cwd == str(project.root / "out")
    assert "does not exist" in project.refusal("alone").message
    assert project.refusal("outside").code == "FORBIDDEN"
