import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from termbus_contracts.errors import TermbusError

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
