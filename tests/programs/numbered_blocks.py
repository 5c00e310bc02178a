"""Prints COUNT blocks of one mebibyte. Each is different, so a checksum tells one that is lost, repeated or moved."""

import random
import sys


def blocks(count):
    body = random.Random(0).randbytes((1 << 20) - 8)
    return (number.to_bytes(8) + body for number in range(count))


if __name__ == "__main__":
    sys.stdout.buffer.writelines(blocks(int(sys.argv[1])))
