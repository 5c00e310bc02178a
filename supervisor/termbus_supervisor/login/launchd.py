"""A launchd agent."""

import plistlib
from pathlib import Path

from termbus_supervisor.login.job import Job, Registration

# Time for every run's ladder of signals, before launchd resorts to SIGKILL.
_STOP_SECONDS = 60


def registration(job: Job, uid: int) -> Registration:
    label = f"local.{job.name}"
    path = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"
    agent = {
        "Label": label,
        "ProgramArguments": job.argv,
        "EnvironmentVariables": job.env,
        "RunAtLoad": True,
        # `termbus down` exits with 0, and is meant to last.
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
        "ExitTimeOut": _STOP_SECONDS,
        # Without this, launchd throttles the processor and the disk for every shell and build.
        "ProcessType": "Interactive",
    }
    return Registration(
        path,
        plistlib.dumps(agent),
        enable=[["launchctl", "enable", f"gui/{uid}/{label}"]],
        start=["launchctl", "bootstrap", f"gui/{uid}", str(path)],
        disable=["launchctl", "disable", f"gui/{uid}/{label}"],
    )
