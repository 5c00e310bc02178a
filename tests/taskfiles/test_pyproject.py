import pytest

PYPROJECT = """
[tool.poe.tasks]
test = "pytest -q"
check = ["test", "_hidden"]
_hidden = "x"
[tool.poe.groups.docs.tasks.serve]
shell = "mkdocs serve"

[tool.pdm.scripts]
_.env_file = ".env"
_helper = "x"
test = { cmd = ["pytest"] }
"--list" = "x"
"""


def test_the_tasks_of_poe_and_pdm_run_through_their_tools(project):
    project.write("pyproject.toml", PYPROJECT)
    assert {name: task.command for name, task in project.tasks().items() if not task.problem} == {
        "test": "pytest -q",
        "check": "poe check",
        "serve": "mkdocs serve",
        "pdm:test": "pdm run test",
    }
    assert project.spec("poe:test", args=["-k"]).argv == ["poe", "test", "-k"]
    assert project.spec("pdm:test", args=["-k"]).argv == ["pdm", "run", "test", "--", "-k"]
    assert project.spec("_helper").argv == ["pdm", "run", "_helper"]


def test_the_poe_in_the_projects_own_environment_comes_first(project):
    project.write("pyproject.toml", PYPROJECT)
    project.write(".venv/bin/poe", "")
    assert project.launch("test").program() == str(project.root / ".venv/bin/poe")


@pytest.mark.parametrize(
    ("content", "problems"),
    [
        ("[project\n", []),
        ("[tool.pdm]\n[tool.poe\n", ["pyproject.toml, line 2"]),
        ("[tool.poe]\ntasks = []\n", ["pyproject.toml: `tasks` must be a table"]),
    ],
)
def test_a_mistake_is_reported_once_and_only_in_a_file_that_may_have_tasks(project, content, problems):
    project.write("pyproject.toml", content)
    found = project.listing().problems
    assert len(found) == len(problems)
    assert all(map(str.startswith, found, problems))
