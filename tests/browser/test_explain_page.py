import csv
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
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
    drag,
    expand,
    go_to,
    node_panel,
    settle,
    share_bars,
    switch,
    tree_rows,
    upload,
    verdict,
)

MALLARD, GULL = SAMPLES / "birds" / "mallard-on-grass.jpg", SAMPLES / "birds" / "herring-gull.jpg"
CURVES, OPENING = "What happens as parts", "Belted Kingfisher"


@pytest.fixture(scope="module")
def mallard():
    return partwise.load("birds").explain(MALLARD)


def query(page):
    return parse_qs(urlsplit(page.url).query)


def table_of(page):
    with downloaded(page, "Download CSV").open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def test_a_first_visit_shows_a_worked_sample_on_a_laptop_s_first_screen(site, new_page):
    page = new_page(viewport={"width": 1366, "height": 700})
    page.goto(f"{site.url}/?model=birds")
    expect(verdict(page)).to_have_text(OPENING)
    for view in (verdict(page), page.get_by_alt_text("The partition of"), share_bars(page)):
        expect(view).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("Kevin Cole, CC BY 2.0")).to_be_visible()
    expect(page.get_by_text("Partwise names what is in a photo")).to_be_in_viewport()
    page.get_by_role("radio", name="Plain photo").click()
    expect(page.get_by_alt_text("The partition of")).to_have_count(0)

    page.get_by_role("button", name="See the list").click()
    page.get_by_label("Search the classes").fill("PELI")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stPopoverBody").get_by_test_id("stText")).to_have_text("Brown Pelican White Pelican")


def test_an_upload_gets_every_view_and_no_question_reruns_the_backbone(site, page, mallard):
    page.goto(f"{site.url}/?model=birds")
    settle(page)
    before, names = site.backbone_runs(), mallard.card.concepts
    upload(page, MALLARD)
    expect(verdict(page)).to_have_text("Mallard")
    expect(page.get_by_text(mallard.story.summary)).to_be_visible()
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    ranked = [concept.name for concept in mallard.story.ranked]
    expect(page.locator(".cards figure b")).to_have_text(ranked)
    expect(share_bars(page).locator("tbody th")).to_have_text(ranked)
    expect(chart(page, CURVES)).to_be_visible()
    expect(page.get_by_text(" alone, the verdict is still Mallard")).to_be_visible()

    rows, tree, node_names = tree_rows(page), mallard.model.tree, mallard.model.node_names
    expect(node_panel(page).get_by_role("heading")).to_have_text(node_names[mallard.closest_fork])
    expect(rows.first).to_contain_text("certain forks")
    click_row(page, rows.first)
    expect(node_panel(page).get_by_role("heading")).to_have_text("All 200 species")
    expect(rows.filter(has_text="Land birds")).to_be_visible()

    choose(page, "Why not", "Cardinal")
    expect(page.get_by_text("Why not Cardinal?")).to_be_visible()
    fork = node_names[tree.fork_between(mallard.index, mallard.card.labels.index("Cardinal"))]
    expect(page.get_by_text(f"part at the fork “{fork}”")).to_be_visible()
    expect(page.locator(".likeness")).to_contain_text("colour: red")

    for count, name in enumerate(names, start=1):
        switch(page, name)
        expect(page.locator('[class*=st-key-concepts] [aria-pressed="false"]')).to_have_count(count)
        expect(verdict(page)).to_have_text(mallard.hide(*names[:count]).story.title)
    expect(page.get_by_text("After: No verdict.")).to_be_visible()

    for title in ("Hierarchy", "Concepts", "Evaluation"):
        go_to(page, title)
        expect(verdict(page)).to_have_text(title)
    go_to(page, "Explain")
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    assert site.backbone_runs() == before + 1

    page.reload()
    expect(page.get_by_text("uploads are not kept after a reload")).to_be_visible()
    expect(verdict(page)).to_have_text(OPENING)
    assert "hide" not in query(page)


