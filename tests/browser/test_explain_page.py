import csv
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

import partwise
from partwise.checkpoint.splits import open_as_trained
from partwise.evaluation.report import image_key
from partwise.explain.route import surest_group
from partwise.explain.story import percent
from partwise.images import encode
from support import tiny
from support.explanations import SAMPLES
from support.pages import (
    as_file,
    chart,
    choose,
    choose_model,
    downloaded,
    drag,
    expand,
    go_to,
    margin_bars,
    settle,
    switch,
    upload,
    verdict,
)

MALLARD, GULL = SAMPLES / "birds" / "mallard-on-grass.jpg", SAMPLES / "birds" / "herring-gull.jpg"
BLACKBIRD = "/?model=birds&sample=red-winged-blackbird"

# As a browser's translation does: each text node is swapped for an element, now and whenever one appears.
TRANSLATE = """() => {
  const translate = () => document.querySelectorAll("h1, h1 *, p, strong").forEach((parent) => {
    for (const text of [...parent.childNodes].filter((node) => node.nodeType === 3 && parent.tagName !== "FONT")) {
      parent.replaceChild(Object.assign(document.createElement("font"), { textContent: text.data }), text);
    }
  });
  translate();
  setInterval(translate, 100);
}"""
# A table's cells are drawn on a canvas.
NOTE_CANVAS_TEXT = """
  window.drawn = new Set();
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    window.drawn.add(text);
    fillText.call(this, text, ...place);
  };
"""


@pytest.fixture(scope="module")
def mallard():
    return partwise.load("birds").explain(MALLARD)


def query(page):
    return parse_qs(urlsplit(page.url).query)


def table_of(page, button="Download CSV"):
    with downloaded(page, button).open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def toy_file(name, seed=99):
    return as_file(f"{name}.png", encode(tiny.toy(name, seed), "PNG"))


def open_row(page, number):
    expect(page.get_by_role("button", name="Download CSV")).to_be_enabled()  # the table is drawn, and whole
    expect(page.get_by_test_id("stDataFrame").locator("canvas").first).to_be_visible()
    settle(page)
    page.get_by_test_id("stDataFrame").click(position={"x": 25, "y": 16 + 33 * number})


def test_the_first_screen_tells_the_contrast_and_the_spot_can_be_erased(site, new_page):
    page = new_page(viewport={"width": 1366, "height": 700})
    page.goto(f"{site.url}/?model=birds")
    summary = page.locator(".summary")
    expect(summary).to_have_text(
        "Red-winged Blackbird rather than Shiny Cowbird, because of the back and wing. The head disagreed."
    )
    for view in (verdict(page), summary, page.get_by_alt_text("The partition of"), margin_bars(page)):
        expect(view).to_be_in_viewport(ratio=1)
    for text in ("Striped: the head", "sure, among the 200 mostly North American species", "André Chivinski"):
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.locator(".st-key-answer")).not_to_contain_text("log-odds")
    expect(page.locator(".cards figure").last).to_contain_text("headFor Shiny Cowbird instead")
    expect(page.locator(".traits")).to_contain_text("wing colour: red")
    expect(page.get_by_role("button", name="Fetch CUB")).to_be_visible()

    expect(page.get_by_alt_text("The deciding spot in the back and wing")).to_be_visible()
    page.get_by_role("button", name="Erase the spot").click()
    expect(page.get_by_text(re.compile("With the spot: Red-winged Blackbird.*Without it: (?!Red)"))).to_be_visible()
    expect(verdict(page)).to_have_text("Shiny Cowbird")
    expect(page.get_by_text("The spot was erased. Before: Red-winged Blackbird")).to_be_visible()
    expect(page.get_by_test_id("stMain")).not_to_contain_text("by hand")
    page.go_back()
    expect(verdict(page)).to_have_text("Red-winged Blackbird")

    settle(page)
    page.get_by_role("radio", name="Plain photo").click()
    expect(page.get_by_alt_text("The partition of")).to_have_count(0)
    page.get_by_role("button", name="What does it know?").click()
    page.get_by_label("Search the classes").fill("PELI")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stPopoverBody").get_by_test_id("stText")).to_have_text("Brown Pelican White Pelican")

    page.set_viewport_size({"width": 390, "height": 660})
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    for view in (verdict(page), summary):
        expect(view).to_be_in_viewport(ratio=1)


