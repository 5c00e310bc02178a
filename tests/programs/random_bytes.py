"""Prints COUNT seeded random bytes. With a second argument, first waits for a line of input."""

import random
import sys

if sys.argv[2:]:
    sys.stdin.readline()
sys.stdout.buffer.write(random.Random(1).randbytes(int(sys.argv[1])))
