import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition

WRITTEN = """\
# Our tasks.

[tasks.build]  # the usual one
# Keep it quiet.
shell   = 'make -s'   # not ninja
timeout = 60

# About testing.
[tasks.test]
argv = [
  "pytest",  # with plugins
]
"""


def test_the_first_task_creates_the_file_with_only_what_was_given(project):
    info = project.save("web.dev", argv=["vite", "a b"], cwd=str(project.root / "web"), workspace="w", env={"A": "1"})
    assert (info.name, info.source, info.command) == ("web.dev", "termbus.toml", "vite 'a b'")
    text = (project.root / "termbus.toml").read_text()
    assert text == '[tasks."web.dev"]\nargv = ["vite", "a b"]\ncwd = "web"\nenv = {A = "1"}\n'


def test_a_new_task_leaves_all_that_was_there(project):
    path = project.toml(WRITTEN)
    project.save("lint", shell="ruff check")
    assert path.read_text() == WRITTEN + '\n[tasks.lint]\nshell = "ruff check"\n'


def test_replacing_changes_only_the_fields_that_differ(project):
    path = project.toml(WRITTEN)
    project.save("build", replace=True, shell="make all")
    assert path.read_text() == WRITTEN.replace("make -s", "make all").replace("timeout = 60\n", "")


def test_a_new_field_stays_above_the_next_tasks_comment(project):
    path = project.toml(WRITTEN)
    project.save("build", replace=True, argv=["make"], timeout=60)
    assert "\n\n# About testing.\n[tasks.test]\n" in path.read_text()
    assert "# Keep it quiet.\n" in path.read_text()


def test_removing_a_sub_table_keeps_the_next_tasks_comment(project):
    path = project.toml(WRITTEN.replace("timeout = 60", '[tasks.build.env]\nA = "1"'))
    project.save("build", replace=True, shell="make -s")
    assert path.read_text() == WRITTEN.replace("timeout = 60\n", "")


@pytest.mark.parametrize(
    "layout",
    [
        'tasks = { a = { shell = "x" }, b = { shell = "y" } }',
        'tasks.a.shell = "x"\ntasks.b.shell = "y"',
        '[tasks]\na = { shell = "x" }\nb.shell = "y"',
        '[tasks]\na = "x"\n[tasks.b]\nshell = "y"',
        '[tasks.a]\nshell = "x"\n[tasks.b]\nshell = "y"\n[tasks.a.env]\nOLD = "1"',
    ],
)
def test_any_layout_of_tables_can_be_saved_into(project, layout):
    path = project.toml(f"# top\n{layout}")
    project.save("a", replace=True, argv=["z"], env={"NEW": "2"})
    project.save("c", shell="w")
    tasks = {"a": {"argv": ["z"], "env": {"NEW": "2"}}, "b": {"shell": "y"}, "c": {"shell": "w"}}
    assert tomllib.loads(path.read_text()) == {"tasks": tasks}
    assert path.read_text().startswith("# top\n")


def test_the_file_keeps_its_bom_line_ends_mode_and_link(project):
    target = project.write("shared/tasks.toml", WRITTEN.replace("\n", "\r\n").encode("utf-8-sig"))
    target.chmod(0o640)
    before = target.read_bytes()
    (project.root / "termbus.toml").symlink_to(target)
    project.save("lint", shell="x")
    assert target.read_bytes() == before + b'\r\n[tasks.lint]\r\nshell = "x"\r\n'
    assert target.stat().st_mode & 0o777 == 0o640
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("content", "name", "fields", "code"),
    [
        (WRITTEN, "build", {"shell": "x"}, "CONFLICT"),
        (WRITTEN, "new", {}, "INVALID"),
        (WRITTEN, "new", {"shell": "x", "env": {"GONE": None}}, "INVALID"),
        (WRITTEN, "new", {"argv": ["\udcff"]}, "INVALID"),
        (WRITTEN + "[broken", "new", {"shell": "x"}, "INVALID"),
    ],
)
def test_a_refused_save_leaves_the_file_alone(project, content, name, fields, code):
    path = project.toml(content)
    with pytest.raises(TermbusError) as caught:
        project.save(name, **fields)
    assert caught.value.code == code
    assert path.read_text() == content


def test_saves_at_the_same_time_all_land(project):
    names = [f"t{number}" for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: project.save(name, shell="x"), names))
    assert set(project.tasks()) == set(names)


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=12)


