"""What real programs write to an 80 by 24 PTY while they are typed at."""

import os
import select
import shlex
import sys
import time

from ptyprocess import PtyProcess

from termbus_contracts.themes import THEMES
from termbus_ptyworker.screen import open_screen
from tests.support.waiting import DEADLINE

PROMPT = "ready>"
WIDE = "日本語のテキスト 한국어 🙂🚀 e\u0301a\u0308 ❤\ufe0f 👩\u200d💻 ｆｕｌｌ ─│┌ "

PROGRESS_BARS = """
from rich.progress import Progress
with Progress(auto_refresh=False) as progress:
    tasks = [progress.add_task(name, total=30) for name in ("download", "解凍", "install")]
    for step in range(30):
        progress.advance(tasks[step % 3], 3)
        if step % 4 == 0:
            progress.console.print(f"[green]finished[/] part {step}")
        progress.refresh()
for done in range(0, 101, 4):
    print(f"\\r{done:3}% [{'#' * (done * 73 // 100):73}]", end="", flush=True)
print()
"""


class Session:
    """A bash whose queries are answered, as they would be in termbus."""

    def __init__(self, folder):
        self.output = b""
        self._screen = open_screen(80, 24, 0, THEMES["dark"])
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LC_ALL": "C.UTF-8",
            "PS1": rf"\[\e]0;\w\a\e[1;32m\]{PROMPT}\[\e[0m\] ",
        }
        self._bash = PtyProcess.spawn(["bash", "--norc", "--noprofile"], cwd=folder, env=environment)
        self.type("")

    def type(self, keys, until=None):
        """Types, and reads until the text has been drawn, or else until there is an empty prompt."""
        os.write(self._bash.fd, keys.encode())
        deadline = time.monotonic() + DEADLINE
        while True:
            readable, _, _ = select.select([self._bash.fd], [], [], max(deadline - time.monotonic(), 0))
            assert readable, f"still waiting for {until or PROMPT!r} on:\n{self._screen.view().text}"
            data = os.read(self._bash.fd, 65536)
            self.output += data
            os.write(self._bash.fd, self._screen.feed(data).replies)
            text = self._screen.view().text
            if until in text if until else text.endswith(PROMPT):
                return

    def close(self):
        self._bash.close(force=True)


def vim(session, folder):
    lines = (f'def f{n}(x):  # line {n}\n    return "{WIDE * (n % 4)}" * {n}\n' for n in range(120))
    (folder / "code.py").write_text("".join(lines))
    session.type("seq 1001 1060\r")
    session.type("vim -n -u DEFAULTS -c 'set title number cursorline mouse=a' code.py\r", until="line 3")
    session.type("\x04\x04\x05\x05\x19/line 70\r", until="f70(x)")
    session.type("otyped 文字 here", until="typed 文字 here")
    session.type("\x1b:vsplit\rG", until="f119(x)")
    session.type(":set termguicolors | colorscheme blue\rggVjj", until="VISUAL LINE")
    session.type("d:qa!\r")


def htop(session, folder):
    session.type("seq 1001 1030\r")
    session.type("htop --readonly\r", until="Quit")
    session.type("h", until="Process state")
    session.type(" ", until="Quit")
    session.type("t\x1bOB\x1bOBS", until="Display options")
    session.type("q", until="Quit")
    session.type("q")


def line_editing(session, folder):
    for name in ("alpha", "alpine", "日本"):
        (folder / name).mkdir()
    session.type("echo " + "word " * 40 + "END", until="END")
    session.type("\x01\x1bf inserted 日本語\x1bf\x1bd\x05\x17TAIL", until="TAIL")
    session.type("\r")
    session.type("ls --color -d alp\t\t", until="alpine/")
    session.type("\x17*\r")
    session.type("\x12inser", until="reverse-i-search")
    session.type("\x05\x15\x1b[200~echo pasted\necho twice\x1b[201~", until="twice")
    session.type("\r")
    session.type("\x0cecho cleared", until="cleared")
    session.type("; printf '%080d\\n' {1..40} | grep --color '[1-9]'\r")


def progress_bars(session, folder):
    (folder / "bars.py").write_text(PROGRESS_BARS)
    session.type(f"{shlex.quote(sys.executable)} bars.py\r")


def wide_characters(session, folder):
    (folder / "wide.txt").write_text("".join(f"{'x' * n}\x1b[3{n % 8}m{WIDE * (n % 5)}\x1b[m\n" for n in range(40)))
    session.type("cat wide.txt\r")


SCRIPTS = [vim, htop, line_editing, progress_bars, wide_characters]


def capture(script, folder):
    session = Session(folder)
    try:
        script(session, folder)
    finally:
        session.close()
    return session.output
