import csv
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

import partwise
from partwise.explain import sentences
from partwise.images import encode
from support import tiny
from support.explanations import SAMPLES
from support.pages import (
    as_file,
    chart,
    choose,
    click_row,
    downloaded,
    go_to,
    node_panel,
    settle,
    tree_rows,
    upload,
    verdict,
)

MALLARD, GULL = SAMPLES / "birds" / "mallard-on-grass.jpg", SAMPLES / "birds" / "herring-gull.jpg"
WEIGHTS, CURVES = "How much did the gate trust", "What happens as concepts"


@pytest.fixture(scope="module")
def mallard():
    return partwise.load("birds").explain(MALLARD)


def query(page):
    return parse_qs(urlsplit(page.url).query)


def test_a_first_visit_shows_a_worked_sample_on_a_laptop_s_first_screen(site, new_page):
    page = new_page(viewport={"width": 1366, "height": 700})
    page.goto(site.url)
    expect(verdict(page)).to_have_text("White Pelican")
    for view in (verdict(page), page.get_by_alt_text("The partition of"), chart(page, WEIGHTS)):
        expect(view).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("CC BY-SA")).to_be_visible()

    page.get_by_role("button", name="See the list").click()
    page.get_by_label("Search the classes").fill("PELI")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stPopoverBody").get_by_test_id("stText")).to_have_text("Brown Pelican White Pelican")


def test_an_upload_gets_five_views_and_no_question_reruns_the_backbone(site, page, mallard):
    page.goto(site.url)
    settle(page)
    before = site.backbone_runs()
    upload(page, MALLARD)
    expect(verdict(page)).to_have_text("Mallard")
    expect(page.get_by_text(f"ahead of {mallard.card.labels[mallard.ranking[1]]}")).to_be_visible()
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    expect(page.locator(".cards figure b")).to_have_text(mallard.card.concepts)
    for title in (WEIGHTS, CURVES, "Which way did the photo go"):
        expect(chart(page, title)).to_be_visible()
    expect(page.get_by_text(" alone, the verdict is still Mallard")).to_be_visible()
    assert query(page)["model"] == ["birds"]

    rows = tree_rows(page)
    expect(rows).to_have_count(2 * len(mallard.path) + 1)
    click_row(page, rows.first)
    expect(node_panel(page).get_by_role("heading")).to_have_text("All 200 classes")
    expect(chart(page, "Which concepts pushed it")).to_be_visible()
    path, tree = mallard.model.tree.path(mallard.index), mallard.model.tree
    sibling = mallard.model.node_names[next(child for child in tree.children(tree.root) if child not in path)]
    for opened in (2, 0):
        click_row(page, rows.filter(has_text=sibling))
        expect(rows).to_have_count(2 * len(mallard.path) + 1 + opened)
        expect(node_panel(page).get_by_role("heading")).to_have_text(sibling)

    choose(page, "Why not", "Cardinal")
    expect(chart(page, "Why not Cardinal?")).to_be_visible()
    fork = mallard.model.node_names[tree.fork_between(mallard.index, mallard.card.labels.index("Cardinal"))]
    expect(page.get_by_text(f"part at the fork “{fork}”")).to_be_visible()

    for count, name in enumerate(mallard.card.concepts[:-1], start=1):
        settle(page)
        page.get_by_role("button", name=name, exact=True).press("Enter")
        expect(chart(page, WEIGHTS).locator(".bartext", has_text="hidden")).to_have_count(count)
    blinkered = mallard.hide(*mallard.card.concepts[:-1])
    expect(verdict(page)).to_have_text(blinkered.label)
    expect(rows.filter(has_text=blinkered.label).first).to_be_visible()
    page.get_by_role("button", name=mallard.card.concepts[-1], exact=True).click()
    expect(verdict(page)).to_have_text("No verdict")

    for title in ("Hierarchy", "Concepts", "Evaluation"):
        go_to(page, title)
        expect(verdict(page)).to_have_text(title)
    go_to(page, "Explain")
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    assert site.backbone_runs() == before + 1


def test_a_link_brings_the_view_back(site, page, new_page, mallard):
    page.goto(site.url)
    settle(page)
    page.get_by_role("radio", name="Herring gull").click()
    expect(page.get_by_alt_text("The partition of Herring gull")).to_be_visible()
    page.get_by_role("button", name=mallard.card.concepts[1], exact=True).click()
    expect(page.locator(".cards .muted")).to_have_count(1)
    choose(page, "Search for a class", "Cardinal")
    expect(page).to_have_url(re.compile("node=16"))
    runs = site.backbone_runs()

    other = new_page()
    other.goto(page.url)
    expect(other.get_by_alt_text("The partition of Herring gull")).to_be_visible()
    expect(other.locator(".cards .muted b")).to_have_text(mallard.card.concepts[1])
    expect(node_panel(other).get_by_role("heading")).to_have_text("Cardinal")
    assert site.backbone_runs() == runs
    other.goto(f"{site.url}/?model=x&sample=../x&hide=x&node=-5&face=9&rule=x")
    expect(verdict(other)).to_have_text("White Pelican")


