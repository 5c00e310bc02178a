import json
import subprocess

import pytest


@pytest.fixture
def repository(project, monkeypatch):
    """Its pager and its editor leave a file behind, where real ones would wait for a person."""
    for name in ("GIT_EDITOR", "GIT_PAGER", "GIT_CONFIG_COUNT", "VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    project.write("opens", '#!/bin/sh\ntouch opened; [ -z "$1" ] || echo edited >"$1"').chmod(0o755)
    setup = "git init -q && git config user.name A && git config user.email a@b && git commit -q --allow-empty -m first"
    settings = "".join(f" && git config {key} ./opens" for key in ("core.pager", "pager.log", "core.editor"))
    subprocess.run(setup + settings, shell=True, cwd=project.root, check=True)
    return project


def on_a_pty(project, line, more="", **options):
    """The exit code, the output, and whether a pager or an editor was opened."""
    project.toml(f"[tasks.a]\nshell = {json.dumps(line)}\n{more}")
    (project.root / "opened").unlink(missing_ok=True)
    launch = project.launch("a", **{"attached": False} | options)
    argv = ["script", "--quiet", "--return", "--command", line, "/dev/null"]
    ended = subprocess.run(argv, cwd=launch.cwd, env=launch.env, stdin=subprocess.DEVNULL, capture_output=True)
    return ended.returncode, ended.stdout.decode(), (project.root / "opened").exists()


def test_git_pages_only_for_a_person_or_a_task_that_asks_for_it(repository):
    code, output, opened = on_a_pty(repository, "git log", env={"PAGER": "./opens", "GIT_PAGER": "./opens"})
    assert (code, "first" in output, opened) == (0, True, False)
    assert on_a_pty(repository, "git log", attached=True)[2]
    assert on_a_pty(repository, "git log", 'env.GIT_PAGER = "./opens"')[2]
    assert on_a_pty(repository, "git log", 'env.PAGER = "./opens"')[2]


def test_a_commit_with_no_message_fails_and_says_why(repository):
    commit = "git commit --allow-empty"
    for env in ({}, {"GIT_EDITOR": "./opens", "EDITOR": "./opens"}):
        code, output, opened = on_a_pty(repository, commit, env=env)
        assert (code, "nobody is attached" in output, opened) == (1, True, False)
    assert on_a_pty(repository, commit, attached=True)[::2] == (0, True)
    assert on_a_pty(repository, commit, 'env.EDITOR = "./opens"')[::2] == (0, True)


def test_an_editor_that_needs_no_person_and_the_callers_git_settings_still_hold(repository):
    amend = "commit --amend --allow-empty"
    assert on_a_pty(repository, f"git -c core.editor=true {amend}")[::2] == (0, False)
    assert on_a_pty(repository, f"git {amend}", env={"GIT_EDITOR": "true"})[::2] == (0, False)
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "kept"}
    assert on_a_pty(repository, "git config a.b", env=env)[1].strip() == "kept"


def test_a_terminal_and_a_task_on_pipes_keep_their_environment(project):
    project.toml('tasks.term.kind = "terminal"\ntasks.piped = { shell = "x", pty = false }')
    assert [project.spec(name, attached=False).env for name in ("term", "piped")] == [{}, {}]
