"""The `[processes]` of termbus.toml."""

import pytest

from termbus_contracts.errors import TermbusError
from termbus_contracts.stack_plans import Probe

TASK = '[tasks.test]\nshell = "echo tested"\n'


def test_each_process_is_a_run_on_a_pty_with_its_rules(project):
    project.write("site/index.html", "")
    project.toml("""
        [processes.web]
        shell = "serve"
        cwd = "site"
        port = 8100
        ready = { http = "/health?deep=1", timeout = 5 }
        restart = "always"
        max_restarts = 3
        watch = ["src/**/*.py"]
        [processes.backup]
        argv = ["backup"]
        pty = false
        schedule = "@daily"
    """)
    web, backup = project.stack(env={"PAGER": "less", "WHO": "caller"}).values()
    assert (web.spec.name, web.spec.pty, web.spec.cwd) == ("web", True, str(project.root / "site"))
    assert (web.spec.env["PAGER"], web.spec.env["WHO"]) == ("cat", "caller")
    assert web.ready == Probe(port=8100, http="http://localhost:8100/health?deep=1", timeout=5)
    assert (web.restart, web.max_restarts, web.watch) == ("always", 3, ["src/**/*.py"])
    assert (backup.spec.pty, backup.restart, backup.ready, backup.schedule) == (False, "on-failure", None, "0 0 * * *")


@pytest.mark.parametrize(
    ("ready", "probe", "free"),
    [
        ("port = true", Probe(port=8100), [8100]),
        ("port = 8200", Probe(port=8200), [8100, 8200]),
        ('http = "https://[::1]:${PORT}/$x"', Probe(http="https://[::1]:8100/$x"), [8100]),
        (r"output = '\p{Lu}+ up'", Probe(output=r"\p{Lu}+ up"), [8100]),
        ("output = 'a{60}b{60}(c{60})+'", Probe(output="a{60}b{60}(c{60})+"), [8100]),
        ('command = ["check", ""]', Probe(command=["check", ""]), [8100]),
        ('command = " check"', Probe(command=" check"), [8100]),
    ],
)
def test_ready_becomes_a_probe(project, ready, probe, free):
    project.toml(f'[processes.a]\nshell = "x"\nport = 8100\nready.{ready}\n')
    assert (project.stack()["a"].ready, project.stack()["a"].needs_free_ports) == (probe, free)


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ('restrat = "always"', "no field `restrat`: did you mean `restart`?"),
        ('depends_on = ["db"]', "did you mean `needs`?"),
        ("retries = 2", "cannot have `retries`: use `restart`"),
        ("detached = true", "cannot have `detached`"),
        ('restart = "yes"', '"on-failure", "always" or "never"'),
        ('port = "8080"', 'a number from 1 to 65535, or "auto"'),
        ("port = 65536", "a number from 1 to 65535"),
        ("port = true", "a number from 1 to 65535"),
        ("port = 8100", "'first' and 'a' are both on port 8100"),
        ("ready.port = 8100", "'first' and 'a' are both on port 8100"),
        ("max_restarts = -1", "`max_restarts`"),
        ('timeout = "1m"', "`timeout`"),
        ("env.VERSION = 3.10", "`env.VERSION` in quotes"),
        ('env.URL = "$TERMBUS_PORT_FRIST"', "not a port of this stack: there are TERMBUS_PORT_FIRST"),
        ('env_file = "missing"', "`env_file` missing does not exist"),
        ('cwd = "missing"', "missing"),
        ('cwd = ".."', "workspace"),
        ('needs = "first"', "`needs`"),
        ('needs = ["frist"]', "did you mean 'process:first'?"),
        ('needs = ["process:test"]', "not a"),
        ('needs = ["a"]', "cycle: a -> a"),
        ('needs = ["nightly"]', "has a `schedule`"),
        ("ready = true", "must be a table"),
        ("ready = { timeout = 5 }", "and has none"),
        ('ready = { port = 1, output = "up" }', "and has `port` and `output`"),
        ('ready = { htpp = "/" }', "did you mean `http`?"),
        ("ready.port = true", "it has none: add port"),
        ("ready.port = false", "or true"),
        ('ready.http = "/health"', "it has none: add port"),
        ('ready.http = "localhost:80/health"', "starts with http://"),
        ('ready.http = "http://localhost:port/"', "not a valid URL"),
        ('ready.http = "http://localhost:$PORT/"', "$PORT is not a port of this stack"),
        ('ready.output = "up ("', "not a regular expression"),
        ('ready.output = "((a{60}){60}){60}"', "is too large"),
        ("ready.command = []", "empty command"),
        ('ready = { output = "up", timeout = 0 }', "more than 0"),
        ('schedule = "61 * * * *"', "bad minute"),
        ('schedule = "* * *"', "wrong number of fields"),
        ('schedule = "@reboot"', "not a cron line"),
        ('schedule = "0 0 31 2 *"', "bad day-of-month"),
        ('watch = "src"', "a list of globs"),
        ('watch = ["src/../../*"]', "inside the stack's folder"),
        ('watch = ["{src,/etc}/*"]', "inside the stack's folder"),
        ("watch = ['C:\\src']", "inside the stack's folder"),
    ],
)
def test_a_fault_is_refused_at_its_line_and_the_tasks_still_run(project, field, said):
    others = '[processes]\nfirst = { shell = "x", port = 8100 }\nnightly = { shell = "x", schedule = "0 0 3 * * *" }\n'
    project.toml(f'{others}[processes.a]\nshell = "x"\n\n{field}\n{TASK}')
    message = project.stack_refusal()
    assert message.startswith("termbus.toml, line 7: ")
    assert said in message
    assert project.spec("test").shell == "echo tested"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[processes.a]\nneeds = ["test"]\n', "line 3: a process needs a command"),
        ('[processes]\na = "serve"\n', "line 4: a process is a table"),
        ('[[processes]]\nshell = "x"\n', "line 3: `processes` is not a [processes.NAME] table"),
        ('[process.a]\nshell = "x"\n', "line 3: `process` is not a [processes.NAME] table"),
        ('[processes."task:a"]\nshell = "x"\n', "line 3: 'task:a' cannot name a process"),
        ('[processes.a]\nshell = "x"\nport = 1\nenv.PORT = 2\n', "line 6: `port` sets PORT"),
        ('[processes.a]\nshell = "x"\nschedule = "@hourly"\nrestart = "always"\n', "line 6: a process with a"),
    ],
)
def test_a_broken_table_is_a_problem_of_the_listing_and_no_procfile_takes_its_place(project, text, said):
    project.toml(TASK + text)
    project.write("Procfile", "web: x\n")
    assert (message := project.stack_refusal()).startswith(f"termbus.toml, {said}")
    assert project.listing().problems == [message]
    assert project.tasks()["test"].problem is None


