"""termbus as a user gets it: in an empty environment, far from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from termbus_ptyworker.commands import injection
from tests.support.installs import copy_working_tree, run
from tests.support.web import session


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


@pytest.fixture
def repository(tmp_path):
    """The files of the checkout as they are now, committed to a repository of their own."""
    folder = tmp_path / "repository"
    copy_working_tree(folder)
    for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_termbus_serves_the_page_and_runs_a_task(cold_stack, repository, tmp_path, source):
    wanted = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (wanted,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile", wanted)
    shutil.rmtree(repository)
    cold_stack.termbus = venv / "bin/termbus"

    async with session(cold_stack.up(), signed_in=False) as http, http.get("") as page:
        assets = re.findall(r'"\./(assets/[^"]+)"', await page.text())
        assert any(asset.endswith(".js") for asset in assets)
        assert {(await http.get(asset)).status for asset in assets} == {200}
    assert cold_stack.cli("run", "--", "echo", "hello").stdout == "hello\n"
    (installed,) = venv.glob("lib/*/site-packages/termbus_ptyworker/commands/scripts")
    assert files_in(installed) == files_in(Path(injection.__file__).with_name("scripts"))
    assert Path("zsh/.zshenv") in files_in(installed)
    assert cold_stack.cli("exec", cold_stack.shell().id, "echo hello").stdout == "hello\n"
    assert "FAILED" not in cold_stack.cli("doctor").stdout
    assert str(venv) in Path(f"/proc/{cold_stack.service('broker').pid}/cmdline").read_text()


def test_building_without_npm_says_that_it_is_needed(repository, tmp_path):
    argv = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository]
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode != 0
    assert "needs npm" in done.stdout + done.stderr
