"""Where termbus keeps its files, and how it keeps them private."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Windows will not replace or delete a file that anyone has open. Our readers and virus scanners are soon done.
_IN_USE = (5, 32)
_IN_USE_SECONDS = 1.0


class Home(NamedTuple):
    config: Path
    state: Path
    runtime: Path

    @classmethod
    def find(cls, folder: str | os.PathLike[str] | None = None) -> "Home":
        """Everything in `folder` or `TERMBUS_HOME`, or else the platform's usual places."""
        if folder := folder or os.environ.get("TERMBUS_HOME"):
            one = Path(folder).expanduser().resolve()
            return cls(one, one, one)
        import platformdirs

        places = platformdirs.PlatformDirs("termbus", appauthor=False)
        # Not the session's runtime folder: cron and ssh may not know it, and logging out deletes it under live shells.
        return cls(places.user_config_path, places.user_state_path, places.user_state_path / "runtime")

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def connection_file(self) -> Path:
        return self.runtime / "connection.json"

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def services(self) -> Path:
        return self.runtime / "services"

    @property
    def workers(self) -> Path:
        return self.state / "workers"

    def create(self) -> None:
        for folder in (*self, self.logs, self.services, self.workers):
            private_folder(folder).chmod(0o700)


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def open_private(path: str | Path, flags: int) -> int:
    """`os.open` for files that only the user may read. The umask is left alone, since runs inherit it."""
    return os.open(path, flags | getattr(os, "O_BINARY", 0), 0o600)


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a reader or a crash sees all of the old one or all of the new one."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.write(data)
        once_closed(lambda: draft.replace(path))
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise


def once_closed(change: Callable[[], object]) -> None:
    """Replace or delete a file, giving whoever is reading it a moment to finish."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline:
                raise
            time.sleep(_IN_USE_SECONDS / 100)


def set_aside(path: Path) -> Path:
    """Move a damaged file out of the way, under a name that overwrites nothing."""
    number = 1
    while (target := path.with_name(f"{path.name}.damaged-{number}")).exists():
        number += 1
    return path.rename(target)
