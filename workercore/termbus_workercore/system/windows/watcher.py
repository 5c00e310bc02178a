"""Stores a detached run's exit code when no service is there to. It runs as a bare script.

It inherits a handle to the run's process, and one to its job, which therefore lasts as long as this process does.
"""

import sys

assert sys.platform == "win32"

import _winapi


def main(process: int, exit_file: str) -> None:
    _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    with open(exit_file, "w", encoding="ascii") as file:
        file.write(str(_winapi.GetExitCodeProcess(process)))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
