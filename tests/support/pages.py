"""Driving the dashboard as a visitor does."""

import contextlib
from urllib.parse import urlsplit

from playwright.sync_api import Locator, Page, expect

from partwise_dashboard.navigation import GROUPS, TITLES


def settle(page: Page) -> None:
    """Waits until the script has run and the page shows no fault.

    It cannot see a run that the server has yet to begin. After an action, first wait for something that follows it.
    """
    ready = '[data-testid="stApp"][data-test-script-state="notRunning"] [data-testid="stMain"] h1'
    page.wait_for_function("ready => document.querySelector(ready)?.checkVisibility()", arg=ready, polling=30)
    expect(page.get_by_test_id("stException")).to_have_count(0)


def verdict(page: Page) -> Locator:
    return page.get_by_role("heading", level=1)


def chart(page: Page, title: str) -> Locator:
    heading = page.get_by_test_id("stElementContainer").filter(has=page.locator(".chart-title", has_text=title))
    titled_inside = page.get_by_test_id("stPlotlyChart").filter(has=page.locator(".gtitle", has_text=title))
    return heading.locator("+ *").get_by_test_id("stPlotlyChart").or_(titled_inside)


def upload(page: Page, *files) -> None:
    settle(page)
    page.locator('input[type="file"]').set_input_files(files)


def as_file(name: str, contents: bytes) -> dict:
    return {"name": name, "mimeType": "application/octet-stream", "buffer": contents}


def choose(page: Page, label: str, option: str) -> None:
    """Picks from a select box with the keyboard alone."""
    box, first = page.get_by_role("combobox", name=label), page.get_by_role("option").first
    for _ in range(4):  # a run that was yet to begin redraws the box, and so closes its list
        settle(page)
        box.focus()
        box.press("ControlOrMeta+a")
        page.keyboard.insert_text(option[:-1])  # at once, as each letter would filter every option again
        box.press_sequentially(option[-1])  # so that the text changes, even if this option is chosen already
        with contextlib.suppress(AssertionError):
            expect(first).to_contain_text(option, timeout=5000)
            break
    expect(first).to_contain_text(option)
    box.press("Enter")


def choose_model(page: Page, title: str) -> None:
    """A few models have a button each, and more are listed."""
    settle(page)
    picker = page.locator("[class*=st-key-model-picker]")
    picker.get_by_role("radio", name=title, exact=True).or_(picker.get_by_role("combobox")).click()
    if picker.get_by_role("combobox").count():
        page.get_by_role("option", name=title, exact=True).click()


def expand(page: Page, title: str) -> None:
    """Opens an expander, and waits until it has stopped growing.

    Reaching for a widget sooner scrolls the expander for the rest of its animation, and a scroll closes any dropdown.
    """
    summary = page.locator("summary", has_text=title)
    summary.click()
    expect(summary.locator("..")).to_have_attribute("open", "")
    expect(summary.locator("..")).to_have_css("overflow", "visible")  # hidden while it moves


def go_to(page: Page, name: str) -> None:
    """By the page's name in its address, through its group if that is not the open one."""
    settle(page)
    group, names = next((group, names) for group, names in GROUPS.items() if name in names)
    link = page.get_by_role("link", name=TITLES.get(name, name), exact=True)
    if not link.count():
        page.get_by_role("link", name=group).click()
        _arrive(page, names[0])
        if name == names[0]:
            return
        settle(page)
    link.click()
    _arrive(page, name)


def _arrive(page: Page, name: str) -> None:
    path = "" if name == "Explain" else name.lower()
    page.wait_for_url(lambda url: urlsplit(url).path.rpartition("/")[2] == path, wait_until="commit")


def node_panel(page: Page) -> Locator:
    return page.locator(".st-key-node-panel")


def downloaded(page: Page, button: str):
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def margin_bars(page: Page) -> Locator:
    return page.locator("table.bars", has_text="Each part's pull")


def switch(page: Page, concept: str) -> None:
    settle(page)
    address = page.url
    page.get_by_role("button", name=concept, exact=True).click()
    expect(page).not_to_have_url(address)


def drag(target: Locator, *points: tuple[float, float]) -> None:
    """Through points that are given as shares of the target."""
    settle(target.page)
    target.scroll_into_view_if_needed()
    box, mouse = target.bounding_box(), target.page.mouse
    for number, (x, y) in enumerate(points):
        mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if not number:
            mouse.down()
    mouse.up()
