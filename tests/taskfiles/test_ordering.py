import json

from hypothesis import given, settings
from hypothesis import strategies as st


def graph(project, **needs):
    project.toml("".join(f'[tasks.{name}]\nshell = "x"\nneeds = {json.dumps(on)}\n' for name, on in needs.items()))


def test_a_step_that_two_others_need_runs_once(project):
    graph(project, top=["left", "right"], left=["base"], right=["base"], base=[], other=[])
    assert project.order("top") == [("base", []), ("left", ["base"]), ("right", ["base"]), ("top", ["left", "right"])]


def test_a_cycle_is_refused_and_named(project):
    graph(project, top=["a"], a=["b"], b=["c"], c=["a"], free=[])
    refusal = project.refusal("top")
    assert refusal.code == "INVALID"
    assert refusal.message.endswith("cycle: a -> b -> c -> a")
    assert [name for name, task in project.tasks().items() if not task.problem] == ["free"]


def test_an_unknown_name_suggests_near_ones(project):
    graph(project, build=[], test=["biuld"])
    assert project.refusal("buld").code == "NOT_FOUND"
    assert "did you mean 'build'" in project.refusal("buld").message
    assert "'test' needs 'biuld', which is not a task: did you mean 'build'?" in project.refusal("test").message


def test_a_task_that_needs_a_broken_one_names_it(project):
    project.toml('[tasks.a]\nshell = "x"\nneeds = ["b"]\n[tasks.b]\nshel = "x"\n')
    assert "it needs 'b', which cannot run: termbus.toml, line 4" in project.refusal("a").message


def test_a_task_with_only_needs_gathers_them_and_succeeds(project):
    project.toml('[tasks.a]\nshell = "x"\n[tasks.all]\nneeds = ["a"]\n')
    assert project.order("all") == [("a", []), ("all", ["a"])]
    assert project.printed("all") == ""


def test_a_very_long_chain_is_refused(project):
    graph(project, t0=[], **{f"t{number + 1}": [f"t{number}"] for number in range(990)})
    assert "more than 200 steps" in project.refusal("t990").message


def test_tasks_of_one_name_in_four_files_all_stay_reachable(project):
    project.toml('[tasks.web]\nshell = "toml"\n[tasks.all]\nneeds = ["web", "npm:web", "vscode:web", "procfile:web"]\n')
    project.write("package.json", {"scripts": {"web": "script", "only": "x"}})
    project.vscode({"label": "web", "command": "code"}, {"label": "after", "dependsOn": "web"})
    project.write("Procfile", "web: first\nweb: second\n")
    commands = {name: task.command for name, task in project.tasks().items() if "web" in name}
    assert commands == {
        "web": "toml",
        "npm:web": "script",
        "vscode:web": "code",
        "procfile:web": "first",
        "procfile:web:2": "second",
    }
    assert project.order("all")[-1] == ("all", ["web", "npm:web", "vscode:web", "procfile:web"])
    assert project.order("after")[-1] == ("after", ["vscode:web"])
    assert project.order("npm:only") == [("only", [])]


def test_a_typo_in_one_file_does_not_hand_its_names_to_another(project):
    project.toml('[tasks.deploy]\nshell = "deploy --staging\n')
    project.write("package.json", {"scripts": {"deploy": "deploy --production", "test": "x"}})
    assert list(project.tasks()) == ["npm:deploy", "test"]
    message = project.refusal("deploy").message
    assert "did you mean 'npm:deploy'" in message
    assert "termbus.toml, line 2" in message


@settings(max_examples=30)
@given(st.lists(st.tuples(st.lists(st.integers(0, 7), max_size=4), st.booleans()), min_size=1, max_size=8))
def test_every_step_comes_once_and_after_all_that_it_needs(project, shapes):
    needs = {f"t{n}": [f"t{m}" for m in on if m < n] for n, (on, _) in enumerate(shapes)}
    orders = ["sequence" if in_sequence else "parallel" for _, in_sequence in shapes]
    tasks = zip(needs, orders, strict=True)
    project.vscode(*({"label": t, "command": "x", "dependsOn": needs[t], "dependsOrder": order} for t, order in tasks))
    done = []
    for name, waits_for in project.order(list(needs)[-1]):
        assert name not in done
        assert set(needs[name]) <= set(waits_for) <= set(done)
        done.append(name)
    assert done[-1] == list(needs)[-1]
