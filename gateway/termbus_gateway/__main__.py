import argparse
import sys

from termbus_gateway.server import run_gateway

parser = argparse.ArgumentParser(prog="termbus_gateway")
parser.add_argument("--port", type=int)
sys.exit(run_gateway(parser.parse_args().port))
