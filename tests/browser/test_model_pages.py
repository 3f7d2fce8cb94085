import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import partwise
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.images import encode
from support import tiny
from support.explanations import SAMPLES
from support.pages import (
    as_file,
    chart,
    choose,
    click_row,
    downloaded,
    expand,
    go_to,
    node_panel,
    settle,
    share_bars,
    tree_rows,
    upload,
    verdict,
)

SECTIONS = {
    "Weights": "How does γ",
    "Adding and removing": "as concepts are removed",
    "Tree rules": "How accurate is each tree rule",
    "Calibration": "Is it right as often",
    "Confusion": "Which classes does it mix up",
    "Training": "did it learn",
}


def test_the_whole_tree_opens_closes_is_searched_and_exported(site, page):
    page.goto(f"{site.url}/hierarchy?model=birds")
    settle(page)
    rows, runs = tree_rows(page), site.backbone_runs()
    page.get_by_role("button", name="Open all").click()
    expect(rows).to_have_count(399)
    page.get_by_role("button", name="Close all").click()
    expect(rows).to_have_count(3)
    for count in (5, 3):
        click_row(page, rows.nth(1))
        expect(rows).to_have_count(count)
    for key, count in (("ArrowRight", 5), ("ArrowDown", 5), ("Enter", 7), ("ArrowLeft", 5)):
        settle(page)
        page.keyboard.press(key)
        expect(rows).to_have_count(count)
    expect(node_panel(page).get_by_role("heading")).to_have_text("Gulls and terns")
    expect(node_panel(page)).to_contain_text("takes the right turn")
    expect(chart(page, "Which concepts usually decide")).to_be_visible()

    page.get_by_role("button", name="Open all").click()
    expect(rows).to_have_count(399)
    choose(page, "Search for a class", "Cardinal")
    expect(node_panel(page).get_by_role("heading")).to_have_text("Cardinal")
    expect(rows.filter(has_text=re.compile(r"^Cardinal \d+% right"))).to_be_in_viewport()
    nodes = json.loads(downloaded(page, "Export as JSON").read_bytes())["nodes"]
    assert sum("class" in node for node in nodes) == 200 and len(nodes) == 399
    assert site.backbone_runs() == runs


def test_each_tap_selects_the_node_that_was_tapped(site, new_page):
    page = new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.goto(f"{site.url}/hierarchy?model=birds&open=398")
    for name in ("Water birds", "Swimmers and ocean birds", "Ducks, grebes and pelicans"):
        settle(page)
        tree_rows(page).filter(has_text=name).tap()
        expect(node_panel(page).get_by_role("heading")).to_have_text(name)
    page.get_by_role("button", name="Open all").tap()
    expect(tree_rows(page)).to_have_count(399)
    assert page.locator(".tree-box").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_both_paths_are_drawn_where_soft_and_hard_disagree(site, page):
    explanation = partwise.load("birds").explain(SAMPLES / "birds" / "herring-gull.jpg")
    names, accuracy = explanation.card.concepts, read_report(shipped_models()["birds"]).rules
    cases = [
        explanation.hide(*(n for k, n in enumerate(names) if mask >> k & 1)) for mask in range(2 ** len(names) - 1)
    ]
    split = [case for case in cases if len(case.leaves("nbdt-soft")) == 2]
    case = max(split, key=lambda case: case.route("nbdt-soft").turns[case.route("nbdt-hard").leaf])
    page.goto(
        f"{site.url}/hierarchy?model=birds&sample=herring-gull" + "".join(f"&hide={names[k]}" for k in case.hidden)
    )
    settle(page)
    page.get_by_text(f"NBDT, soft: {accuracy['nbdt-soft']:.1%}").click()
    for style, rule in ((".lit", "nbdt-soft"), (".twin", "nbdt-hard")):
        leaf = page.locator(f"{style} > .row:not([aria-expanded]) .name")
        expect(leaf).to_have_text(case.card.labels[case.route(rule).leaf])
    expect(page.get_by_text("The hard rule ends at")).to_be_visible()
    expect(page).to_have_url(re.compile("rule=nbdt-soft"))