def test_a_stack_has_a_limited_number_of_processes(project):
    project.toml("[processes]\n" + "".join(f'p{number}.shell = "x"\n' for number in range(201)))
    assert "line 202: a stack has at most 200 processes: raise limits.stack_processes" in project.stack_refusal()


def test_the_stack_is_the_first_file_that_has_processes(project):
    project.toml(TASK)
    with pytest.raises(TermbusError, match="there is no stack in") as caught:
        project.find_stack()
    assert caught.value.code == "NOT_FOUND"
    for file, text, name in [
        ("Procfile", "production: x\n", "production"),
        ("Procfile.dev", "development: x\n", "development"),
        ("termbus.toml", "[tasks.broken\n", "development"),
        ("termbus.toml", '[processes.own]\nshell = "x"\n', "own"),
    ]:
        project.write(file, text)
        assert list(project.stack()) == [name]
    assert project.listing().problems == []


def test_the_search_goes_up_past_folders_with_only_tasks_and_finds_a_broken_file(project):
    project.toml("[processes.web\n")
    project.write("app/termbus.toml", TASK)
    project.go_to("app/src")
    assert project.find_stack(search_up=True) == str(project.root)
    with pytest.raises(TermbusError, match="there is no stack"):
        project.find_stack()


def test_outside_a_repository_a_procfile_dev_marks_the_project(project):
    (project.root / ".git").rmdir()
    project.write("Procfile.dev", "web: x\n")
    project.go_to("src", workspace=False)
    assert project.find_stack(search_up=True) == str(project.root)


def test_saving_and_deleting_a_task_leave_the_processes_alone(project):
    path = project.toml(text := '[processes.test]\nshell = "serve"  # mine\n')
    project.save("test", shell="x", needs=["process:test"])
    assert project.waits("test") == [("test", [], ["test"])]
    project.delete("test")
    assert path.read_text().strip() == text.strip()
