import json
import re
import shutil
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

import partwise
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.explain.route import Route
from partwise.images import encode
from partwise.induction import Hierarchy
from support import tiny
from support.explanations import SAMPLES
from support.pages import (
    as_file,
    chart,
    choose,
    downloaded,
    drag,
    expand,
    go_to,
    margin_bars,
    node_panel,
    settle,
    upload,
    verdict,
)

QUALITY = {
    "Accuracy": "Does explaining cost accuracy",
    "Weights": "How does γ",
    "Adding and removing": "as parts are removed",
    "Tree rules": "How accurate is each tree rule",
    "Training": "did it learn",
}
FAILURES = {
    "Confusion": "does it mix up",
    "Classes": "Which classes are hardest",
    "Calibration": "Is it right as often",
}


def node(page, name):
    return page.get_by_role("treeitem", name=name, exact=True)


def label(page, name):
    return node(page, name).locator(".pw-name")


def test_the_drawn_tree_is_clicked_zoomed_searched_and_exported(site, page):
    page.goto(f"{site.url}/hierarchy?model=birds")
    settle(page)
    heading, runs = node_panel(page).get_by_role("heading"), site.backbone_runs()
    expect(page.get_by_role("treeitem")).to_have_count(399)
    expect(label(page, "Land birds")).to_be_visible()
    expect(label(page, "Mallard")).to_be_hidden()
    for name in ("Water birds", "Ducks, grebes and pelicans", "Mallard"):
        label(page, name).click()
        expect(heading).to_have_text(name)
    expect(label(page, "Land birds")).not_to_be_in_viewport()

    page.go_back()
    expect(node(page, "Ducks, grebes and pelicans")).to_have_attribute("aria-selected", "true")
    expect(node_panel(page).locator(".bars tbody th").first).to_have_text("bill")  # though the head's share is larger
    before = label(page, "Mallard").bounding_box()["y"]
    drag(page.locator(".pw-view"), (0.04, 0.6), (0.04, 0.55), (0.04, 0.5))
    assert label(page, "Mallard").bounding_box()["y"] < before - 30
    expect(heading).to_have_text("Ducks, grebes and pelicans")

    page.get_by_role("button", name="Whole tree").press("Enter")
    label(page, "Land birds").click()
    for key in ("ArrowLeft", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(heading).to_have_text("Gulls and terns")

    search = page.get_by_role("combobox", name="Search for a class")
    search.press_sequentially("cardi")
    search.press("Enter")
    expect(heading).to_have_text("Cardinal")
    page.reload()
    expect(label(page, "Cardinal")).to_be_in_viewport()
    nodes = json.loads(downloaded(page, "Export as JSON").read_bytes())["nodes"]
    assert sum("class" in each for each in nodes) == 200 and len(nodes) == 399
    assert site.backbone_runs() == runs


def test_a_saved_tree_is_tapped_on_a_phone_with_no_network(new_page, tmp_path):
    names = [f"{tiny.TRICKY} </script> {number}" for number in range(300)]
    hierarchy = Hierarchy(np.random.default_rng(0).normal(size=(300, 8)), names)
    logits = np.eye(300)[7] * 1000
    head = '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    (tmp_path / "tree.html").write_text(head + hierarchy.draw(logits).html * 2, encoding="utf-8")  # as in two cells
    page = new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True, offline=True)
    faults = []
    page.on("pageerror", lambda fault: faults.append(fault))
    page.goto((tmp_path / "tree.html").as_uri())
    first, second = page.locator("partwise-tree").all()
    first.locator(".pw-on-lit:not([aria-expanded]) .pw-name").tap()
    expect(first.locator(".pw-caption b")).to_have_text(names[7])
    expect(first.get_by_role("button", name="Zoom in")).to_be_disabled()
    expect(second.get_by_role("button", name="Zoom out")).to_be_disabled()
    for tree in (first, second):
        boxes = tree.locator(".pw-tip > .pw-label").evaluate_all("all => all.map(each => each.getBoundingClientRect())")
        spans = sorted((box["top"], box["bottom"]) for box in boxes)
        assert len(spans) > 8 and all(above[1] <= below[0] + 0.5 for above, below in pairwise(spans))
    assert not faults and page.evaluate("document.documentElement.scrollWidth") <= 390