def test_an_upload_gets_every_view_and_no_question_reruns_the_backbone(site, page, mallard):
    page.goto(site.url + BLACKBIRD)
    settle(page)
    is_ready = "String(Node.prototype.removeChild).includes('putBack')"
    page.wait_for_function(is_ready)  # a real translation has to wait for its server
    page.evaluate(TRANSLATE)
    before, names = site.backbone_runs(), mallard.card.concepts
    upload(page, MALLARD)
    expect(verdict(page)).to_have_text("Mallard")
    expect(verdict(page).locator("font")).to_have_text("Mallard")
    expect(page.get_by_text(mallard.story.claim)).to_be_visible()
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    for title in ("How much did it listen", "What happens as parts"):
        expect(chart(page, title)).to_be_visible()
    expect(page.get_by_role("radio", name="By weight")).to_be_checked()
    expect(page.get_by_text(" alone, the verdict is still Mallard")).to_be_visible()

    for rival in (mallard.story.rival, "Cardinal"):
        if rival == "Cardinal":
            choose(page, "Why not", rival)
        story, margins = mallard.story_against(mallard.card.labels.index(rival)), mallard.why_not(rival)
        ranked = [concept.name for concept in story.ranked]
        expect(page.locator(".summary")).to_have_text(story.summary)
        expect(margin_bars(page).locator("tbody th")).to_have_text(ranked)
        expect(page.locator(".cards figure b")).to_have_text(ranked)
        saved = table_of(page, f"CSV of: Mallard rather than {rival}")
        assert {row["concept"]: float(row["margin"]) for row in saved} == pytest.approx(margins, abs=0.1)
    expect(page.locator(".traits")).to_contain_text("colour: red")

    for count, name in enumerate(names, start=1):
        switch(page, name)
        expect(page.locator('[class*=st-key-concepts] [aria-pressed="false"]')).to_have_count(count)
        expect(verdict(page)).to_have_text(mallard.hide(*names[:count]).story.title)
    expect(page.get_by_text("After: No verdict.")).to_be_visible()

    for name, title in (("Hierarchy", "Tree"), ("Evaluation", "Evaluation")):
        go_to(page, name)
        expect(verdict(page)).to_have_text(title)
    go_to(page, "Explain")
    expect(page.get_by_alt_text("The partition of mallard-on-grass.jpg")).to_be_visible()
    assert site.backbone_runs() == before + 1

    page.reload()
    expect(page.get_by_text("uploads are not kept after a reload")).to_be_visible()
    expect(verdict(page)).not_to_have_text("No verdict")
    assert "hide" not in query(page)


