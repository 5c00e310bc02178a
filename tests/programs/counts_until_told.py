"""Prints numbered lines until the file STOP exists, then `last N`, and exits 7."""

import itertools
import os
import sys
import time

for number in itertools.count():
    if os.path.exists(sys.argv[1]):
        print("last", number)
        sys.exit(7)
    print(number, flush=True)
    time.sleep(0.005)