def test_both_paths_are_drawn_where_soft_and_hard_disagree(site, page):
    explanation = partwise.load("birds").explain(SAMPLES / "birds" / "herring-gull.jpg")
    names, accuracy = explanation.card.concepts, read_report(shipped_models()["birds"]).rules
    cases = (
        explanation.hide(*(n for k, n in enumerate(names) if mask >> k & 1)) for mask in range(2 ** len(names) - 1)
    )
    routes = [route for case in cases if (route := Route(case, "nbdt-hard")).twin]
    hard = max(routes, key=lambda route: route.twin.probability(route.twin.leaf) - route.probability(route.leaf))
    hidden = "".join(f"&hide={names[k]}" for k in hard.explanation.hidden)
    page.goto(f"{site.url}/hierarchy?model=birds&sample=herring-gull{hidden}")
    settle(page)
    expand(page, "Could the tree decide by itself?")
    page.get_by_text(f"(NBDT, hard): {accuracy['nbdt-hard']:.1%}").click()
    expect(page).to_have_url(re.compile("rule=nbdt-hard"))
    for style, route in ((".pw-on-lit", hard), (".pw-on-twin", hard.twin)):
        expect(page.locator(f"{style}:not([aria-expanded]) .pw-name")).to_have_text(route.names[route.leaf])
    expect(page.get_by_text(hard.recovery)).to_be_visible()
    settle(page)
    page.locator(".pw-questions [data-node]").first.click()
    expect(node_panel(page)).to_contain_text("Gallery shows them with the model's verdicts")
    expect(node_panel(page)).not_to_contain_text("no one part")


def test_a_species_traits_stand_beside_its_weights(site, page):
    page.goto(f"{site.url}/concepts?model=birds")
    choose(page, "Class", "Cardinal")
    expect(page.get_by_text("colour: red").first).to_be_visible()
    expect(page.get_by_text(re.compile(r"For \d+% of species .* Chance is \d+%"))).to_be_visible()


def test_the_grid_is_of_the_visitor_s_own_photos_and_can_be_saved(site, page):
    page.goto(f"{site.url}/?model=birds")
    upload(page, SAMPLES / "birds" / "blue-jay.jpg")
    expect(verdict(page)).to_have_text("Blue Jay")
    go_to(page, "Concepts")
    expect(page.get_by_alt_text(re.compile("with its parts: .*tail"))).to_be_visible()
    saved = downloaded(page, "Save as SVG").read_text()
    assert "Blue Jay" in saved and saved.count(">weight ") == 6


@pytest.mark.parametrize(("model", "photo"), [("birds", "birds/blue-jay.jpg"), ("faces", "faces/grace-hopper.jpg")])
def test_an_upload_to_the_paper_s_model_shows_its_partition_weights_curves_and_path(site, page, model, photo):
    page.goto(f"{site.url}/?model={model}-pooled")
    upload(page, as_file("mine.jpg", (SAMPLES / photo).read_bytes()))
    expect(page.get_by_alt_text("The partition of mine.jpg")).to_be_visible()
    expect(chart(page, "How much did it listen to each part?")).to_contain_text("background")
    expect(chart(page, "as parts are added or removed")).to_be_visible()
    expect(page.locator(".pw-questions")).to_be_visible()


