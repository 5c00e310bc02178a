"""Whether the code that this process has imported is still the code that is installed."""

import os
import site
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from glob import glob


class LoadedCode:
    def __init__(self, imports_began: float) -> None:
        """Make this once the imports are done."""
        modules = filter(None, (getattr(module, "__file__", None) for module in list(sys.modules.values())))
        # An editable install is a .pth file, which can come to name another folder while the old one stays as it was.
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        links = [os.path.join(folder, name) for folder in folders for name in glob("*.pth", root_dir=folder)]
        # One string, since to use each module's own would write its reference count, and so copy 3 MB of shared pages.
        self._paths = "\0".join([sys.executable, *modules, *links])
        self._fingerprint = self._read_fingerprint()
        now = time.time()
        # Such a file may have been read before it was written.
        self._changed_during_imports = any(imports_began <= status.st_mtime <= now for status in self._statuses())

    def is_outdated(self) -> bool:
        return self._changed_during_imports or self._read_fingerprint() != self._fingerprint

    def _read_fingerprint(self) -> int:
        fingerprint = 0
        for status in self._statuses():
            fingerprint = hash((fingerprint, status.st_ino, status.st_size, status.st_mtime_ns))
        return fingerprint

    def _statuses(self) -> Iterator[os.stat_result]:
        for path in self._paths.split("\0"):
            with suppress(OSError):
                yield os.stat(path)
