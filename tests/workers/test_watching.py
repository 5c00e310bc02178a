"""Watching a stack's files, with real files and real git."""

import asyncio
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from termbus_contracts.errors import TermbusError
from termbus_contracts.stack_plans import AwaitChanges
from termbus_taskworker import watch_handlers
from termbus_taskworker.watching import bursts, notifier, root_watch
from termbus_taskworker.watching.file_tree import FileTree
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT
from tests.support.waiting import eventually


def write(root, *paths, text="x"):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def git(folder, *args):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", *who, *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def files_for(root, *globs):
    tree = FileTree(str(root), {"p": list(globs)}, 1000, os.environ, lambda: None)
    tree.find_folders()
    for folder in tree.new_folders:
        tree.read_folder(folder)
    return tree.take_changes().get("p", set())


def watched_inodes():
    found = set()
    for path in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            lines = path.read_text().splitlines()
            found |= {int(line.split()[2].removeprefix("ino:"), 16) for line in lines if line.startswith("inotify")}
    return found


def is_watching():
    return any(thread.name == "watch" for thread in threading.enumerate())


class Asker:
    """Asks as the broker does, with each answer's time as the next `since`."""

    def __init__(self, worker, globs):
        self.worker, self.globs, self.since = worker, globs, None

    async def next(self):
        answer = await self.worker.ask(AwaitChanges(str(self.worker.root), self.globs, self.since))
        self.since = answer.at
        return answer.paths

    async def replace_worker(self):
        await self.worker.context.tasks.cancel()
        watch_handlers._watches.clear()
        await eventually(lambda: not is_watching())


@pytest.fixture(autouse=True)
def own_git_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(WORKER_ENVIRONMENT, "current", lambda: os.environ)
    monkeypatch.setattr(bursts, "_CHECK_SECONDS", 0.1)


@pytest.fixture
async def watch(worker):
    async def begin(**globs):
        asker = Asker(worker, globs)
        assert await asker.next() == {}
        return asker

    yield begin
    await Asker(worker, {}).replace_worker()


def test_globs_are_relative_to_the_root_and_a_bare_folder_means_all_under_it(tmp_path):
    every = {"a.py", ".env", "src/b.py", "src/b.ts", "src/deep/c.py", "web/[id].ts"}
    write(tmp_path, *every)
    (tmp_path / "link").symlink_to("src/deep")
    (tmp_path / "src" / "deep" / "loop").symlink_to("..")
    for glob, expected in {
        "*.py": {"a.py"},
        "**/*.py": {"a.py", "src/b.py", "src/deep/c.py"},
        "./src/*.{py,ts}": {"src/b.py", "src/b.ts"},
        "src/*": {"src/b.py", "src/b.ts"},
        "src/deep": {"src/deep/c.py", "src/deep/loop"},
        "w*/": {"web/[id].ts"},
        r"web/\[id\].ts": {"web/[id].ts"},
        ".env": {".env"},
        "link/**/*.py": {"link/c.py"},
        ".": every | {"link", "src/deep/loop"},
    }.items():
        assert files_for(tmp_path, glob) == expected, glob
    with pytest.raises(TermbusError, match="inside the stack's folder"):
        files_for(tmp_path, "../other")


def test_what_is_ignored_is_what_git_ignores(tmp_path):
    git(tmp_path, "init", "-q", "main")
    git(main := tmp_path / "main", "commit", "--allow-empty", "-qm", "first")
    git(main, "worktree", "add", "-q", worktree := tmp_path / "worktree")
    write(main, ".git/info/exclude", text="excluded\n!*.glob2\n")
    write(tmp_path, ".config/git/ignore", "named", text="*.glob*\n")
    names = ["a.log", "keep.log", "top", "build", "out/a", "out/keep.log", "excluded", "a.glob1", "a.glob2", "#a", "!b"]
    names += ["s ", "t", "v1", "vx", "w1", "doc/a.md", "doc/x/y/a.md", "gen/a", "gen/b", "a.py", "é", "b]"]
    rules = "*.log\n!keep.log\n/top\nbuild/\nout/\n#a\n\\!b\ns\\ \nt  \nv[^0-9]\nw[[:digit:]]\ndoc/**/*.md\n"
    for root in (main, worktree):
        write(root, *(f"{folder}{name}" for folder in ("", "app/", "app/only/", "lib/") for name in names))
        write(root, ".gitignore", text=rules + "**/gen/**\n!**/gen/b\né\r\nb[]]\n")
        write(root, "app/.gitignore", text="\ufeff!a.log\n/a.py\n")
        write(root, "app/only/.gitignore", text="*\n!*/\n!*.md\n")
        git(root, "add", "-f", "out/a", "lib/a.log")
    for folder in (main, worktree, worktree / "app"):
        listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
        assert files_for(folder, ".") == set(listed), folder
    write(tmp_path, "named", text="a.py\n")
    git(main, "config", "core.excludesFile", "~/named")
    assert files_for(main, "a.*") == {"a.glob1", "a.glob2"}
    assert files_for(main / "lib" / "out", "*") == {"a", "keep.log"}


