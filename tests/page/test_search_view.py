"""Searching all kept output."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_search_from_the_palette_finds_ended_runs_and_opens_one_at_its_line(window, stack):
    stack.wait(stack.start("sh", "-c", 'seq 300; echo "a Needle $0"; seq 300', MARKUP, name=MARKUP))
    stack.wait(stack.start(shell="seq -f 'needle %g' 500", name="noisy", pty=True))
    page = window.page
    window.failures_expected = True
    window.keyboard.press("Control+Shift+P")
    window.enter("needle")
    view, groups = page.get_by_role("region", name="Search"), page.locator(".run-matches")
    expect(view.get_by_role("status")).to_have_text("51 lines in 2 runs")
    expect(groups).to_contain_text(["first 50", f"a Needle {MARKUP}"])
    expect(groups.last.locator("mark")).to_have_text("Needle")
    expect(page.locator("img")).to_have_count(0)

    field = page.get_by_role("textbox", name="Search all output")
    expect(field).to_be_focused()
    window.keyboard.press("Control+A")
    window.enter("Needle")
    expect(groups).to_have_count(1)
    for other_theme in ("light", "dark"):
        assert window.violations(".view") == []
        window.command(f"Use the {other_theme} theme")
    for key in ("ArrowDown", "Enter"):
        window.keyboard.press(key)
    window.sees(f"a Needle {MARKUP}")
    expect(page.locator(".found-line")).to_be_attached()

    window.keyboard.press("Control+Shift+S")
    expect(groups).to_have_count(1)
    page.get_by_role("checkbox", name="Regular expression").press("Space")
    for pattern, shown in ((r"e 49\d$", "10 lines in 1 run"), ("(", "missing )"), ("nowhere", "No line matches")):
        field.fill(pattern)
        field.press("Enter")
        expect(view).to_contain_text(shown)

    # A search that is left before its first answer has not found nothing: it can go on.
    page.route("**/api/grep", lambda route: None, times=1)
    field.fill("needle 500")
    with page.expect_request("**/api/grep"):
        field.press("Enter")
    window.keyboard.press("Escape")
    expect(view).to_have_count(0)
    window.keyboard.press("Control+Shift+S")
    window.click("Search further")
    expect(view.get_by_role("status")).to_have_text("1 line in 1 run")
