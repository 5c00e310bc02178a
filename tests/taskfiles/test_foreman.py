"""A Procfile as a stack."""

import pytest

from termbus_contracts.stack_plans import PORT_VARIABLE


def ports(project, **options):
    return {name: plan.port for name, plan in project.stack(**options).items()}


def test_each_line_gets_dot_env_its_name_and_foremans_port(project):
    project.write("Procfile", "# all\nweb: serve\n\nmail-worker:work $X  \n")
    project.write(".env", "PASS=a${b}$PORT$TERMBUS_PORT_NONE\n")
    worker = project.stack(env={"PASS": "caller"})["mail-worker"]
    assert (worker.spec.shell, worker.spec.pty) == ("work $X", True)
    wanted = {"PASS": "a${b}$PORT$TERMBUS_PORT_NONE", "PS": "mail-worker.1", "PORT": "5100"}
    assert worker.spec.env.items() >= {**wanted, PORT_VARIABLE + "WEB": "5000"}.items()
    assert ports(project, env={"PORT": "8000"}) == {"web": 8000, "mail-worker": 8100}
    project.write(".env", "PORT=3000\n")
    assert ports(project, env={"PORT": "8000"}) == {"web": 3000, "mail-worker": 3100}


def test_with_automatic_ports_the_base_port_is_not_read(project):
    project.write("Procfile", "web: a\nworker: b\n")
    project.write(".env", "PORT=http\n")
    web, worker = project.stack(auto_ports=True, ports={"worker": 20001}).values()
    assert (web.auto_port, web.spec.env["PORT"], worker.spec.env["PORT"]) == (True, str(web.port), "20001")


def test_a_line_that_foreman_passes_over_takes_no_port_and_is_named(project):
    project.write("Procfile", "web: a\n  indented: b\nnpm start\nempty:\n  # note\nworker: c\n")
    assert ports(project) == {"web": 5000, "worker": 5100}
    assert [it.partition(":")[0] for it in project.stack_plan().warnings] == [f"Procfile, line {n}" for n in (2, 3, 4)]


@pytest.mark.parametrize(
    ("line", "free"),
    [
        ("web: puma", [5000]),
        ("api: serve --port ${PORT:-80}", [5000]),
        ("worker: work --report $TERMBUS_PORT_WORKER", []),
        ("stream: env PORT=4000 node .", []),
        ("web: bin/rails server -p 3000", []),
        ("web: manage.py runserver 0.0.0.0:8000", []),
    ],
)
def test_only_a_line_that_is_likely_to_use_its_port_needs_it_free(project, line, free):
    project.write("Procfile", line)
    assert [plan.needs_free_ports for plan in project.stack().values()] == [free]


def test_dot_foreman_gives_the_file_the_port_the_env_files_and_the_formation(project):
    project.write("Procfile.dev", "other: x\n")
    project.write("Procfile.local", "web: a\nmail: b\nworker: c\n")
    project.write("one.env", "A=1\nB=1\nPORT=9000\n")
    project.write("two.env", "B=2\n")
    project.write(".env", "C=3\n")
    options = "port: 3000 # usual\nenv: 'one.env,two.env'\nformation: all=1, mail=0,worker=2\nprocfile: Procfile.local"
    project.write(".foreman", f"---\n{options}\ntimeout: 1\n")
    assert ports(project) == {"web": 3000, "worker": 3200}
    assert [project.stack()["web"].spec.env.get(name) for name in "ABC"] == ["1", "2", None]
    assert project.stack_plan().warnings == [".foreman, line 4: one copy of 'worker' runs, and not 2"]


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("Procfile", "web: a\nweb: b\n", "Procfile, line 2: 'web' is already the name of the process on line 1"),
        ("Procfile", "a-b: x\na_b: y\n", "Procfile, line 2: the ports of 'a-b' and 'a_b'"),
        ("Procfile.dev", "# none\n", "Procfile.dev, line 1: it has no process"),
        (".env", 'A=1\nB="open\n', ".env, line 2"),
        (".env", "PORT=http\n", "Procfile, line 1: PORT, in .env or the environment, is not a port number"),
        (".env", "PORT=65500\n", "Procfile, line 2: 'worker' would get port 65600"),
        (".foreman", "\nport: web\n", ".foreman, line 2: `port`"),
        (".foreman", "env: missing\n", ".foreman, line 1: the env file missing"),
        (".foreman", "procfile: missing\n", ".foreman, line 1: the Procfile missing"),
        (".foreman", "formation: web\n", ".foreman, line 1: `formation` must be"),
        (".foreman", "formation: other=1\n", ".foreman, line 1: `formation` starts no process"),
    ],
)
def test_a_fault_is_refused_with_its_file_and_line(project, file, text, said):
    project.write("Procfile", "web: a\nworker: b\n")
    project.write(file, text)
    assert project.stack_refusal().startswith(said)