def test_a_batch_gives_a_table_and_bad_files_a_sentence_each(site, page, new_page, mallard):
    page.add_init_script(NOTE_CANVAS_TEXT)
    page.goto(site.url + BLACKBIRD)
    landscape = ImageOps.colorize(Image.linear_gradient("L"), "skyblue", "darkgreen")
    files = {f"{tiny.TRICKY}.jpg": MALLARD.read_bytes(), "empty.jpg": b"", "gull.PNG": GULL.read_bytes()}
    files |= {"paper.pdf": b"%PDF-1.7", "field.png": encode(landscape, "PNG")}
    files |= {"grey.jpg": encode(mallard.photo.convert("L").convert("RGB"))}
    upload(page, *(as_file(name, contents) for name, contents in files.items()))
    expect(page.get_by_role("alert")).to_have_text([re.compile("empty.jpg: .* empty"), re.compile("paper.pdf: .* PDF")])
    expect(page.get_by_text("=é <b>x *y* $z$")).to_be_visible()

    expand(page, "Your uploads (6)")
    duck, empty, _, _, field, grey = rows = table_of(page)
    assert [row["photo"] for row in rows] == [f"'{tiny.TRICKY}.jpg", *list(files)[1:]]
    assert duck["verdict"] == "Mallard" and "empty" in empty["warning"]
    assert (field["verdict"], field["probability"]) == ("", "") and "no verdict" in field["warning"]
    assert grey["verdict"].startswith("Unfamiliar photo") and not grey["probability"] and "grey" in grey["warning"]
    page.wait_for_function("text => drawn.has(text) && drawn.has('No verdict')", arg=percent(mallard.probability))
    assert not {"None", "nan", "100%"} & set(page.evaluate("[...drawn]"))

    report = downloaded(page, "Download one report").read_text("utf-8")
    assert re.findall(r">([\w.]+) could not be explained\. \w", report) == ["empty.jpg", "paper.pdf"]

    runs = site.backbone_runs()
    for _ in range(2):  # the same cell, again
        open_row(page, 5)
        expect(verdict(page)).to_have_text("No verdict")
        choose(page, "Choose a photo", "3. gull")
        expect(page.get_by_alt_text("The partition of gull.PNG")).to_be_visible()

    go_to(page, "Compare")
    expect(page.get_by_alt_text("The partition of grey.jpg")).to_be_visible()
    choose(page, "Second photo", "4. =")
    expect(verdict(page).last).to_have_text("Mallard")
    expect(page.get_by_text("the two branch apart at")).to_be_visible()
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
    page.get_by_role("link", name="Understand the model").click()
    expect(verdict(page)).to_have_text("Evaluation")
    go_to(page, "Explain")
    expect(page.get_by_text("Your uploads (60)")).to_be_visible()
    upload(page, *files[60:])
    expand(page, "Your uploads (62)")
    assert [(row["photo"], row["verdict"]) for row in table_of(page)] == [(file["name"], "Red toy") for file in files]


def test_a_box_and_a_repainting_reach_the_table_and_survive_a_click_on_the_row(site, page):
    both = Image.new("RGB", (320, 128))
    for left, name in ((0, "red toy"), (160, "gold doll")):
        both.paste(tiny.toy(name, 99), (left, 0))
    page.goto(f"{site.url}/?model=toys")
    upload(page, as_file("both.png", encode(both, "PNG")), toy_file("green toy"))
    expect(page.get_by_alt_text("The partition of both.png")).to_be_visible()
    expand(page, "Your uploads (2)")
    settle(page)
    page.get_by_role("radio", name="Draw a box").click()
    drag(page.locator(".framer"), (0.005, 0.01), (0.495, 0.99))
    expect(page.get_by_text(re.compile("A box was drawn by hand.* After: Red toy"))).to_be_visible()
    drag(page.locator(".framer"), (0.25, 0.5), (0.76, 0.5))
    expect(page.get_by_text(re.compile("A box was drawn by hand.* After: Gold doll"))).to_be_visible()

    open_row(page, 2)
    expect(verdict(page)).to_have_text("Green toy")
    settle(page)
    page.get_by_role("radio", name="Repaint").click()
    page.get_by_role("radio", name="Erase").check()
    drag(page.locator(".brush canvas"), (0.3, 0.5), (0.7, 0.5))
    expect(page.get_by_text("repainted by hand. Before: Green toy")).to_be_visible()
    for _ in range(2):
        open_row(page, 1)
        expect(page.get_by_text(re.compile("A box was drawn by hand.* After: Gold doll"))).to_be_visible()
    boxed, repainted = table_of(page)
    assert "Gold doll" in boxed["verdict"] and boxed["changed by hand"] == "A box was drawn by hand."
    assert repainted["changed by hand"].endswith("repainted by hand.")


def test_repainting_a_part_changes_the_verdict_and_the_address_brings_it_back(site, page, new_page, mallard):
    photo = SAMPLES / "birds" / "red-winged-blackbird.jpg"
    before = mallard.model.explain(photo)
    page.goto(f"{site.url}/?model=birds&sample={photo.stem}&tool=repaint")
    expect(verdict(page)).to_have_text("Red-winged Blackbird")
    page.get_by_role("radio", name="Erase").check()
    rows, columns = before.evidence.assignment.shape
    wing = np.argwhere(before.evidence.assignment == before.card.concepts.index("back and wing"))[:, ::-1]
    canvas = page.locator(".brush canvas")
    page.get_by_role("slider", name="Brush size").press("End")
    top, bottom = wing[:, 1].min(), wing[:, 1].max()
    ends = (wing[:, 0].min(), wing[:, 0].max())
    drag(canvas, *(((x + 0.5) / columns, (y + 0.5) / rows) for y in range(top, bottom + 3, 3) for x in ends))
    expect(page.get_by_text("repainted by hand. Before: Red-winged Blackbird")).to_be_visible()
    expect(margin_bars(page).get_by_role("row", name="back and wing")).to_contain_text("not visible")
    expect(verdict(page)).not_to_have_text("Red-winged Blackbird")

    expect(page).to_have_url(re.compile("paint=x"))
    other = new_page()
    other.goto(page.url)
    expect(verdict(other)).to_have_text(verdict(page).inner_text())
    page.get_by_role("button", name="Undo the repainting").click()
    expect(verdict(page)).to_have_text("Red-winged Blackbird")