def test_a_batch_gives_a_table_and_bad_files_a_sentence_each(site, page, new_page):
    page.goto(site.url)
    files = {f"{tiny.TRICKY}.jpg": MALLARD.read_bytes(), "empty.jpg": b"", "gull.PNG": GULL.read_bytes()}
    files |= {"paper.pdf": b"%PDF-1.7", "blank.png": encode(Image.new("RGB", (90, 60), "white"))}
    upload(page, *(as_file(name, contents) for name, contents in files.items()))
    expect(page.get_by_role("alert")).to_have_text([re.compile("empty.jpg: .* empty"), re.compile("paper.pdf: .* PDF")])
    expect(page.get_by_text("=é <b>x *y* $z$")).to_be_visible()
    runs = site.backbone_runs()

    page.get_by_text("Your uploads (3)").click()
    with downloaded(page, "Download CSV").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [row["photo"] for row in rows] == [f"'{tiny.TRICKY}.jpg", "gull.PNG", "blank.png"]
    assert rows[0]["verdict"] == "Mallard" and "unlike any bird" in rows[2]["warning"]
    grid = page.get_by_test_id("stDataFrame")
    grid.click(position={"x": 60, "y": 16})  # sorts by name, so the blank comes before the gull
    page.wait_for_timeout(500)
    grid.click(position={"x": 60, "y": 85})
    expect(page.get_by_text("unlike any bird the model was trained on").last).to_be_visible()
    expect(page.get_by_alt_text("The partition of blank.png")).to_be_visible()
    choose(page, "Click a row", "2. gull")
    expect(page.get_by_alt_text("The partition of gull.PNG")).to_be_visible()

    go_to(page, "Compare")
    expect(page.get_by_alt_text("The partition of blank.png")).to_be_visible()
    choose(page, "Second photo", "3. =")
    expect(verdict(page)).to_have_text([rows[1]["verdict"], "Mallard"])
    expect(page.get_by_text("Their paths part at the fork")).to_be_visible()
    assert site.backbone_runs() == runs

    stranger = new_page()
    stranger.goto(page.url)
    settle(stranger)
    assert "gull.PNG" not in stranger.content()


def test_the_report_opens_offline_and_prints(site, page, new_page, mallard, tmp_path):
    page.goto(f"{site.url}/?sample=mallard-on-grass")
    report = downloaded(page, "Download the report").rename(tmp_path / "report.html")
    offline, requests = new_page(offline=True), []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto(report.as_uri())
    expect(verdict(offline)).to_have_text("Mallard")
    expect(offline.locator(".gtitle")).to_have_count(4)
    assert offline.pdf().startswith(b"%PDF")
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def test_the_presenter_view_steps_from_photo_to_path(site, page, mallard):
    page.goto(f"{site.url}/?sample=mallard-on-grass")
    settle(page)
    runs = site.backbone_runs()
    page.get_by_role("button", name="Present this").click()
    for title in ("Here is a photo", "The model finds its parts", "One expert looks at each part, and votes"):
        expect(verdict(page)).to_have_text(title)
        settle(page)
        page.keyboard.press("ArrowRight")
    expect(verdict(page)).to_have_text("Mallard")
    expect(page.get_by_role("listitem")).to_have_count(len(mallard.path))
    expect(page.get_by_role("link", name="Hierarchy")).to_be_hidden()
    page.get_by_role("button", name="Leave").click()
    expect(chart(page, WEIGHTS)).to_be_visible()
    assert site.backbone_runs() == runs


def test_an_unsure_verdict_names_the_group_that_is_sure(site, page, mallard):
    names = mallard.card.concepts
    cases = (mallard.hide(*(name for k, name in enumerate(names) if mask >> k & 1)) for mask in range(2 ** len(names)))
    unsure = next(case for case in cases if sentences.fallback(case))
    page.goto(f"{site.url}/?sample=mallard-on-grass" + "".join(f"&hide={names[k]}" for k in unsure.hidden))
    expect(page.get_by_text("Unsure which, but")).to_be_visible()


def test_two_faces_are_each_explained_and_a_missed_one_can_be_cropped(site, page):
    photo = SAMPLES / "faces" / "two-portraits.jpg"
    faces = partwise.load("faces").explain_all(photo)
    page.goto(site.url)
    settle(page)
    page.get_by_role("radio", name="Faces").click()
    expect(page.get_by_text("it does not know what anyone feels")).to_be_visible()
    upload(page, photo)
    expect(page.get_by_text("2 faces found")).to_be_visible()
    runs, pictures = site.backbone_runs(), [""]
    partition = page.get_by_alt_text("The partition of two-portraits.jpg")
    for number, face in enumerate(faces, start=1):
        page.get_by_role("radio", name=f"Face {number}").click()
        expect(partition).not_to_have_attribute("src", pictures[-1])
        expect(verdict(page)).to_have_text(face.label)
        pictures.append(partition.get_attribute("src"))
    expect(page.get_by_text("What the model saw")).to_be_visible()
    assert site.backbone_runs() == runs

    upload(page, as_file("wall.png", encode(Image.new("RGB", (300, 200), "teal"))))
    expect(page.get_by_text("No face was found in wall.png")).to_be_visible()
    page.get_by_role("slider", name="Size").press("ArrowRight")
    page.get_by_role("button", name="Explain this crop").click()
    expect(page.get_by_alt_text("The partition of wall.png")).to_be_visible()
