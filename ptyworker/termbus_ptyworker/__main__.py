import sys

from termbus_ptyworker.screen import warm_up
from termbus_ptyworker.worker import PTYWORKER
from termbus_workercore.worker import run_worker


def preload() -> None:
    """The fork server calls this once, for all the workers that it forks."""
    warm_up()


def main() -> int:
    return run_worker(PTYWORKER, next(iter(sys.argv[1:]), None))


if __name__ == "__main__":
    sys.exit(main())