def test_the_verdict_stands_beside_training_photos_and_each_crop_is_large(site, page):
    page.goto(f"{site.url}/?model=toys")
    upload(page, toy_file("red toy"))
    expect(page.get_by_alt_text("Training photos of Red toy")).to_have_count(4)
    choose(page, "Why not", "Gold doll")
    for label in ("Gold doll", "Red toy"):  # the table for the earlier rival, which is about to go, has Red toy too
        expect(crops := page.get_by_alt_text(f"in a training photo of {label}")).to_have_count(4)
        assert crops.first.evaluate("crop => crop.width") > 120


def test_an_unsure_verdict_names_the_group_that_is_sure(site, page, mallard):
    names = mallard.card.concepts
    cases = (mallard.hide(*(name for k, name in enumerate(names) if mask >> k & 1)) for mask in range(2 ** len(names)))
    unsure = next(case for case in cases if surest_group(case))
    page.goto(f"{site.url}/?model=birds&sample=mallard-on-grass" + "".join(f"&hide={names[k]}" for k in unsure.hidden))
    expect(page.get_by_text("Unsure which, but")).to_be_visible()


def test_a_mistake_is_told_against_the_runner_up_until_the_true_class_is_asked_for(site, page, toy_model, toys):
    def on_the_backdrop(sample):
        """One expert is given the crop's top row, and nothing else is read."""
        evidence = toy_model.explain(sample.image()).evidence
        assignment = np.full_like(evidence.assignment, -1)
        assignment[0] = 0
        return sample, partwise.Explanation(toy_model, toy_model.repaint(evidence, assignment))

    cases = map(on_the_backdrop, open_as_trained(toys, toy_model.folder, toy_model.card).test)
    sample, wrong = next((sample, told) for sample, told in cases if sample.label not in told.ranking[:2])
    rows, columns = wrong.evidence.assignment.shape
    paint = f"x{columns}-{rows * columns - 1}_a0-{columns - 1}"
    page.goto(f"{site.url}/?model=toys&sample={image_key(sample.name)}&paint={paint}")
    expect(page.locator(".summary")).to_contain_text(wrong.story.rival)
    settle(page)
    wrong_label = page.get_by_role("alert").filter(has_text="Wrong: this test photo")
    assert wrong_label.bounding_box()["width"] == page.locator(".summary").bounding_box()["width"]
    page.get_by_role("button", name=re.compile("^Why not .*[?]$")).click()
    expect(page.locator(".summary")).to_contain_text(toy_model.card.labels[sample.label])


def test_compare_s_second_photo_can_be_unset_and_gives_way_to_new_uploads(site, page):
    page.goto(f"{site.url}/compare?model=toys")
    picked = re.compile("second=")
    choose(page, "Second photo", "3. ")
    expect(page).to_have_url(picked)
    settle(page)
    page.get_by_role("button", name="Clear value").click()
    expect(page).not_to_have_url(picked)
    choose(page, "Second photo", "3. ")
    expect(page).to_have_url(picked)
    upload(page, toy_file("red toy"), toy_file("gold doll"))
    for name in ("red toy", "gold doll"):
        expect(page.get_by_alt_text(f"The partition of {name}.png")).to_be_visible()


def test_a_face_is_explained_only_when_asked_for_and_each_has_a_row(site, page):
    photo = SAMPLES / "faces" / "two-portraits.jpg"
    faces = partwise.load("faces").explain_all(photo)
    page.goto(f"{site.url}/?model=birds")
    choose_model(page, "Faces")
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


