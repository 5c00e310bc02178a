def test_each_process_gets_dot_env_its_own_port_and_its_name(project):
    project.write("Procfile", '# processes\nweb: echo "$PS $PORT $WORD"\n\nmail-worker:echo $PS $PORT http://a:1\n')
    project.write(".env", "WORD='a b'\n")
    assert project.printed("web", env={"WORD": "caller"}) == "web.1 5000 a b\n"
    assert project.printed("mail-worker") == "mail-worker.1 5100 http://a:1\n"


def test_ports_start_from_dot_env_and_else_from_the_environment(project):
    project.write("Procfile", "web: a\nworker: b\n")
    assert project.spec("worker", env={"PORT": "8000"}).env["PORT"] == "8100"
    assert "not a port number" in project.refusal("worker", env={"PORT": "http"}).message
    project.write(".env", "PORT=3000\n")
    assert project.spec("worker", env={"PORT": "8000"}).env["PORT"] == "3100"


def test_values_in_dot_env_are_taken_as_written(project):
    project.write("Procfile", "web: a\n")
    project.write(".env", "PASS=a${b}c\n")
    assert project.spec("web").env["PASS"] == "a${b}c"


def test_a_line_that_is_no_process_is_reported_and_the_rest_load(project):
    project.write("Procfile", "web: a\nnpm start\nworker: b\n")
    assert list(project.tasks()) == ["web", "worker"]
    assert project.listing().problems == ["Procfile, line 2: expected `name: command`"]


def test_a_broken_dot_env_refuses_the_processes_and_shows_no_value(project):
    project.write("Procfile", "web: a\n")
    project.write(".env", 'A=hunter2\nB="hunter2\n')
    assert ".env, line 2" in project.refusal("web").message
    assert "hunter2" not in repr(project.listing())


def test_a_virtual_environment_named_dot_env_is_left_alone(project):
    project.write("Procfile", "web: a\n")
    project.write(".env/pyvenv.cfg", "")
    assert project.spec("web").shell == "a"