def test_a_batch_gives_a_table_and_bad_files_a_sentence_each(site, page, new_page):
    page.goto(f"{site.url}/?model=birds")
    files = {f"{tiny.TRICKY}.jpg": MALLARD.read_bytes(), "empty.jpg": b"", "gull.PNG": GULL.read_bytes()}
    files |= {"paper.pdf": b"%PDF-1.7", "blank.png": encode(Image.new("RGB", (90, 60), "white"))}
    upload(page, *(as_file(name, contents) for name, contents in files.items()))
    expect(page.get_by_role("alert")).to_have_text([re.compile("empty.jpg: .* empty"), re.compile("paper.pdf: .* PDF")])
    expect(page.get_by_text("=é <b>x *y* $z$")).to_be_visible()

    expand(page, "Your uploads (5)")
    rows = table_of(page)
    assert [row["photo"] for row in rows] == [f"'{tiny.TRICKY}.jpg", "empty.jpg", "gull.PNG", "paper.pdf", "blank.png"]
    assert rows[0]["verdict"] == "Mallard" and "empty" in rows[1]["warning"] and "unlike any bird" in rows[4]["warning"]
    runs = site.backbone_runs()
    grid = page.get_by_test_id("stDataFrame")
    grid.click(position={"x": 60, "y": 16})  # sorts by name, so the blank comes second
    page.wait_for_timeout(500)
    grid.click(position={"x": 60, "y": 85})
    expect(page.get_by_alt_text("The partition of blank.png")).to_be_visible()
    expect(verdict(page)).to_have_text(re.compile("Unfamiliar photo|No verdict"))
    expect(page.get_by_text(re.compile("% sure"))).to_have_count(0)
    choose(page, "Click a row", "3. gull")
    expect(page.get_by_alt_text("The partition of gull.PNG")).to_be_visible()

    go_to(page, "Compare")
    expect(page.get_by_alt_text("The partition of blank.png")).to_be_visible()
    choose(page, "Second photo", "3. =")
    expect(verdict(page).last).to_have_text("Mallard")
    expect(page.get_by_text("Their paths part at the fork")).to_be_visible()
    assert site.backbone_runs() == runs

    stranger = new_page()
    stranger.goto(page.url)
    settle(stranger)
    assert "gull.PNG" not in stranger.content()


def test_a_batch_goes_on_behind_another_page_and_a_later_one_removes_nothing(site, page):
    page.goto(f"{site.url}/?model=toys")
    files = [as_file(f"{n}.png", encode(tiny.toy("red toy", n), "PNG")) for n in range(62)]
    upload(page, *files[:60])
    expect(page.get_by_alt_text("The partition of 0.png")).to_be_visible()
    page.get_by_role("link", name="Evaluation").click()
    expect(verdict(page)).to_have_text("Evaluation")
    go_to(page, "Explain")
    expect(page.get_by_text("Your uploads (60)")).to_be_visible()
    upload(page, *files[60:])
    expand(page, "Your uploads (62)")
    assert [(row["photo"], row["verdict"]) for row in table_of(page)] == [(file["name"], "Red toy") for file in files]


def test_the_report_opens_offline_and_prints(site, page, new_page, mallard, tmp_path):
    page.goto(f"{site.url}/?model=birds&sample=mallard-on-grass&rival=017.Cardinal&hide=tail")
    report = downloaded(page, "Download the report").rename(tmp_path / "report.html")
    offline, requests = new_page(offline=True), []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto(report.as_uri())
    expect(verdict(offline)).to_have_text("Mallard")
    expect(offline.locator(".gtitle")).to_be_visible()
    for text in ("Why not Cardinal?", "Switched off: the tail."):
        expect(offline.get_by_text(text)).to_be_visible()
    assert offline.pdf().startswith(b"%PDF")
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def test_the_slides_follow_what_was_picked_and_each_has_a_picture(site, page, mallard):
    page.goto(f"{site.url}/compare?model=birds&sample=mallard-on-grass&rival=017.Cardinal&hide=tail")
    choose(page, "Second photo", "15. Herring")
    expect(page.get_by_alt_text("The partition of Herring gull")).to_be_visible()
    go_to(page, "Present")
    titles = ["What is in this", "finds its parts", "and votes", "Now hide the", "Why not Cardinal?", "side by side"]
    for number, title in enumerate([*titles, "Mallard"]):
        expect(verdict(page)).to_contain_text(title)
        settle(page)
        expect(page.locator(".st-key-slide img").first).to_be_visible()
        expect(page.get_by_alt_text("The partition of Herring gull")).to_have_count(int(title == "side by side"))
        if number:
            expect(page.get_by_text("Switched off: the tail.").first).to_be_visible()
        page.keyboard.press("ArrowRight")
    expect(page.get_by_role("link", name="Hierarchy")).to_be_hidden()
    page.get_by_role("button", name="Leave").click()
    expect(share_bars(page)).to_be_visible()
    page.goto(f"{site.url}/present?model=birds&sample=blue-jay&step=5")
    expect(verdict(page)).to_have_text("A close call: two look-alikes")


