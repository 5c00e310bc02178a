"""What everyone does first. tests/page has the rest, in Chromium."""

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.support.waiting import until

ROWS = ".dv-active-group .xterm-rows > div"


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(element => element.textContent)"
    return [text.replace("\xa0", " ").strip() for text in browser.execute_script(script, selector)]


def sees(browser, *lines):
    try:
        until(lambda: set(lines) <= set(texts(browser, ROWS)), lines)
    except AssertionError as error:
        raise AssertionError(f"{error}, with this on the page:\n{texts(browser, ROWS + ', .notice')}") from None


def enter(browser, line):
    ActionChains(browser, duration=0).send_keys(line, Keys.ENTER).perform()


def shortcut(browser, key):
    held = ActionChains(browser, duration=0).key_down(Keys.CONTROL).key_down(Keys.SHIFT)
    held.send_keys(key).key_up(Keys.SHIFT).key_up(Keys.CONTROL).perform()


def test_sign_in_type_paste_reload_and_run_a_task(browser, stack):
    (stack.root / "termbus.toml").write_text('[tasks.greet]\nargv = ["echo", "hello from a task"]\n')
    browser.get(f"{stack.url}#token={stack.token}")
    sees(browser, "$")
    assert stack.token not in browser.current_url

    enter(browser, f"echo Copiedx{Keys.BACKSPACE}")
    sees(browser, "Copied")
    row = browser.find_elements(By.CSS_SELECTOR, ROWS)[texts(browser, ROWS).index("Copied")]
    box = browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", row)
    mouse = ActionChains(browser, duration=0)
    mouse.w3c_actions.pointer_action.move_to_location(int(box["x"]) + 20, int(box["y"]) + 8)
    mouse.double_click().perform()
    shortcut(browser, "c")
    ActionChains(browser).send_keys("echo pasted ").perform()
    shortcut(browser, "v")
    until(lambda: "$ echo pasted Copied" in texts(browser, ROWS), "the paste")
    enter(browser, "")
    sees(browser, "pasted Copied")

    browser.refresh()
    sees(browser, "Copied", "pasted Copied")
    enter(browser, "echo reloaded")
    sees(browser, "reloaded")

    until(lambda: browser.find_elements(By.CSS_SELECTOR, ".task-button"))[0].click()
    until(lambda: any("Succeeded" in line for line in texts(browser, ".run-line")), "the task's end")
    enter(browser, "echo still here")
    sees(browser, "still here")
    browser.find_element(By.CSS_SELECTOR, ".run-line .line").click()
    sees(browser, "hello from a task")
