"""What sudo runs for an elevated run, as a bare script: it puts back what sudo takes away, and becomes the command.

sudo resets the environment and closes descriptors. Both come from the file that is named, and so stay off every
command line.
"""

import json
import os
import signal
import sys

assert sys.platform != "win32"

# These say who the process now is.
_FROM_SUDO = ("HOME", "USER", "LOGNAME", "MAIL", "SUDO_USER", "SUDO_UID", "SUDO_GID")


def main(path: str) -> None:
    with open(path, "rb") as file:
        command = json.load(file)
    os.unlink(path)
    env = command["env"] | {name: os.environ[name] for name in _FROM_SUDO if name in os.environ}
    try:
        slot = int(env["TERMBUS_RECORDS_FD"])
        os.set_inheritable(os.dup2(os.open(command["records"], os.O_WRONLY), slot), True)
    except OSError:
        del env["TERMBUS_RECORDS_FD"], env["TERMBUS_RECORDS_ID"]
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(command["program"], command["argv"], env)
    except OSError as error:
        print(f"{command['program']}: {error.strerror}", file=sys.stderr)
        sys.exit(126)


if __name__ == "__main__":
    main(sys.argv[1])
