import json

import pytest

from termbus_contracts.workers import TaskFolder


@pytest.mark.parametrize(
    ("fields", "lock_files", "manager"),
    [
        ({}, [], "npm"),
        ({}, ["yarn.lock"], "yarn"),
        ({}, ["bun.lockb"], "bun"),
        ({}, ["package-lock.json", "pnpm-lock.yaml"], "pnpm"),
        ({"packageManager": "yarn@4.1.0+sha512.abc"}, ["package-lock.json"], "yarn"),
    ],
)
def test_a_script_runs_through_the_packages_own_manager(project, fields, lock_files, manager):
    project.write("package.json", {"scripts": {"build:css": "sass ."}, **fields})
    for name in lock_files:
        project.write(name, "")
    assert project.tasks()["build:css"].command == "sass ."
    assert project.spec("build:css").argv == [manager, "run", "build:css"]


@pytest.mark.parametrize(
    ("manager", "lock_file"),
    [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock")],
)
def test_each_real_manager_gives_the_script_its_words(project, tmp_path, manager, lock_file):
    project.write("show.js", "console.log(JSON.stringify([process.env.npm_config_user_agent, process.argv.slice(2)]))")
    project.write("package.json", {"name": "a", "scripts": {"show": "node show.js"}})
    project.write(lock_file, "")
    project.vscode({"label": "a", "type": "shell", "command": "true", "dependsOn": "npm: install"})
    env = {"HOME": str(tmp_path), "npm_config_update_notifier": "false", "YARN_ENABLE_TELEMETRY": "0", "CI": None}
    if manager == "yarn":
        # It runs no script before an install.
        project.printed("npm: install", env=env)
    words = ["--", "-k", "a b", "it's", '"$HOME"', "; echo no", "*", "--silent"]
    agent, received = json.loads(project.printed("show", args=words, env=env).splitlines()[-1])
    assert (agent.partition("/")[0], received) == (manager, words)


def test_a_package_in_a_monorepo_uses_the_manager_of_the_top_one(project):
    project.write("package.json", {"packageManager": "pnpm@9.0.0"})
    project.write("packages/ui/package.json", {"scripts": {"dev": "vite"}})
    project.place = TaskFolder(str(project.root), "packages/ui")
    assert project.spec("dev").argv[0] == "pnpm"


def test_a_lock_file_above_the_repository_is_not_its_own(project):
    project.write("../package.json", {})
    project.write("../yarn.lock", "")
    project.write("package.json", {"scripts": {"dev": "vite"}})
    assert project.spec("dev").argv[0] == "npm"


def test_an_unknown_package_manager_is_not_run(project):
    project.write("package.json", {"packageManager": "./other@1", "scripts": {"dev": "vite"}})
    assert "'./other' is not one of" in project.refusal("dev").message


def test_odd_scripts_are_refused_one_by_one(project):
    scripts = {"//": ["a comment"], "ok": "x", "empty": "", "list": ["x"], "--version": "x", "a" * 300: "x"}
    project.write("package.json", {"scripts": scripts})
    refused = {name: bool(task.problem) for name, task in project.tasks().items()}
    assert refused == {"ok": False, "empty": False, "list": True, "--version": True, "a" * 300: True}
    assert project.spec("empty").argv == ["npm", "run", "empty"]