@settings(max_examples=40)
@given(TEXT, TEXT)
@example('"]\n[x', "\x1b[1m \\e \r\n '''")
@example("\x1b", "\x7f")
def test_any_name_and_argument_come_back_unchanged(project, name, word):
    project.toml(WRITTEN)
    project.save(name, replace=True, argv=["echo", word], env={"A": word})
    spec = project.spec(name)
    project.save("build", replace=True, shell=word)
    assert project.spec("build").shell == word
    assert (spec.name, spec.argv, spec.env) == (name, ["echo", word], {"A": word})


def test_a_task_is_read_back_in_the_form_that_saves_it(project):
    path = project.toml(WRITTEN + 'cwd = "sub"\nneeds = ["npm:lint"]\n[tasks.bad]\nshel = "x"\n')
    project.write("package.json", {"scripts": {"lint": "x"}})
    details, before = project.details("test"), path.read_text()
    assert details.task == TaskDefinition(argv=["pytest"], cwd="sub", needs=["npm:lint"])
    assert (details.command, details.needs) == ("pytest", ["lint"])
    project.save("test", replace=True, **structs.asdict(details.task))
    assert path.read_text() == before
    assert (project.details("lint").task, project.details("bad").task) == (None, None)


def test_merging_changes_the_given_fields_and_keeps_the_others(project):
    path = project.toml(WRITTEN.replace("60\n", '60\ncwd = "sub"\nenv.PORT = 80\ngroup = "g"\ntimout = 1\n'))
    project.save("build", merge=True, timeout=5, cwd=str(project.root), unset=["group", "timout", "pty"])
    assert path.read_text() == WRITTEN.replace("60\n", "5\nenv.PORT = 80\n")
    project.save("test", merge=True, shell="tox")
    project.save("new", merge=True, shell="x")
    assert [project.details(name).task for name in ("test", "new")] == [TaskDefinition(shell=s) for s in ("tox", "x")]


@pytest.mark.parametrize(
    ("name", "request_fields", "said"),
    [
        ("build", {"merge": True, "unset": ["shell"]}, "needs a command"),
        ("missing", {"merge": True, "timeout": 1}, "needs a command"),
        ("build", {"merge": True, "unset": ["timout"]}, "not a field"),
        ("build", {"merge": True, "unset": ["timeout"], "timeout": 1}, "both given and"),
        ("build", {"merge": True, "replace": True}, "either"),
        ("build", {"merge": True, "tty_socket": "/run/tty"}, "`tty_socket`"),
        ("build", {"replace": True, "shell": "x", "unset": ["timeout"]}, "only with `merge`"),
    ],
)
def test_a_merge_that_makes_no_sense_is_refused(project, name, request_fields, said):
    path = project.toml(WRITTEN)
    with pytest.raises(TermbusError, match=said):
        project.save(name, **request_fields)
    assert path.read_text() == WRITTEN


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# top\n\n[tasks.a] # own\n# own\nshell = 'x'\n\n# b\nB", "# top\n\n# b\nB"),
        ("B\n[tasks.a]\nargv = [\n  'x', # own\n]\n", "B"),
        ("B\n# kept\n[tasks.'a']\nshell = 'x'\n# end", "B\n# kept\n# end"),
        ('[tasks.a]\nshell = """\n[tasks.b]\n# text\n"""\nB[tasks.a.env]\nA = "1"\n', "B"),
        ("tasks.a.shell = 'x'\n# b\ntasks.b.shell = 'y'\ntasks.a.env.A = '1'\n", "# b\ntasks.b.shell = 'y'\n"),
        ("[tasks]\na = { shell = 'x' }\nab = 'invalid'\n", "[tasks]\nab = 'invalid'\n"),
        ("tasks = {b = {shell = 'y'}, a = {shell = 'x'}} # all\n", "tasks = {b = {shell = 'y'}} # all\n"),
        ("[tasks.a]\r\nwrong = 1\r\n\r\n# end\r\n", "# end\r\n"),
        ("[tasks.a]\nshell = 'x'", ""),
    ],
)
def test_deleting_a_task_keeps_every_other_line(project, before, after):
    other = "[tasks.b]\nshell   = 'y'  # b's\n"
    path = project.toml(before.replace("B", other))
    project.delete("a")
    assert path.read_bytes().decode().replace(" }", "}") == after.replace("B", other)


@pytest.mark.parametrize(
    ("content", "name", "code"),
    [(WRITTEN, "biuld", "NOT_FOUND"), (WRITTEN, "npm:build", "INVALID"), (WRITTEN + "[broken", "build", "INVALID")],
)
def test_a_refused_delete_leaves_the_file_alone(project, content, name, code):
    path = project.toml(content)
    project.write("package.json", {"scripts": {"build": "x"}})
    with pytest.raises(TermbusError) as caught:
        project.delete(name)
    assert (caught.value.code, path.read_text()) == (code, content)
