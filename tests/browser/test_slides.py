"""Present, and the report that travels."""

import re

from playwright.sync_api import expect

from support.pages import downloaded, settle, verdict

TITLES = [
    "What is in this photo?",
    "First, the model finds the parts",
    "Red-winged Blackbird",
    "The very spot, in the back and wing",
    "Erase the spot, and the verdict turns",
    "The way there, as questions",
    "A real mistake, in which the parts disagree",
    "Why believe it?",
]


def test_the_slides_open_on_a_story_that_turns_and_drop_no_press(site, new_page):
    page = new_page(viewport={"width": 390, "height": 780})
    page.goto(f"{site.url}/present?model=birds")
    slide, buttons = page.locator("partwise-slides > section"), page.get_by_role("navigation", name="Slides")
    axes = []
    for title in TITLES:
        expect(verdict(page)).to_have_text(title)
        above, below = slide.bounding_box(), buttons.bounding_box()
        assert above["y"] + above["height"] <= below["y"] + 1 and below["y"] + below["height"] <= 781
        assert slide.evaluate("slide => slide.scrollWidth <= slide.clientWidth")
        if title == TITLES[5]:
            assert slide.locator(".pw-on-lit:not([aria-expanded]) .pw-name").bounding_box()["x"] > 150  # at a tip
            slide.locator(".pw-on-lit:not([aria-expanded]) .pw-name").click()  # the tree must not keep the keys
        if title in TITLES[2:5:2]:
            axes.append(slide.locator(".bars th").all_inner_texts())
        if title == TITLES[3]:
            expect(slide).not_to_contain_text("?")
        page.keyboard.press("ArrowRight" if title == TITLES[5] else "PageDown")
    assert axes[0] == axes[1]
    for key in ["PageUp"] * 5 + ["ArrowRight"] * 3 + ["ArrowLeft"]:
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("step=5"))
    expect(slide.locator(".pw-change b")).to_have_text(["Red-winged Blackbird", "Shiny Cowbird"])
    page.get_by_role("button", name="Next").click()
    expect(page).to_have_url(re.compile("step=6"))
    page.go_back()
    expect(verdict(page)).to_have_text(TITLES[4])
    page.get_by_role("button", name="Leave").click()
    expect(page.get_by_role("link", name="Compare")).to_be_visible()

    page.goto(f"{site.url}/present?model=birds&hide=tail&second=herring-gull&step=6")
    expect(verdict(page)).to_have_text("Two photos, side by side")
    expect(slide.get_by_text("Switched off: the tail.")).to_have_count(2)


def test_the_saved_report_answers_offline_as_the_server_does(site, page, new_page, tmp_path):
    page.goto(f"{site.url}/?model=birds&rival=017.Cardinal")
    report = downloaded(page, "Download the report").rename(tmp_path / "report.html")
    offline, requests, faults = new_page(offline=True), [], []
    offline.on("request", lambda request: requests.append(request.url))
    offline.on("pageerror", lambda fault: faults.append(fault))
    offline.goto(report.as_uri())
    expect(verdict(offline)).to_have_text("Red-winged Blackbird")
    expect(offline.get_by_role("button", name="Cardinal", pressed=True)).to_be_visible()
    for name in ("back and wing", "legs", "Red-winged Blackbird"):
        offline.get_by_role("button", name=name, exact=True).click()
    expect(offline.get_by_role("button", name="Red-winged Blackbird", pressed=True)).to_be_visible()

    page.goto(f"{site.url}/?model=birds&hide=back+and+wing&hide=legs&rival=010.Red_winged_Blackbird")
    settle(page)
    expect(verdict(page)).not_to_have_text("Red-winged Blackbird")
    for selector in ("h1", ".summary", "table.bars", ".pw-questions"):
        expect(page.locator(selector).first).to_have_text(offline.locator(selector).first.text_content())
    expect(page.get_by_text(offline.locator(".claim").text_content())).to_be_visible()
    expect(offline.locator(".pw-on-lit:not([aria-expanded]) .pw-name")).to_have_text(verdict(page).inner_text())

    offline.get_by_role("treeitem", name="Water birds", exact=True).locator(".pw-name").click()
    expect(offline.locator(".pw-caption")).to_contain_text("Water birds: 43 classes.")
    assert offline.pdf().startswith(b"%PDF")
    offline.get_by_role("button", name="Show the slides").click()
    expect(offline.locator("dialog h1")).to_have_text(TITLES[0])
    offline.keyboard.press("PageDown")
    expect(offline.locator("dialog h1")).to_have_text(TITLES[1])
    offline.keyboard.press("PageDown")
    expect(offline.locator("dialog h1")).to_have_text(verdict(page).inner_text())  # with the parts that are off now
    for key in ("End", "PageUp", "PageUp"):
        offline.keyboard.press(key)
    offline.locator("dialog .pw-on-lit:not([aria-expanded]) .pw-name", has_text=verdict(page).inner_text()).click()
    offline.keyboard.press("Escape")
    expect(offline.locator("dialog")).to_be_hidden()
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()] and not faults