async def test_saves_deletions_and_new_folders_count_and_nothing_else_does(worker, watch):
    root = worker.root
    write(root, "src/a.py", "src/b.py", "src/node_modules/m/i.py", "docs/a.md", "other/a.py")
    write(root, ".gitignore", text="node_modules/\n*.log\n")
    asker = await watch(api=["src"], all=["src/**/*.py", "docs"])
    inodes = {name: (root / name).stat().st_ino for name in ("src", "src/node_modules", "other")}
    assert [name for name, inode in inodes.items() if inode in watched_inodes()] == ["src"]

    (root / "src/b.py").read_text()
    (root / "src/b.py").chmod(0o700)
    write(
        root, "src/.a.py.swp", "src/#a.py#", "src/x.log", "src/node_modules/m/i.py", "other/a.py", "src/__pycache__/a"
    )
    write(root, "src/new", text="saved")
    (root / "src/a.py").rename(root / "src/a.py~")
    (root / "src/new").rename(root / "src/a.py")
    assert await asker.next() == {"api": ["src/a.py"], "all": ["src/a.py"]}

    (root / "docs/a.md").unlink()
    assert await asker.next() == {"all": ["docs/a.md"]}
    for text in ("in a new folder", "in one that was made again"):
        shutil.rmtree(root / "docs")
        write(root, "docs/x/y/c.md")
        assert await asker.next() == {"all": ["docs/x/y/c.md"]}
        write(root, "docs/x/y/c.md", text=text)
        assert await asker.next() == {"all": ["docs/x/y/c.md"]}
    (root / "docs/x").rename(root / "src/x")
    assert await asker.next() == {"all": ["docs/x/y/c.md"], "api": ["src/x/y/c.md"]}
    write(root, os.fsdecode(b"src/x/y/\xff"))
    assert await asker.next() == {"api": ["src/x/y/?"]}
    write(root, "src/x/y/c.md", text="still watched")
    assert await asker.next() == {"api": ["src/x/y/c.md"]}


async def test_new_ignore_rules_take_effect_and_are_no_change_themselves(worker, watch):
    git(root := worker.root, "init", "-q")
    write(root, "one/a", "two/a")
    write(root, ".gitignore", text="one\n")
    asker = await watch(p=["one", "two"])
    one, two = ((root / name).stat().st_ino for name in ("one", "two"))
    write(root, ".gitignore", text="")
    await eventually(lambda: one in watched_inodes())
    write(root, ".git/info/exclude", text="two\n")
    await eventually(lambda: {one, two} & watched_inodes() == {one})
    write(root, "one/b", "two/b")
    assert await asker.next() == {"p": ["one/b"]}


async def test_a_burst_has_one_answer_and_constant_change_still_has_one(worker, watch, monkeypatch):
    monkeypatch.setattr(bursts, "_QUIET_SECONDS", 600)
    monkeypatch.setattr(bursts, "_LONGEST_BURST_SECONDS", 600)
    waiting, count = asyncio.create_task((await watch(p=["."])).next()), 0
    while not waiting.done():
        write(worker.root, f"{(count := count + 1):04}")
        if count == 8:
            monkeypatch.setattr(bursts, "_LONGEST_BURST_SECONDS", 0.5)
        await asyncio.wait([waiting], timeout=0.1)
    assert waiting.result() == {"p": ["0001", "0002", "0003", "0004", "0005"]}


