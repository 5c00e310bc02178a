"""A phone: real touch events, and the events of a keyboard that composes its words."""

import pytest
from playwright.sync_api import expect

from tests.page.test_keys import showing_keys
from tests.support.waiting import until


@pytest.fixture
def phone(new_window):
    window = new_window(width=360, height=700, has_touch=True, is_mobile=True)
    window.devtools = window.page.context.new_cdp_session(window.page)
    return window


def swipe(phone, start, right=0, down=0):
    def touch(kind, *points):
        phone.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    x, y = start
    touch("touchStart", {"x": x, "y": y})
    for step in range(1, 9):
        touch("touchMove", {"x": x + right * step / 8, "y": y + down * step / 8})
    touch("touchEnd")


def test_a_finger_scrolls_terminals_and_tabs_and_reaches_every_control(phone):
    page = phone.page
    phone.visit().sees("$")
    expect(phone.button("Settings")).to_be_in_viewport(ratio=1)
    phone.button("Settings").tap()
    phone.button("Done").tap()
    phone.command("Rename")
    expect(phone.dialog.get_by_role("textbox")).to_have_attribute("autocorrect", "off")
    phone.button("Cancel").tap()

    phone.button("Ctrl").tap()
    expect(phone.button("Ctrl")).to_have_attribute("aria-pressed", "true")
    for count in range(2, 5):
        phone.button("New terminal").tap()
        expect(phone.tabs).to_have_count(count)
    expect(phone.button("Ctrl")).to_have_attribute("aria-pressed", "false")

    phone.keyboard.type("seq 100\n")
    phone.sees("100")
    swipe(phone, (18, 200), down=300)
    until(lambda: int(phone.text().split()[-1].replace("$", "100")) < 90)
    phone.enter("clear; seq 100 | less")
    phone.sees("1", ":")
    swipe(phone, (18, 500), down=-300)
    until(lambda: int(phone.text().split()[0]) > 15)

    order = page.locator(".tab").evaluate_all("tabs => tabs.map(tab => tab.dataset.tab)")
    expect(phone.tabs.first).not_to_be_in_viewport(ratio=0.5)
    swipe(phone, (30, phone.tabs.last.bounding_box()["y"] + 18), right=320)
    expect(phone.tabs.first).to_be_in_viewport(ratio=0.5)
    assert page.locator(".tab").evaluate_all("tabs => tabs.map(tab => tab.dataset.tab)") == order


def test_text_from_a_composing_keyboard_arrives_once(phone):
    send = showing_keys(phone).devtools.send

    def key(method, **arguments):
        """Android names no key, and then edits the field."""
        send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Unidentified", "windowsVirtualKeyCode": 229})
        send(method, arguments)
        send("Input.dispatchKeyEvent", {"type": "keyUp", "key": "Unidentified", "windowsVirtualKeyCode": 229})

    def compose(*stages, **replacing):
        for text in stages:
            key("Input.imeSetComposition", text=text, selectionStart=len(text), selectionEnd=len(text), **replacing)

    compose("g", "gi", "git")
    expect(phone.pane.get_by_text("git", exact=True)).to_be_visible()
    key("Input.insertText", text="git")
    key("Input.insertText", text=" ")
    compose("l", "lo", "lox", "lo", "log")
    key("Input.insertText", text="log")
    phone.sees("git log")
    # The keyboard takes up the last word again, and changes it.
    compose("lot", replacementStart=4, replacementEnd=7)
    key("Input.insertText", text="lots")
    compose("e", "en", "end")
    phone.keyboard.press("Enter")
    compose("f", "fi")
    phone.button("Tab").tap()
    compose("fix")
    key("Input.insertText", text="fix")
    phone.button("Ctrl").tap()
    compose("c")
    phone.sees("git log^?tsend^Mfi^Ix^C")
    key("Input.insertText", text="c")
    phone.keyboard.type("A.")
    phone.sees("git log^?tsend^Mfi^Ix^CA.")
