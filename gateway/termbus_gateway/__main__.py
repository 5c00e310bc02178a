import argparse
import sys

from termbus_gateway.server import GatewayOptions, run_gateway


def main() -> int:
    parser = argparse.ArgumentParser(prog="termbus_gateway")
    parser.add_argument("--port", type=int)
    parser.add_argument("--root")
    return run_gateway(GatewayOptions(**vars(parser.parse_args())))


if __name__ == "__main__":
    sys.exit(main())
