import re

from playwright.sync_api import expect

from support.pages import chart, choose, expand, go_to, node_panel, settle, switch, verdict


def reads(page):
    """What a page says, and what is chosen on it."""
    settle(page)
    return page.get_by_test_id("stMain").evaluate(
        """main => [...main.querySelectorAll(
            "h1, h3, .bars, .cards b, input:not([type=file], .pw-search), [aria-checked=true], [aria-selected=true]"
        )].map(each => each.value || each.textContent)"""
    )


def test_a_copied_address_of_every_page_gives_the_same_view_and_no_request_leaves(site, new_page):
    page, other, requests = new_page(), new_page(), []
    for each in (page, other):
        each.on("request", lambda request: requests.append(request.url))

    def reopens(parameter, ready):
        expect(page).to_have_url(re.compile(parameter))
        expect(ready(page)).to_be_visible()
        other.goto(page.url)
        expect(ready(other)).to_be_visible()
        expect(other.get_by_test_id("stSkeleton")).to_have_count(0)
        assert reads(other) == reads(page)

    page.goto(f"{site.url}/?model=birds")
    page.get_by_role("radio", name="Herring gull").click()
    expect(page.get_by_alt_text("The partition of Herring gull")).to_be_visible()
    switch(page, "tail")
    choose(page, "Why not", "Cardinal")
    expect(page).to_have_url(re.compile("rival="))
    page.get_by_role("radio", name="By share").click()
    expect(page).to_have_url(re.compile("order=share"))
    settle(page)
    page.locator(".pw-questions [data-node]").first.click()
    reopens("hide=tail.*rival=017.*node=398-", lambda tab: node_panel(tab).get_by_role("heading", name="All 200"))

    go_to(page, "Compare")
    choose(page, "Second photo", "4. Blue Jay")
    reopens("second=blue-jay", lambda tab: tab.get_by_alt_text("The partition of Blue Jay"))

    go_to(page, "Hierarchy")
    expand(page, "Could the tree decide by itself?")
    page.get_by_text("NBDT, hard").click()
    expect(page).to_have_url(re.compile("rule=nbdt-hard"))
    page.get_by_role("combobox", name="Search for a class").fill("Cardinal")
    page.keyboard.press("Enter")
    reopens("node=16-.*rule=nbdt-hard", lambda tab: node_panel(tab).get_by_role("heading", name="Cardinal"))

    go_to(page, "Concepts")
    choose(page, "Part", "legs")
    expect(page).to_have_url(re.compile("concept=legs"))
    choose(page, "Class", "Cardinal")
    reopens("concept=legs&about=017", lambda tab: tab.get_by_text("colour: red").first)

    go_to(page, "Evaluation")
    page.get_by_role("button", name="Look closer").nth(1).click()
    page.get_by_role("tab", name="Calibration").click()
    reopens("section=Calibration", lambda tab: chart(tab, "Is it right as often"))

    go_to(page, "Present")
    page.get_by_role("button", name="Next").click()
    reopens("step=2", lambda tab: tab.get_by_role("heading", name="finds the parts"))

    page.goto(f"{site.url}/gallery?model=toys")
    choose(page, "Class", "Gold doll")
    reopens("class=gold", lambda tab: tab.locator(".cards figure b", has_text="Gold doll").nth(1))

    assert [url for url in requests if not url.startswith((f"{site.url}/", "data:", "blob:"))] == []


def test_back_returns_to_the_last_page_and_the_last_photo(site, page):
    page.goto(f"{site.url}/?model=birds&sample=white-pelican")
    expect(verdict(page)).to_have_text("White Pelican")
    page.get_by_role("radio", name="Mallard on grass").click()
    expect(verdict(page)).to_have_text("Mallard")
    go_to(page, "Evaluation")
    expect(verdict(page)).to_have_text("Evaluation")
    for title in ("Mallard", "White Pelican"):
        settle(page)
        page.go_back()
        expect(verdict(page)).to_have_text(title)


def test_a_link_to_what_is_not_there_says_so_and_carries_nothing_over(site, page):
    page.goto(f"{site.url}/?model=birds&sample=../x&hide=head&node=-5")
    expect(page.get_by_role("alert")).to_contain_text(["node=-5", "no sample “../x”"])
    expect(page.locator('[class*=st-key-concepts] [aria-pressed="true"]')).to_have_count(6)
    page.get_by_role("radio", name="Mallard on grass").click()
    expect(page.get_by_role("alert")).to_have_count(0)

    page.goto(f"{site.url}/hierarchy?model=birds&node=312-0000")
    expect(page.get_by_role("alert")).to_contain_text("“node=312-0000” fits nothing")
    expect(page.locator(".pw-caption")).to_have_text("Choose a name to look closer.")
    page.goto(f"{site.url}/hierarchy?model=birds&node=312")
    expect(page.get_by_role("alert")).to_contain_text("does not say which tree")
