"""Which runs want their user: badges, the browser's own notifications, and the question before a tab closes."""

from playwright.sync_api import expect

from tests.support.waiting import until

# Each is the browser's own Notification. It fires `show` only once it has accepted and displayed one.
RECORD_NOTIFICATIONS = """
window.displayed = new Set();
window.Notification = new Proxy(Notification, {
    construct(Real, args) {
        const made = new Real(...args);
        made.addEventListener("show", () => displayed.add(made));
        made.addEventListener("close", () => displayed.delete(made));
        return made;
    },
    get: (Real, name) => Real[name]?.bind?.(Real) ?? Real[name],
});
"""


def test_wants_input_follows_the_run_in_every_window_and_closing_asks(window, new_window, stack):
    shell, first = window.run, window.tabs.first
    window.new_terminal()
    stack.type(shell, "printf '\\a'\r")
    expect(first).to_have_accessible_name("bash work wants input")
    window.page.reload()
    expect(first).to_have_accessible_name("bash work wants input")
    other = new_window().visit(shell)
    expect(first).to_have_accessible_name("bash work")
    assert stack.get(shell).attention.seen

    other.enter("read -p 'Sure? '")
    expect(first).to_have_accessible_name("bash work wants input")
    until(lambda: other.text() and stack.get(shell).attention.seen)
    window.page.reload()
    window.show("Runs")
    expect(window.page.get_by_text("Wants input")).to_have_count(1)
    expect(window.page).to_have_title("(1) termbus")
    other.keyboard.press("Control+Shift+X")
    expect(other.dialog).to_contain_text("a command that waits for input")
    other.keyboard.press("Escape")
    stack.type(shell, "yes\r")
    expect(window.page.get_by_text("Wants input")).to_have_count(0)
    expect(window.page).to_have_title("termbus")

    stack.type(shell, "exec vim -u NONE -N\r")
    until(lambda: stack.get(shell).foreground == "vim")
    other.keyboard.press("Control+Shift+X")
    expect(other.dialog).to_contain_text("what is running in it: vim.")


def test_the_browser_shows_a_notification_until_its_run_is_answered_or_seen(new_window, stack):
    window = new_window(permissions=[])
    window.page.add_init_script(RECORD_NOTIFICATIONS)
    window.visit().sees("$")
    hidden = window.run

    def displays(*notifications):
        until(lambda: window.page.evaluate("[...displayed].map(it => [it.title, it.body])") == list(notifications))

    window.click("Settings")
    checkbox = window.page.get_by_label("Notify me")
    checkbox.click()
    expect(window.dialog.get_by_role("alert")).to_contain_text("blocks notifications")
    expect(checkbox).not_to_be_checked()
    window.page.context.grant_permissions(["notifications"])
    checkbox.check()
    window.click("Done")
    window.new_terminal()

    stack.type(hidden, "printf '\\e]9;<b>Look</b>\\a'\r")
    displays(["bash", "<b>Look</b>"])
    stack.type(hidden, "\r")
    displays()
    stack.type(hidden, "exit 3\r")
    displays(["bash", "Failed with code 3"])
    expect(window.tabs.first).to_have_accessible_name("bash work finished")
    window.page.evaluate("[...displayed][0].dispatchEvent(new Event('click'))")
    expect(window.pane).to_have_attribute("data-run", hidden.id)
    displays()
    expect(window.page).to_have_title("termbus")
