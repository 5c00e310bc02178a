"""A browser window on termbus, driven and read as a person would."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from termbus_contracts.operations.catalog import Get
from termbus_contracts.operations.output import GetScreen
from tests.support.waiting import until

AXE = Path(__file__).parents[2] / "gateway/web/node_modules/axe-core/axe.min.js"
# Chromium logs every refused or failed request, also those that the page expects and handles.
FAILED_REQUEST = re.compile("Failed to load resource|WebSocket connection to")


def trimmed(lines):
    return "\n".join(line.replace("\xa0", " ").rstrip() for line in lines).rstrip()


class Window:
    def __init__(self, browser, stack, width=1280, height=800, **options):
        self.stack = stack
        self.page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
        self.keyboard = self.page.keyboard
        self.failures_expected = False
        self.errors, self.urls = [], []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        self.page.on("request", lambda request: self.urls.append(request.url))
        self.page.on("websocket", lambda socket: self.urls.append(socket.url))
        self.host, self.token = urlsplit(stack.url).netloc, stack.token

    def visit(self, run=None):
        self.page.goto(f"{self.stack.url}#token={self.token}" + (f"&run={run.id}" if run else ""))
        return self

    def check_errors_and_requests(self):
        assert not [error for error in self.errors if not (self.failures_expected and FAILED_REQUEST.search(error))]
        assert {urlsplit(url).netloc for url in self.urls if not url.startswith("data:")} <= {self.host}
        assert not [url for url in self.urls if self.token in url]

    @property
    def pane(self):
        return self.page.locator(".dv-active-group .pane")

    @property
    def tabs(self):
        return self.page.get_by_role("tab")

    @property
    def run(self):
        """The run in the active tab."""
        return self.stack.call(Get(self.pane.get_attribute("data-run")))

    def text(self):
        return trimmed(self.pane.locator(".xterm-rows > div").all_text_contents())

    def sees(self, *lines):
        """Wait until each of these is a whole line of the active terminal."""
        try:
            until(lambda: set(lines) <= set(self.text().split("\n")), lines)
        except AssertionError as error:
            raise AssertionError(f"{error}, with this on the screen:\n{self.text()}\n{self.errors}") from None

    def agrees_with_worker(self):
        run = self.run
        until(lambda: self.text() == trimmed(self.stack.call(GetScreen(run.id)).text.split("\n")), "the same screen")

    def enter(self, line):
        self.keyboard.insert_text(line)
        self.keyboard.press("Enter")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def click(self, name, within=None):
        self.button(name, within).click()

    def task(self, name):
        return self.page.locator(".task-button").filter(has=self.page.get_by_text(name, exact=True))

    def show(self, view):
        self.page.get_by_role("navigation").get_by_role("button", name=view).click()

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def fill(self, within, **fields):
        for label, value in fields.items():
            within.get_by_role("textbox", name=label, exact=True).fill(value)

    def command(self, name):
        """Run a command from the palette."""
        expect(self.dialog).to_have_count(0)
        self.keyboard.press("Control+Shift+P")
        self.keyboard.insert_text(name)
        expect(self.page.get_by_role("option", selected=True).filter(has_text=name).first).to_be_visible()
        self.keyboard.press("Enter")

    def new_terminal(self, keys="Control+Shift+Backquote"):
        expect(self.dialog).to_have_count(0)
        count = self.tabs.count()
        self.keyboard.press(keys)
        expect(self.tabs).to_have_count(count + 1)
        self.sees("$")
        return self.run

    def row(self, name):
        return self.page.locator(".row").filter(has=self.page.get_by_text(name, exact=True))

    def violations(self, view=None):
        """What axe-core finds: anything in the `view` with this selector, or else what is serious in the whole page.

        A terminal's colours are its program's choice.
        """
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        scope = {"exclude": [".xterm-rows"]} | ({"include": [view]} if view else {})
        found = self.page.evaluate("scope => axe.run(scope, {resultTypes: ['violations'], preload: false})", scope)
        return [
            (violation["id"], [(node["html"], node["failureSummary"]) for node in violation["nodes"]])
            for violation in found["violations"]
            if view or violation["impact"] in ("serious", "critical")
        ]
