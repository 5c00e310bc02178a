import argparse
import sys

from termbus_supervisor.supervisor import Options, supervise

parser = argparse.ArgumentParser(prog="termbus_supervisor")
parser.add_argument("--port", type=int)
parser.add_argument("--down", action="store_true", help="take over only in order to stop everything")
parser.add_argument("--resume", type=int, metavar="FD", help="what this process held before it replaced itself")
sys.exit(supervise(Options(**vars(parser.parse_args()))))