@pytest.mark.parametrize(("model", "theme"), [("birds", "dark"), ("faces", "light"), ("paper", "dark")])
def test_every_page_opens_for_every_model_on_a_phone(site, new_page, model, theme):
    page = new_page(viewport={"width": 390, "height": 800}, color_scheme=theme)
    pages = {
        "Explain": page.locator(".pw-questions"),
        "Compare": margin_bars(page).nth(1),
        "Present": page.get_by_role("heading", name="What is in this photo?"),
        "Hierarchy": page.locator(".pw-on-lit"),
        "Concepts": chart(page, "Which classes lean on it"),
        "Gallery": page.get_by_role("heading", name="Gallery"),
        "Evaluation": page.get_by_role("heading", name="Does it cheat?"),
    }
    page.goto(f"{site.url}/?model={model}")
    for name, content in pages.items():
        go_to(page, name)
        expect(content.first).to_be_visible()
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
        if name in ("Explain", "Compare"):
            expect(page.get_by_text("can each see the whole photo")).to_have_count(int(model == "paper"))
        if name == "Present":
            page.keyboard.press("Escape")
            expect(pages["Explain"]).to_be_visible()
        if model != "paper":  # whose parts are called "concept 1" and so on
            expect(page.get_by_test_id("stMain")).not_to_contain_text(re.compile("concept", re.I), use_inner_text=True)
    for number, sections in enumerate((QUALITY, FAILURES)):
        page.get_by_role("button", name="Look closer").nth(number).click()
        for section, title in sections.items():
            page.get_by_role("tab", name=section).click()
            expect(chart(page, title).first).to_be_visible()
        page.get_by_role("button", name="All three answers").click()
        expect(page.get_by_role("button", name="Look closer")).to_have_count(3)
    settle(page)


def test_the_tree_opens_with_the_figures_of_explain(site, page):
    page.goto(f"{site.url}/?model=birds&sample=herring-gull")
    expect(questions := page.locator(".pw-questions")).to_be_visible()
    on_explain = questions.text_content()
    page.get_by_role("button", name="See the whole tree").click()
    expect(verdict(page)).to_have_text("Tree")
    settle(page)
    expect(questions).to_have_text(on_explain)


def test_the_gallery_filters_test_images_and_explains_one(site, page):
    page.goto(f"{site.url}/gallery?model=toys")
    expect(page.locator(".cards figure")).to_have_count(8)
    choose(page, "True class", "Gold doll")
    expect(page.locator(".cards figure b")).to_have_text(["Gold doll"] * 2)
    for outcome, count in (("Wrong", 0), ("Right", 2)):
        page.get_by_role("radio", name=outcome).click()
        expect(page.locator(".cards figure")).to_have_count(count)
    page.get_by_role("button", name="Explain").first.click()
    expect(verdict(page)).to_have_text("Gold doll")
    go_to(page, "Hierarchy")
    expect(node(page, "Gold doll").locator(".pw-photo")).to_be_visible()
    label(page, "Gold doll").click()
    expect(node_panel(page).locator(".cards figure")).to_have_count(2)
    go_to(page, "Concepts")
    expect(page.get_by_alt_text("Each photo with its parts")).to_be_in_viewport()


def test_a_new_model_opens_is_renamed_and_explains_a_photo(toy_folder, serve, page, tmp_path):
    folder = shutil.copytree(toy_folder, tmp_path / "mine")
    page.goto(f"{serve('--model', folder).url}/concepts")
    expect(page.get_by_text("Upload a few photos on Explain")).to_be_visible()
    settle(page)
    expand(page, "Rename the parts")
    page.get_by_label("Part 1").fill(tiny.TRICKY)
    page.get_by_role("button", name="Save the names").click()
    expect(page.get_by_test_id("stTable").locator("tbody tr").first).to_contain_text(tiny.TRICKY.split(":")[0])

    go_to(page, "Hierarchy")
    expand(page, "Rename this group")
    for name, answer in (("Green toy", "is the name of a class"), ("Everything", "A user gave this name")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Save the name").click()
        expect(node_panel(page)).to_contain_text(answer)
    expect(label(page, "Everything")).to_be_visible()

    go_to(page, "Explain")
    expect(page.get_by_text("Upload a photo to see it explained")).to_be_visible()
    upload(page, as_file("new.png", encode(tiny.toy("green toy", 99), "PNG")))
    expect(verdict(page)).to_have_text("Green toy")
    expect(margin_bars(page)).to_contain_text(tiny.TRICKY)
    card = partwise.load(folder).card
    assert (card.concepts[0], card.nodes[-1]) == (tiny.TRICKY, "Everything")