def test_a_species_traits_stand_beside_its_weights(site, page):
    page.goto(f"{site.url}/concepts?model=birds")
    choose(page, "Class", "Cardinal")
    expect(page.get_by_text("colour: red").first).to_be_visible()
    expect(page.get_by_text(re.compile(r"For \d+% of species .* Chance is \d+%"))).to_be_visible()
    expect(page.get_by_text("The --data that was given does not fit this model")).to_be_visible()


@pytest.mark.parametrize(
    ("model", "theme"), [("birds", "dark"), ("faces", "light"), ("toys", "light"), ("paper", "dark")]
)
def test_every_page_opens_for_every_model_on_a_phone(site, new_page, model, theme):
    page = new_page(viewport={"width": 390, "height": 800}, color_scheme=theme)
    pages = {
        "Explain": tree_rows(page),
        "Compare": share_bars(page).nth(1),
        "Hierarchy": page.get_by_role("button", name="Open all"),
        "Concepts": chart(page, "Which classes lean on it"),
        "Evaluation": chart(page, "Does explaining cost accuracy"),
    }
    page.goto(f"{site.url}/?model={model}")
    for name, content in pages.items():
        go_to(page, name)
        expect(content.first).to_be_visible()
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    for section, title in SECTIONS.items():
        page.get_by_role("tab", name=section).click()
        expect(chart(page, title).first).to_be_visible()
    for name, title in {"Gallery": "Gallery", "Present": "What is in this photo?"}.items():
        go_to(page, name)
        expect(verdict(page)).to_have_text(title)
    settle(page)


def test_the_gallery_filters_test_images_and_explains_one(site, page):
    page.goto(f"{site.url}/gallery?model=toys")
    expect(page.locator(".cards figure")).to_have_count(8)
    choose(page, "Class", "Gold doll")
    expect(page.locator(".cards figure b")).to_have_text(["Gold doll"] * 2)
    for outcome, count in (("Wrong", 0), ("Right", 2)):
        page.get_by_role("radio", name=outcome).click()
        expect(page.locator(".cards figure")).to_have_count(count)
    page.get_by_role("button", name="Explain").first.click()
    expect(verdict(page)).to_have_text("Gold doll")
    go_to(page, "Hierarchy")
    expect(node_panel(page).locator(".cards figure")).to_have_count(2)
    go_to(page, "Concepts")
    expect(page.get_by_text("What does it look like in test images?")).to_be_visible()


def test_a_new_model_opens_is_renamed_and_explains_a_photo(toy_folder, serve, page, tmp_path):
    folder = shutil.copytree(toy_folder, tmp_path / "mine")
    page.goto(f"{serve('--model', folder).url}/concepts")
    settle(page)
    page.get_by_role("radio", name="toys").click()
    expect(page.locator(".cards figure")).to_have_count(3)
    expand(page, "Rename the concepts")
    page.get_by_label("Concept 1").fill(tiny.TRICKY)
    page.get_by_role("button", name="Save the names").click()
    expect(page.locator(".cards figure b").first).to_have_text(tiny.TRICKY)

    go_to(page, "Hierarchy")
    expand(page, "Rename this node")
    page.get_by_label("Name", exact=True).fill("Everything")
    page.get_by_role("button", name="Save the name").click()
    expect(tree_rows(page).first).to_contain_text("Everything")

    go_to(page, "Explain")
    expect(page.get_by_text("Upload a photo to see it explained")).to_be_visible()
    upload(page, as_file("new.png", encode(tiny.toy("green toy", 99), "PNG")))
    expect(verdict(page)).to_have_text("Green toy")
    expect(share_bars(page)).to_contain_text(tiny.TRICKY)
    card = partwise.load(folder).card
    assert (card.concepts[0], card.nodes[-1]) == (tiny.TRICKY, "Everything")
