import sys

from termbus_taskworker.worker import TASKWORKER
from termbus_workercore.worker import run_worker


def main() -> int:
    return run_worker(TASKWORKER, next(iter(sys.argv[1:]), None))


if __name__ == "__main__":
    sys.exit(main())
