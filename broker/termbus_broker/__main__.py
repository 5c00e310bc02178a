import sys

from termbus_broker.broker import serve
from termbus_runtime.service import run_service


def main() -> int:
    return run_service("broker", serve)


if __name__ == "__main__":
    sys.exit(main())
