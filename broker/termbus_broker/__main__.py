import sys

from termbus._internal.service import run_service
from termbus_broker.broker import serve

sys.exit(run_service("broker", serve))
