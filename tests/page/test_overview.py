"""The overview: everything that is live, with what needs a person first."""

import json
import os
import re
import signal

from playwright.sync_api import expect

from termbus_contracts.operations.catalog import Stop
from termbus_contracts.runs import RunSpec
from tests.support.waiting import until

MARKUP = "<img src=x onerror=alert(1)>"


def cards(window, section):
    return window.page.get_by_role("list", name=section, exact=True).locator(".card")


def ask(stack, question, **fields):
    run = stack.start("bash", "-c", 'read -p "$0 " answer; echo "got $answer"; sleep 600', question, pty=True, **fields)
    until(lambda: stack.get(run).substate == "waiting", "the question")
    return run


def test_what_waits_comes_first_and_the_keyboard_visits_each_in_turn(new_window, stack):
    shell = stack.shell(name="quiet", workspace="work")
    piped = stack.start("sh", "-c", 'echo "$0"; cat', MARKUP, name=MARKUP, cwd=str(stack.user_home), stdin="pipe")
    stack.start("true", name="later", after=[piped.id])
    first, second = ask(stack, "Deploy?", name="first"), ask(stack, "Really?", name="second")
    window = new_window().visit()
    page, needed = window.page, cards(window, "Needs you")
    expect(needed).to_contain_text([re.compile(r"first.*Waiting \d+s.*Deploy\?"), re.compile(r"second.*Really\?")])
    expect(cards(window, "Running")).to_contain_text([re.compile(r"quiet.*work.*\$")])
    expect(cards(window, "Queued")).to_contain_text(["later"])
    expect(cards(window, "Running").last.locator(".card-lines")).to_have_text(MARKUP)
    stack.type(piped, "a later line\n")
    expect(cards(window, "Running").last).to_contain_text("a later line")
    expect(page.locator("img")).to_have_count(0)
    for other_theme in ("light", "dark"):
        assert window.violations(".view") + window.violations(".toolbar") == []
        window.command(f"Use the {other_theme} theme")

    for run in (first, second, first):
        window.keyboard.press("Control+Shift+A")
        expect(window.pane).to_have_attribute("data-run", run.id)
    window.enter("yes")
    window.sees("got yes")
    window.keyboard.press("Control+Shift+H")
    expect(needed).to_contain_text(["second"])
    expect(needed).to_have_count(1)
    page.reload()
    expect(needed).to_have_count(1)
    # The tabs are covered, so neither a key nor a shortcut is for them.
    window.keyboard.type("zzz")
    window.keyboard.press("Control+Shift+X")
    # A control that is clicked does not keep the keyboard from the view.
    window.show("Runs")
    window.keyboard.press("Escape")
    window.enter("end")
    window.sees("end")
    expect(window.tabs).to_have_count(2)
    assert b"zzz" not in stack.output(first)

    window.keyboard.press("Control+Shift+H")
    expect(page.get_by_role("region", name="Overview")).to_be_focused()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        window.keyboard.press(key)
    expect(window.pane).to_have_attribute("data-run", shell.id)
    window.enter("echo $((6 * 7))")
    window.sees("42")
    stack.call(Stop(second.id))
    expect(page.get_by_role("button", name="Next that needs you")).to_have_count(0)

    # A wait that ends by itself needs nobody, though nobody has seen it.
    given_up = stack.start("bash", "-c", "trap 'exec sleep 600' USR1; read -p 'Anyone? '", pty=True)
    expect(window.button("Next that needs you, of 1")).to_be_visible()
    os.kill(stack.get(given_up).pid, signal.SIGUSR1)
    expect(page.get_by_role("button", name="Next that needs you")).to_have_count(0)
    stack.call(Stop(given_up.id))

    # A bell counts until someone has looked. With no tab left, the overview is what the page shows.
    window.keyboard.press("Control+Shift+H")
    expect(page.get_by_role("region", name="Overview")).to_be_focused()
    stack.type(shell, "printf '\\a'\r")
    expect(needed).to_contain_text([re.compile("quiet.*Rang")])
    window.click("Next that needs you, of 1")
    expect(page.get_by_role("button", name="Next that needs you")).to_have_count(0)
    for left in (2, 1, 0):
        window.keyboard.press("Control+Shift+X")
        expect(window.tabs).to_have_count(left)
    expect(cards(window, "Running")).to_contain_text(["a later line"])


def test_a_phone_starts_at_the_overview_and_a_tap_opens_what_needs_you(new_window, stack):
    stack.shell()
    run = ask(stack, "Allow this edit?", name="agent " + "long " * 30)
    window = new_window(width=360, height=700, is_mobile=True, has_touch=True).visit()
    page = window.page
    expect(cards(window, "Needs you")).to_contain_text("Allow this edit?")
    assert window.violations(".view") == []
    for box in (".toolbar", ".view-body"):
        assert page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(window.button("Esc")).to_be_hidden()
    cards(window, "Needs you").tap()
    expect(window.pane).to_have_attribute("data-run", run.id)
    window.sees("Allow this edit?")
    window.button("Overview").tap()
    window.button("Go to the next").tap()
    window.enter("y")
    window.sees("got y")
    window.button("Overview").tap()
    expect(page.get_by_role("region", name="Overview")).to_contain_text("Nothing needs you")


def test_a_first_visit_shows_no_overview_while_its_terminal_starts(new_window, stack):
    stack.start("sleep", "600", name="busy")
    window, held = new_window(), []
    window.page.route("**/api/runs", lambda route: held.append(route))
    window.visit()
    until(lambda: window.page.evaluate("true") and held)
    window.page.evaluate("new Promise(requestAnimationFrame)")
    assert cards(window, "Running").count() == 0
    window.page.unroute("**/api/runs")
    window.sees("$")
    window.keyboard.press("Control+Shift+X")
    expect(cards(window, "Running").filter(has_text="busy")).to_be_visible()


def test_of_hundreds_of_runs_only_those_in_sight_are_read(new_window, stack):
    runs = [stack.call(RunSpec(shell=f"echo line {number}; exec sleep 600", cwd="/")) for number in range(200)]
    window, read = new_window().visit(), []
    window.page.on("request", lambda it: "batch/" in it.url and read.append(json.loads(it.post_data)["requests"]))
    window.sees("$")
    assert not read
    window.click("Overview")
    tasks = cards(window, "Running")
    expect(tasks.nth(1).locator(".card-lines")).to_have_text("line 0")
    expect(tasks).to_have_count(60)
    window.click("Show 60 more")
    tasks.nth(119).scroll_into_view_if_needed()
    expect(tasks.nth(119).locator(".card-lines")).to_have_text("line 118")
    assert max(map(len, read)) < 25
    assert {"id": runs[0].id} not in read[-1]
