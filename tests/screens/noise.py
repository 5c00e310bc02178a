"""Seeded streams that no real program would write."""

HUGE = ["65535", "65536", "999999999", "4294967296", "9" * 40, "9" * 5000]
FRAGMENTS = [
    *"\r\n\b\t\x07\x0e\x0f\x18\x1b\x9b\x9c\x9d;:?🙂\u200d\ufe0f",
    *(f"\x1b{command}" for command in "[]P_\\78MDEHc"),
    *(f"\x1b{command}" for command in ("#8", "(0", "(B", "]8;;http://a\x07", "]8;;\x07", "]4;", "]2;", "P$qm\x1b\\")),
    *(f"\x1b[{command}" for command in ("!p", "K", "3J", "41m", "7;38;2;1;2;3m", "m", "4h", "4l", "20h", '1"q')),
    *(f"\x1b[?{mode}{final}" for mode in (3, 6, 7, 45, 47, 69, 1047, 1048, 1049, 2027) for final in "hl"),
    *("\r\n", "$q", "日本語", "e\u0301", "x" * 30),
]


def noise(random, length):
    """Random bytes among parts of sequences, and sequences with small and huge parameters."""
    parts = []
    for _ in range(length):
        choice = random.random()
        if choice < 0.1:
            parts.append(random.randbytes(random.randrange(1, 12)))
        elif choice < 0.4:
            numbers = [random.choice(HUGE) if random.random() < 0.3 else str(random.randrange(12)) for _ in range(2)]
            parameters = ";".join(numbers[: random.randrange(3)])
            parts.append(f"\x1b[{parameters}{chr(random.randrange(0x40, 0x7F))}".encode())
        else:
            parts.append(random.choice(FRAGMENTS).encode())
    return b"".join(parts)
