"""Builds the page into the wheel, so that an installed termbus needs no Node."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PageBuild(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        gateway = Path(self.root, "gateway")
        in_checkout = gateway / "termbus_gateway" / "static"
        if version == "editable" and in_checkout.exists():
            return
        if (npm := shutil.which("npm")) is None:
            raise SystemExit("Building termbus from source needs npm, for its page: install Node.js 20.19 or later.")
        # In a copy, so that a developer's node_modules is left as it is.
        self._scratch = tempfile.TemporaryDirectory(prefix="termbus-page-")
        source = Path(self._scratch.name, "web")
        built = in_checkout if version == "editable" else Path(self._scratch.name, "static")
        shutil.copytree(gateway / "web", source, ignore=shutil.ignore_patterns("node_modules"))
        subprocess.run([npm, "ci", "--omit=dev", "--no-audit", "--no-fund"], cwd=source, check=True)
        subprocess.run([npm, "run", "build", "--", "--outDir", str(built)], cwd=source, check=True)
        if version != "editable":
            build_data["force_include"][str(built)] = "termbus_gateway/static"