async def test_no_change_is_lost_or_told_twice_between_requests_or_workers(worker, watch):
    write(root := worker.root, "a", "b", "sub/c", "sub/d")
    asker = await watch(p=["."], q=["b"])
    write(root, "a", text="between requests")
    before = asker.since
    assert await asker.next() == {"p": ["a"]}
    asker.since = before
    assert await asker.next() == {"p": ["a"]}, "the first answer never reached the broker"

    await asker.replace_worker()
    write(root, "b", text="while away")
    write(root, "sub/.c.swp")
    (root / "sub/.c.swp").unlink()
    assert await asker.next() == {"p": ["b"], "q": ["b"]}
    await asker.replace_worker()
    (root / "sub/c").unlink()
    assert await asker.next() == {"p": ["sub"]}
    await asker.replace_worker()
    assert await asker.next() == {}
    write(root, "sub/d", text="watched again")
    assert await asker.next() == {"p": ["sub/d"]}


async def test_a_new_request_answers_the_waiting_one_and_an_unused_watch_ends(worker, watch, monkeypatch):
    monkeypatch.setattr(root_watch, "WAIT_SECONDS", 600)
    asker = await watch(p=["a"])
    first, second = (worker.ask(AwaitChanges(str(worker.root), asker.globs, asker.since)) for _ in range(2))
    assert ((await first).paths, (await first).at, second.done()) == ({}, asker.since, False)
    monkeypatch.setattr(root_watch, "WAIT_SECONDS", 0.2)
    asker = await watch(p=["b"])
    assert ((await second).paths, await asker.next()) == ({}, {})
    await eventually(lambda: not is_watching() and not list(worker.context.archive.folder.glob("watches/*")))


@pytest.mark.parametrize("recursive", [False, True], ids=["a watch for each folder", "one for the tree"])
async def test_later_folders_are_watched_however_many_come(worker, watch, monkeypatch, recursive):
    monkeypatch.setattr(notifier, "_MAX_LATER_FOLDERS", 1)
    monkeypatch.setattr(notifier, "_RECURSIVE", recursive)
    asker = await watch(p=["."])
    for paths in (["a/x"], ["b/x"], ["a/y", "b/y", "z"]):
        write(worker.root, *paths)
        told = set()
        while len(told) < len(paths):
            told.update((await asker.next())["p"])
        assert told == set(paths)


async def test_too_many_files_are_refused_at_the_start_and_later(worker, watch):
    worker.set_limits(watched_files=2)
    write(worker.root, "a.py", "b.py", "c.txt")
    with pytest.raises(TermbusError, match=r"more than 2 files \(limits.watched_files\)") as refusal:
        await watch(p=["."])
    assert refusal.value.code == "TOO_LARGE"
    asker = await watch(p=["*.py"])
    write(worker.root, "c.py")
    with pytest.raises(TermbusError, match=r"limits\.watched_files"):
        await asker.next()


@pytest.mark.parametrize(("limit", "value"), [("watches", 1), ("instances", 0)])
def test_the_systems_limits_are_named(tmp_path, limit, value):
    """A user namespace has limits of its own, so lowering them touches nothing else."""
    (tmp_path / "a").mkdir()
    code = f"import sys, {notifier.__name__} as n; n.Notifier(sys.argv[1]).add(sys.argv[1:], sys.argv)"
    line = f'echo {value} > /proc/sys/user/max_inotify_{limit} && exec "$@"'
    command = ["unshare", "-Ur", "sh", "-c", line, "sh", sys.executable, "-c", code, tmp_path, tmp_path / "a"]
    assert f"raise fs.inotify.max_user_{limit}" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda root: root.rename(root.with_name("moved"))])
async def test_a_root_that_is_gone_is_an_error_and_ends_the_watch(worker, watch, remove):
    asker = await watch(p=["."])
    remove(worker.root)
    for _ in range(2):
        with pytest.raises(TermbusError, match="cannot be watched: No such file"):
            await asker.next()
    await eventually(lambda: not is_watching())


def test_an_idle_worker_has_not_imported_what_probes_and_watches_need():
    code = "import sys, termbus_taskworker.worker; print({'regex', 'watchfiles', 'aiohttp'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
