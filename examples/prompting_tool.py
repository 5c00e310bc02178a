"""A tool that knows nothing of termbus: it wants a terminal, asks before it acts, and writes a file block by block.

python examples/prompting_tool.py IMAGE TARGET
"""

import sys
from pathlib import Path

BLOCK_BYTES = 1 << 16

image, target = map(Path, sys.argv[1:])
if not sys.stdin.isatty():
    sys.exit("this tool needs a terminal")
if input(f"Overwrite {target.name}? [y/N] ").strip().lower() != "y":
    sys.exit("left as it was")
with image.open("rb") as source, target.open("wb") as sink:
    while block := source.read(BLOCK_BYTES):
        sink.write(block)
        print(f"\r{sink.tell()} bytes written", end="", flush=True)
print()
