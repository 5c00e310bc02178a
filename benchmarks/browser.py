"""termbus's page and ttyd's in Chromium, in windows of one size and both with the DOM renderer."""

import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import Page, sync_playwright

from benchmarks.bench import SHELL, Bench
from benchmarks.figures import Row, Samples, interleave, times
from termbus_contracts.operations.catalog import Remove

_KEYS = 40
_YES_SECONDS = 3
# Gives the milliseconds from the next keydown of `key` until `text` is in the terminal's rows.
_WATCH = """([key, text]) => {
  const rows = document.querySelector(".xterm-rows");
  window.measured = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${document.title} never showed ${text}: ${rows.textContent}`)), 120000);
    let began;
    const note = (event) => { if (event.key === key) began ??= event.timeStamp; };
    addEventListener("keydown", note, true);
    const observer = new MutationObserver(() => {
      if (began === undefined || !rows.textContent.includes(text)) return;
      resolve(performance.now() - began);
      observer.disconnect();
      removeEventListener("keydown", note, true);
    });
    observer.observe(rows, { childList: true, subtree: true });
  });
}"""


def _until_shown(page: Page, keys: str, text: str) -> float:
    held = keys.split("+")
    page.evaluate(_WATCH, [held[-1], text])
    for key in held:
        page.keyboard.down(key)
    seconds = float(page.evaluate("window.measured")) / 1000
    # A finger stays on its key for longer than an echo takes.
    for key in reversed(held):
        page.keyboard.up(key)
    return seconds


def pages(bench: Bench) -> Iterator[Row]:
    stack, ttyd = bench.termbus(), bench.ttyd()
    last_line = bench.log.read_bytes().count(b"\n") - 1
    browser = bench.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))

    @contextmanager
    def shell(server: str) -> Iterator[Page]:
        run = stack.start(*SHELL, kind="terminal")
        with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
            page = context.new_page()
            page.goto(
                f"http://127.0.0.1:{ttyd}" if server == "ttyd" else f"{stack.url}#token={stack.token}&run={run.id}"
            )
            page.locator(".xterm-rows", has_text="$").wait_for()
            page.locator(".xterm-screen").click()
            if server == "ttyd":
                # In a flood its view sometimes stops following the output.
                page.evaluate("setInterval(() => term.scrollToBottom(), 100)")
            time.sleep(0.5)
            yield page
        stack.call(Remove(run.id, force=True))

    def cat(page: Page) -> float:
        page.keyboard.insert_text(f"cat {bench.log}")
        return _until_shown(page, "Enter", f"{last_line:09}")

    def interrupt(page: Page) -> float:
        page.keyboard.insert_text("PS1='back$? '; yes")
        page.keyboard.press("Enter")
        time.sleep(_YES_SECONDS)
        return _until_shown(page, "Control+c", "back130")

    def keystroke(page: Page) -> float:
        samples, rng = Samples(), random.Random(1)
        for count in range(1, _KEYS + 1):
            # At any moment of a frame.
            time.sleep(0.03 + rng.random() / 60)
            samples.append(_until_shown(page, "x", "x" * count))
        return sum(samples) / len(samples)

    def compare(measure: Callable[[Page], float]) -> tuple[str, str, float]:
        def sample(server: str) -> float:
            with shell(server) as page:
                return measure(page)

        took = interleave({server: partial(sample, server) for server in ("termbus", "ttyd")}, bench.rounds)
        ours, theirs = took["termbus"], took["ttyd"]
        return ours.summary("ms", 1000), f"ttyd {theirs.summary('ms', 1000)}", theirs.median / ours.median

    for work, measure, target in (
        ("the 36 MB log in Chromium, until its last line shows", cat, 1.5),
        ("`yes` for 3 s in Chromium, from Ctrl+C to the prompt", interrupt, 10),
    ):
        ours, theirs, speed = compare(measure)
        yield Row(work, ours, theirs, f"{times(speed)} faster", f"at least {times(target)}", speed >= target, speed)
    ours, theirs, speed = compare(keystroke)
    yield Row(
        "keystroke to paint in Chromium",
        ours,
        theirs,
        times(1 / speed),
        f"within {times(1.1)}",
        1 / speed <= 1.1,
        1 / speed,
    )