def test_repainting_a_part_changes_the_verdict_and_the_address_brings_it_back(site, page, new_page):
    photo = SAMPLES / "birds" / "red-winged-blackbird.jpg"
    before = partwise.load("birds").explain(photo)
    page.goto(f"{site.url}/?model=birds&sample={photo.stem}&tool=repaint")
    expect(verdict(page)).to_have_text("Red-winged Blackbird")
    page.get_by_role("radio", name="Erase").check()
    rows, columns = before.evidence.owner.shape
    wing = np.argwhere(before.evidence.owner == before.card.concepts.index("back and wing"))[:, ::-1]
    canvas = page.locator(".brush canvas")
    page.get_by_role("slider", name="Brush size").press("End")
    top, bottom = wing[:, 1].min(), wing[:, 1].max()
    ends = (wing[:, 0].min(), wing[:, 0].max())
    drag(canvas, *(((x + 0.5) / columns, (y + 0.5) / rows) for y in range(top, bottom + 3, 3) for x in ends))
    expect(page.get_by_text("repainted by hand. Before: Red-winged Blackbird")).to_be_visible()
    expect(share_bars(page).get_by_role("row", name="back and wing")).to_contain_text("not visible")
    expect(verdict(page)).not_to_have_text("Red-winged Blackbird")

    expect(page).to_have_url(re.compile("paint=x"))
    other = new_page()
    other.goto(page.url)
    expect(verdict(other)).to_have_text(verdict(page).inner_text())
    page.get_by_role("button", name="Undo the repainting").click()
    expect(verdict(page)).to_have_text("Red-winged Blackbird")


def test_a_box_is_drawn_around_one_subject_and_moved_to_another(site, page):
    both = Image.new("RGB", (1000, 500), "white")
    for left, name in ((0, "northern-cardinal"), (500, "american-crow")):
        both.paste(Image.open(SAMPLES / "birds" / f"{name}.jpg").resize((500, 500)), (left, 0))
    page.goto(f"{site.url}/?model=birds")
    upload(page, as_file("both.jpg", encode(both)))
    expect(page.get_by_alt_text("The partition of both.jpg")).to_be_visible()
    page.get_by_role("radio", name="Draw a box").click()
    drag(page.locator(".framer"), (0.01, 0.02), (0.49, 0.98))
    expect(page.get_by_text(re.compile("A box was drawn by hand.* After: Cardinal"))).to_be_visible()
    drag(page.locator(".framer"), (0.25, 0.5), (0.76, 0.5))
    expect(verdict(page)).to_contain_text("Crow")


def test_each_part_stands_beside_its_nearest_training_crops(site, page, toy_model):
    visible = sum(concept.present for concept in toy_model.explain(tiny.toy("red toy", 99)).concepts)
    page.goto(f"{site.url}/?model=toys")
    upload(page, as_file("new.png", encode(tiny.toy("red toy", 99), "PNG")))
    expect(page.get_by_alt_text("The partition of new.png")).to_be_visible()
    choose(page, "Why not", "Gold doll")
    for label in ("Red toy", "Gold doll"):
        expect(page.get_by_alt_text(f"in a training photo of {label}")).to_have_count(3 * visible)


def test_an_unsure_verdict_names_the_group_that_is_sure(site, page, mallard):
    names = mallard.card.concepts
    cases = (mallard.hide(*(name for k, name in enumerate(names) if mask >> k & 1)) for mask in range(2 ** len(names)))
    unsure = next(case for case in cases if sentences.fallback(case))
    page.goto(f"{site.url}/?model=birds&sample=mallard-on-grass" + "".join(f"&hide={names[k]}" for k in unsure.hidden))
    expect(page.get_by_text("Unsure which, but")).to_be_visible()


def test_a_face_is_explained_only_when_asked_for_and_each_has_a_row(site, page):
    photo = SAMPLES / "faces" / "two-portraits.jpg"
    faces = partwise.load("faces").explain_all(photo)
    page.goto(f"{site.url}/?model=birds")
    settle(page)
    page.get_by_role("radio", name="Faces").click()
    expect(page.get_by_text("it does not know what anyone feels")).to_be_visible()
    settle(page)
    runs, pictures = site.backbone_runs(), [""]
    upload(page, photo)
    expect(page.get_by_text("2 faces found")).to_be_visible()
    partition = page.get_by_alt_text("The partition of two-portraits.jpg")
    for number, face in enumerate(faces, start=1):
        page.get_by_role("radio", name=f"Face {number}").click()
        expect(partition).not_to_have_attribute("src", pictures[-1])
        expect(verdict(page)).to_have_text(face.story.title)
        pictures.append(partition.get_attribute("src"))
        assert site.backbone_runs() == runs + number
    expect(page.get_by_text("What the model saw")).to_be_visible()

    upload(
        page,
        as_file("wall.png", encode(Image.new("RGB", (300, 200), "teal"))),
        as_file("again.jpg", photo.read_bytes()),
    )
    expect(page.get_by_text("No face was found in wall.png")).to_be_visible()
    expand(page, "Your uploads (3)")
    labels = [face.label for face in faces]
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    assert [row["verdict"] for row in table_of(page)] == [*labels, "", *labels]
    go_to(page, "Compare")
    for text in ("No face was found in wall.png", "it does not know what anyone feels"):
        expect(page.get_by_text(text)).to_be_visible()

    go_to(page, "Explain")
    drag(page.locator(".framer"), (0.2, 0.1), (0.7, 0.9))
    expect(page.get_by_text("The face was framed by hand.")).to_be_visible()
    page.get_by_role("radio", name="Parts").click()
    expect(page.get_by_alt_text("The partition of wall.png")).to_be_visible()