def test_a_face_that_is_framed_in_a_group_is_listed_once_and_back_or_a_button_removes_it(site, page):
    page.goto(f"{site.url}/?model=faces&sample=two-portraits&tool=box")
    numbers, framer = page.locator(".faces b"), page.locator(".framer")
    expect(numbers).to_have_text(["1", "2"])
    assert numbers.first.bounding_box()["height"] >= 14
    drag(framer, (0.1, 0.6), (0.3, 0.95))
    expect(numbers).to_have_text(["1", "2", "3"])
    expect(page.get_by_role("radio", name="Face 3")).to_be_checked()
    expect(page.get_by_text("The face was framed by hand.")).not_to_contain_text("Before")
    for move, count in ((page.go_back, 2), (page.go_forward, 3)):
        settle(page)
        move()
        expect(numbers).to_have_count(count)
        expect(framer.locator(".frame")).to_be_visible(visible=count == 3)

    address = page.url
    drag(framer, (0.02, 0.55), (0.36, 0.99))  # around the same face again
    expect(page).not_to_have_url(address)
    settle(page)
    expect(numbers).to_have_text(["1", "2", "3"])
    for number, framed in ((1, 0), (3, 1)):
        settle(page)
        page.get_by_role("radio", name=f"Face {number}").click()
        expect(page.get_by_text("The face was framed by hand.")).to_have_count(framed)
    page.get_by_role("button", name="Remove face 3").click()
    expect(numbers).to_have_text(["1", "2"])

    page.get_by_role("radio", name="Draw a box").click()
    drag(framer, (0.7, 0.25), (0.95, 0.7))  # from inside the open face, which the model found
    expect(page.get_by_text("That face had been found already. It is face 1.")).to_be_visible()
    expect(numbers).to_have_text(["1", "2"])


def test_a_switch_reaches_the_table_and_the_report_and_clearing_the_uploads_asks(site, page, toy_model):
    names, part = ("red toy", "gold doll"), toy_model.card.concepts[1]
    page.goto(f"{site.url}/?model=toys")
    upload(page, *map(toy_file, names))
    expect(page.get_by_alt_text("The partition of red toy.png")).to_be_visible()
    switch(page, part)
    expand(page, "Your uploads (2)")
    open_row(page, 2)
    expect(page.get_by_alt_text("The partition of gold doll.png")).to_be_visible()
    expect(page.get_by_text(f"Switched off: the {part}. Before")).to_be_visible()
    for name, row in zip(names, table_of(page), strict=True):
        without = toy_model.explain(tiny.toy(name, 99), hide=[part])
        assert (row["why"].lstrip("'"), row["changed by hand"]) == (without.story.summary, f"Switched off: the {part}.")
        assert float(row[f"{part} weight"]) == 0
    report = downloaded(page, "Download one report").read_text("utf-8")
    assert report.count(f"Switched off: the {part}.") == 2

    page.get_by_role("button", name="Clear uploads").click()
    expect(page.get_by_text("It cannot be undone")).to_be_visible()
    expect(page.get_by_text("Your uploads (2)")).to_be_visible()
    page.get_by_role("button", name="Yes, clear them").click()
    expect(page.get_by_text("Your uploads")).to_have_count(0)


def test_on_a_phone_the_canvas_stays_put_at_the_first_stroke_and_a_refused_file_has_room(site, new_page, tmp_path):
    page = new_page(viewport={"width": 390, "height": 1400})
    page.goto(f"{site.url}/?model=toys&tool=repaint")
    canvas = page.locator(".brush canvas")
    page.get_by_role("radio", name="Erase").check()
    settle(page)
    before = canvas.bounding_box()
    drag(canvas, (0.3, 0.5), (0.7, 0.5))
    expect(page.get_by_text("repainted by hand. Before")).to_be_visible()
    assert canvas.bounding_box() == before

    with (tmp_path / "huge.tif").open("wb") as file:
        file.truncate(2_000_000_000)  # so the browser never sends it
    upload(page, tmp_path / "huge.tif")
    assert page.get_by_role("alert").filter(has_text="or smaller").bounding_box()["width"] > 150
