import pytest

from termbus_contracts.workers import TaskFolder


@pytest.fixture
def nested(project):
    project.write("../Procfile", "outside: x")
    project.toml('tasks.build.shell = "top"\ntasks.deploy = { shell = "x", needs = ["build"] }')
    project.write("web/package.json", {"scripts": {"build": "near"}})
    project.go_to("web/src", workspace=False)
    return project


def test_a_task_comes_from_the_nearest_folder_that_defines_it_with_that_folders_steps(nested):
    assert nested.plan("build", search_up=True).folder == str(nested.root / "web")
    plan = nested.plan("deploy", search_up=True)
    assert (plan.folder, plan.steps[0].spec.shell, plan.steps[1].spec.cwd) == (str(nested.root), "top", plan.folder)
    assert nested.details("termbus:build", search_up=True).task.shell == "top"
    assert nested.refusal("deploy").code == "NOT_FOUND"
    assert "did you mean 'deploy'" in nested.refusal("depoly", search_up=True).message


def test_a_listing_adds_the_folders_above_up_to_the_repositorys_root(nested):
    nested.write("Procfile", "wrong")
    listing = nested.listing(search_up=True)
    sources = [(task.name, task.source) for task in listing.tasks]
    assert sources == [("build", "../package.json"), ("deploy", "../../termbus.toml")]
    assert listing.problems == ["../../Procfile, line 1: expected `name: command`"]
    assert nested.refusal("outside", search_up=True).code == "NOT_FOUND"


def test_the_search_stays_inside_a_workspace(nested):
    nested.place = TaskFolder(str(nested.root / "web"), "src")
    assert list(nested.tasks(search_up=True)) == ["build"]


def test_a_typo_in_a_nearer_file_does_not_give_its_name_to_a_task_above(nested):
    nested.write("web/termbus.toml", "[tasks.deploy]\nshell = oops")
    assert "../termbus.toml, line 2" in nested.refusal("deploy", search_up=True).message
    assert "deploy" not in nested.tasks(search_up=True)


def test_outside_a_repository_the_search_ends_at_the_first_task_file_below_home(nested, monkeypatch):
    (nested.root / ".git").rmdir()
    assert list(nested.tasks(search_up=True)) == ["build"]
    monkeypatch.setenv("HOME", str(nested.root / "web"))
    assert not nested.tasks(search_up=True)


def test_the_search_does_not_enter_a_folder_that_everyone_shares(nested):
    nested.root.chmod(0o1777)
    assert list(nested.tasks(search_up=True)) == ["build"]
