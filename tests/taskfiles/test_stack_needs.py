"""Tasks and processes that need each other, and the background tasks of tasks.json."""

import json
import subprocess

import pytest
import regex

from termbus_taskworker.taskfiles.vscode.problem_matchers import ends_pattern

STACK = """\
[processes]
api = { shell = "api", needs = ["db", "migrate"] }
db = { shell = "db" }
[tasks]
migrate = { shell = "migrate", needs = ["db", "build"] }
build = { shell = "build" }
lint = { shell = "lint" }
e2e = { shell = "e2e", needs = ["lint", "build", "api"] }
"""


def task(label, **fields):
    return {"label": label, "type": "shell", "command": label, **fields}


def watcher(label, matcher="$tsc-watch", **fields):
    return task(label, isBackground=True, problemMatcher=matcher, **fields)


def inline(pattern):
    return {"background": {"beginsPattern": ".", "endsPattern": pattern}}


def test_the_tasks_that_processes_need_are_in_the_plan(project):
    project.toml(STACK)
    assert [(key, plan.kind, plan.restart, plan.needs) for key, plan in project.stack().items()] == [
        ("api", "process", "on-failure", ["db", "task:migrate"]),
        ("db", "process", "on-failure", []),
        ("task:build", "task", "never", []),
        ("task:migrate", "task", "never", ["db", "task:build"]),
    ]


def test_a_step_waits_for_its_processes_and_for_the_stacks_run_of_itself(project):
    project.toml(STACK)
    assert project.waits("e2e") == [
        ("lint", [], []),
        ("build", [], ["task:build"]),
        ("e2e", ["lint", "build"], ["api"]),
    ]
    assert project.waits("migrate") == [("build", [], []), ("migrate", ["build"], ["db"])]
    assert project.tasks()["e2e"].needs == ["lint", "build", "process:api"]
    assert "'e2e' first waits for the folder's stack to start the process 'api'" in project.dry_run("e2e").warnings


def test_a_name_that_is_a_task_means_the_task_unless_it_has_the_prefix(project):
    project.write("Procfile", "web: serve\n")
    project.write("package.json", {"scripts": {"process:images": "x"}})
    project.toml('[tasks.a]\nneeds = ["web", "process:images"]\n[tasks.b]\nneeds = ["process:web"]\n')
    assert project.waits("a")[-1] == ("a", ["web", "process:images"], [])
    assert project.waits("b") == [("b", [], ["web"])]


def test_a_process_that_waits_for_a_task_with_a_processs_name_is_warned_of(project):
    project.write("package.json", {"scripts": {"db": "x"}})
    project.toml('[processes.db]\nshell = "npm run db"\n[processes.api]\nshell = "x"\nneeds = ["db"]\n')
    assert project.stack()["api"].needs == ["task:db"]
    [warning] = project.stack_plan().warnings
    assert warning.startswith("termbus.toml, line 5: ")
    assert 'write "process:db"' in warning


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            '"build" }',
            '"build", needs = ["api"] }',
            "line 6: these need each other in a cycle: api -> migrate -> build",
        ),
        ('"db", "build"', '"bd", "build"', "line 5: 'migrate' needs 'bd', which is not a task or a process"),
        ('shell = "build"', 'shel = "build"', "line 6: a task has no field `shel`"),
        ('shell = "db"', 'shell = "db", port = 0', "line 3: `port` must be"),
    ],
)
def test_a_fault_in_what_is_needed_refuses_the_stack_and_the_task(project, old, new, said):
    project.toml(STACK.replace(old, new))
    assert f"termbus.toml, {said}" in project.stack_refusal()
    assert f"termbus.toml, {said}" in project.refusal("e2e").message
    assert project.tasks()["lint"].problem is None


