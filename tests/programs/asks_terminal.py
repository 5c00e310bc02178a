"""On each `q`, sends four queries and then a fifth as a fence, and prints how many answers came before the fence's."""

import os
import re
import tty

QUERIES = b"\x1b[c\x1b[6n\x1b[?2004$p\x1b]11;?\x1b\\"
FENCE, FENCE_ANSWER = b"\x1b[5n", b"\x1b[0n"

tty.setraw(0)
os.write(1, b"ready\r\n")
heard = b""
while True:
    heard += os.read(0, 4096)
    if heard.endswith(b"q"):
        stray, heard = heard[:-1], b""
        os.write(1, QUERIES + FENCE)
        while FENCE_ANSWER not in heard:
            heard += os.read(0, 4096)
        answers, _, heard = heard.partition(FENCE_ANSWER)
        os.write(1, b"answers=%d stray=%d;\r\n" % (len(re.findall(rb"\x1b[\[\]]", answers)), len(stray)))
