"""Reads pyproject.toml for the Windows Python: `wheels` lists what to install, and `link SITE` adds the source tree."""

import sys
import tomllib
from pathlib import Path, PureWindowsPath

# pip judges markers by the machine that it runs on, so it would leave out colorama, which click and pytest need.
FOR_TESTS = ["colorama", "pytest", "pytest-asyncio", "pytest-timeout"]
ON_WINDOWS = {"": True, "sys_platform == 'win32'": True, "sys_platform != 'win32'": False}


def wheels(project):
    split = (dependency.partition(";") for dependency in project["project"]["dependencies"])
    return [requirement for requirement, _, marker in split if ON_WINDOWS[marker.strip()]] + FOR_TESTS


def link(project, site):
    """What an editable install would write."""
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    folders = [PureWindowsPath(f"Z:{Path(package).resolve().parent}") for package in packages]
    (site / "termbus.pth").write_text("".join(f"{folder}\n" for folder in folders))
    (site / "termbus.dist-info").mkdir(exist_ok=True)
    (site / "termbus.dist-info/METADATA").write_text(f"Name: termbus\nVersion: {project['project']['version']}\n")


if __name__ == "__main__":
    pyproject = tomllib.loads(Path("pyproject.toml").read_text())
    if sys.argv[1] == "wheels":
        print(*wheels(pyproject), sep="\n")
    else:
        link(pyproject, Path(sys.argv[2]))
