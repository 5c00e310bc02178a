"""Which runs belong to a caller's project. A project is a repository, or a folder with a task file."""

from collections.abc import Sequence
from pathlib import Path

from termbus_taskworker.taskfiles.search_path import up_to_project_root
from termbus_taskworker.taskfiles.task_index import has_task_file


def in_same_project(cwd: str, folders: Sequence[str]) -> list[str]:
    """A package in a repository is a project within a project, and the nearest that has any of `folders` counts."""
    projects = {folder: _projects(folder) for folder in folders}
    shared = ([folder for folder in folders if project in projects[folder]] for project in _projects(cwd))
    return next(filter(None, shared), [])


def _projects(folder: str) -> list[Path]:
    """Nearest first. A folder that is in no project, or has been deleted, stands for itself."""
    try:
        *inner, outermost = up_to_project_root(Path(folder).resolve(), None)
    except OSError:
        return [Path(folder)]
    return [*filter(has_task_file, inner), outermost]