def test_a_background_task_that_a_command_waits_for_is_kept_up_in_the_stack(project):
    project.vscode(
        task("install"),
        watcher("watch", dependsOn="install"),
        {"label": "dev", "dependsOn": "watch"},
        task("test", dependsOn="dev"),
    )
    assert project.waits("test") == [("dev", [], ["task:watch"]), ("test", ["dev"], [])]
    install, watch = project.stack(background=["task:watch"]).values()
    assert (install.kind, watch.kind, watch.restart, watch.needs) == ("task", "background", "never", ["task:install"])
    assert regex.search(watch.ready.output, "[12:00:01 PM] Found 0 errors. Watching for file changes.")
    assert not regex.search(watch.ready.output, "[12:00:00 PM] Starting compilation in watch mode...")
    assert project.waits("watch") == [("install", [], []), ("watch", ["install"], [])]
    assert project.waits("dev")[1:] == [("watch", ["install"], []), ("dev", ["watch"], [])]


def test_a_process_may_need_a_background_task_that_can_be_told_ready(project):
    project.toml('[processes.web]\nshell = "x"\nneeds = ["watch"]\n')
    project.vscode(watcher("watch"))
    assert project.stack()["task:watch"].kind == "background"
    project.vscode(watcher("watch", "$tsc"))
    assert "termbus.toml, line 3: 'web' would wait for ever" in project.stack_refusal()


def test_a_background_task_waits_its_turn_in_a_sequence_or_is_refused(project):
    tasks = [task("build"), watcher("api"), watcher("web")]
    tasks.append(task("test", dependsOn=["build", "api", "web"], dependsOrder="sequence"))
    project.vscode(*tasks)
    assert project.waits("test")[-1] == ("test", ["build"], ["task:api", "task:web"])
    needs = {key: plan.needs for key, plan in project.stack(background=["task:web"]).items()}
    assert needs == {"task:build": [], "task:api": ["task:build"], "task:web": ["task:build", "task:api"]}
    project.vscode(*tasks, task("smoke", dependsOn="api"))
    assert list(project.stack(background=["task:api"])) == ["task:api"]
    assert "make 'api' itself depend on 'build'" in project.refusal("test").message


def test_a_bad_pattern_matters_only_to_a_task_that_waits_for_it(project):
    project.vscode(watcher("watch", inline("(")), task("test", dependsOn="watch"))
    assert ".vscode/tasks.json, line 5: `endsPattern` is not a regular" in project.refusal("test").message
    assert project.order("watch") == [("watch", [])]


@pytest.mark.parametrize(
    ("matcher", "line"),
    [
        ("$esbuild-watch", "[watch] build finished, watching for changes..."),
        (["$eslint-stylish", "$ts-webpack-watch"], "webpack 5.90.0 compiled successfully in 812 ms"),
        ({"base": "$tsc-watch", "owner": "mine"}, "12:00:01 - Found 1 error. Watching for file changes."),
        ({"base": "$tsc-watch", **inline({"regexp": "^up$"})}, "up"),
        ({"watching": {"endsPattern": "^up$"}}, "up"),
        ([inline("(a)x"), inline(r"(u)\1p")], "uup"),
    ],
)
def test_the_pattern_is_found_in_each_form_of_matcher(matcher, line):
    assert regex.search(ends_pattern(matcher), line)
    assert not regex.search(ends_pattern(matcher), "starting up")


def test_patterns_match_what_they_match_in_javascript():
    patterns = [
        r"^a[^]b", r"a[]|^b", r"(?<x>\w)\k<x>", r"^\e\h\A\Z", r"^a{,2}$", r"^a{e}", r"^a{2}$", r"[[:alpha:]]", r"\cI",
        r"http:\/\/\S+", r"\u279c\s+\x4c", r"[\]\e-]$", r"\p{L}", r"(?<=a )b\b", r"\\e",
    ]  # fmt: skip
    lines = ["a b", "b", "aa", "ehAZ", "a{,2}", "a{e}", ":]", "\t", "http://x", "➜  Local", "e", "p{L}", "\\e"]
    script = "const [ps, ls] = JSON.parse(process.argv[1]); JSON.stringify(ps.map(p => ls.filter(l => l.match(p))))"
    expected = json.loads(subprocess.check_output(["node", "-p", script, json.dumps([patterns, lines])]))
    assert [[line for line in lines if regex.search(ends_pattern(inline(it)), line)] for it in patterns] == expected
