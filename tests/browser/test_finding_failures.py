import csv
import dataclasses
import itertools
import os
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

import partwise
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import AUDIT, IMAGE_TABLE, REPORT
from partwise.cli import main
from partwise.evaluation.confidence import Tally
from partwise.evaluation.findings import read_audit
from partwise.evaluation.image_table import ImageTable, table_file
from partwise.evaluation.measurement import evaluate
from partwise.evaluation.report import Distillation, Shortcut, read_report
from partwise.images import encode
from support import classifiers, tiny
from support.pages import as_file, chart, choose, downloaded, go_to, margin_bars, settle, switch, upload, verdict
from support.server import Server
from support.startup import running_first
from support.tables import write_mislabelled_toys


@pytest.fixture(scope="module")
def lab(browser, toy_folder, tmp_path_factory):
    """Copies of the toy model: `toys` was measured on toys that are filed wrongly, and `old` has no table.

    `other` has the same images in reverse. It gets two flipped ones right, and the gold dolls wrong. `taught` is
    `toys`, as if its labels were a teacher's answers, and `poor` has the report of a bad model. One is wrapped.
    """
    root, card = tmp_path_factory.mktemp("lab"), read_card(toy_folder)
    data, model = write_mislabelled_toys(root / "data"), shutil.copytree(toy_folder, root / "toys")
    scores, table = evaluate(model, card, data, "test")
    (model / IMAGE_TABLE).write_bytes(table_file(table, card))
    figures = {name: getattr(scores, name) for name in ("images", "confusion", "calibration", "class_accuracy")}
    (model / REPORT).write_text(read_report(model).model_copy(update=figures).model_dump_json())
    old = shutil.copytree(toy_folder, root / "old", ignore=shutil.ignore_patterns(IMAGE_TABLE))
    other, theirs = shutil.copytree(model, root / "other"), table.verdict.copy()
    theirs[[name.endswith(("flipped 30.png", "flipped 31.png")) for name in table.names]] = card.classes.index(
        "red toy"
    )
    theirs[["gold doll" in name for name in table.names]] = card.classes.index("green toy")
    columns = dataclasses.asdict(dataclasses.replace(table, verdict=theirs))
    (other / IMAGE_TABLE).write_bytes(table_file(ImageTable(**{n: c[::-1] for n, c in columns.items()}), card))
    taught, agreed = shutil.copytree(model, root / "taught"), Tally(int((~table.wrong).sum()), len(table.names))
    counts = {"teacher_classes": 3, "classes": 3, "photos_left_out": 0, "accuracy": None, "teacher_accuracy": None}
    distillation = Distillation(teacher="*big* <i>one</i>", agreement=agreed, same_part=Tally(9, 10), **counts)
    (taught / REPORT).write_text(read_report(model).model_copy(update={"distillation": distillation}).model_dump_json())
    poor, report = shutil.copytree(toy_folder, root / "poor"), read_report(toy_folder)
    behind = report.black_box.model_copy(update={"accuracy": 0.99, "difference": -0.4, "interval": (-0.5, -0.3)})
    found = [("tint", "A tint gives the classes away.", False), ("blur", "It now ignores blur.", True)]
    found += [("mark", "Is the mark part of the subject?", False), ("size", "Sizes differ, to no effect.", False)]
    tint = {"shortcuts": [Shortcut(kind=k, sentence=s, mended=m) for k, s, m in found], "misled_by": ["tint"]}
    (poor / REPORT).write_text(report.model_copy(update={"black_box": behind, **tint}).model_dump_json())
    folders = (model, old, other, taught, poor, "support.classifiers:by_head")
    given = [part for folder in folders for part in ("--model", folder)]
    given += ["--classes", *classifiers.CLASSES, "--parts", toy_folder]
    env = running_first("logged")
    env["PYTHONPATH"] += os.pathsep + str(Path(__file__).parents[1])
    with Server(*given, "--data", data, home=root / "home", env=env) as server:
        server.table, server.root = table, root
        yield server
        assert "Traceback" not in server.output()


def photos(page):
    return page.locator(".gallery button")


def listed(page):
    return photos(page).evaluate_all("buttons => buttons.map(button => button.title)")


def click_point(page, point):
    point.wait_for(state="attached")
    settle(page)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    hovered = "[...document.querySelectorAll('.js-plotly-plot')].some(plot => plot._hoverdata?.length)"
    page.wait_for_function(hovered)  # Plotly clicks what it hovers
    page.mouse.down()
    page.mouse.up()


def test_two_clicks_lead_from_the_commonest_confusion_to_a_photo_and_back_returns(lab, page):
    page.goto(f"{lab.url}/evaluation")
    settle(page)
    runs = lab.output().count("Running the backbone")
    page.get_by_role("button", name="Red toy taken for Green toy").click()
    expect(page.get_by_text(re.compile(r"In \d of these \d mistakes, the .* voted for Green toy"))).to_be_visible()
    expect(photos(page).first).to_have_attribute("title", re.compile("flipped"))
    names, address = listed(page), page.url
    assert "class=red+toy" in address and "verdict=green+toy" in address
    assert lab.output().count("Running the backbone") == runs
    photos(page).first.click()
    expect(verdict(page)).to_have_text("Green toy")
    expect(page.get_by_text("Wrong: this test photo is labelled Red toy")).to_be_visible()

    for move in (page.go_back, page.reload):
        move()
        expect(photos(page)).to_have_count(len(names))
        assert (listed(page), page.url) == (names, address)
    choose(page, "Order", "Least sure first")
    expect(photos(page).last).to_have_attribute("title", names[0])
    with downloaded(page, "Download these rows").open(encoding="utf-8-sig") as table:
        assert [row["image"] for row in csv.DictReader(table)] == listed(page)


def test_a_class_a_cell_a_bin_and_a_node_lead_to_their_photos(lab, page):
    charts = {
        "Classes": ("Which classes are hardest", ".barlayer .point", "class="),
        "Confusion": ("Which classes does it mix up", ".scatterlayer .point", "verdict="),
        "Calibration": ("Is it right as often", ".scatterlayer .point", "bin="),
    }
    page.goto(f"{lab.url}/evaluation?section=Classes")
    for section, (title, points, parameter) in charts.items():
        settle(page)
        page.get_by_role("tab", name=section).click()
        click_point(page, chart(page, title).locator(points).last)
        expect(page).to_have_url(re.compile(f"/gallery.*{parameter}"))
        expect(photos(page).first).to_be_visible()
        page.go_back()
        expect(chart(page, title)).to_be_visible()
    page.goto(f"{lab.url}/hierarchy?node=4")
    page.get_by_role("button", name="See its test photos").click()
    under = sum(label in read_card(lab.root / "toys").merges[0] for label in lab.table.true)
    expect(photos(page)).to_have_count(under)


def test_a_table_s_row_leads_to_its_photos_every_time_and_tab_does_not(lab, page):
    page.goto(f"{lab.url}/evaluation?section=Confusion")
    settle(page)
    page.get_by_role("tab", name="Confusion").focus()
    table = page.get_by_test_id("stDataFrame")
    expect(table.locator("canvas").first).to_be_visible()
    while not table.evaluate("table => table.querySelector('canvas').contains(document.activeElement)"):
        page.keyboard.press("Tab")
    page.wait_for_timeout(1000)
    settle(page)
    assert "/evaluation" in page.url
    for _ in range(2):
        settle(page)
        expect(table.locator("canvas").first).to_be_visible()
        table.hover(position={"x": 28, "y": 50})
        table.click(position={"x": 30, "y": 50}, delay=50)
        expect(photos(page).first).to_have_attribute("title", re.compile("flipped"))
        page.go_back()
        expect(table).to_be_visible()


def test_two_models_are_paired_and_lead_to_the_photos_on_which_they_part(lab, page):
    page.goto(f"{lab.url}/evaluation?section=Two+models")
    choose(page, "Compare with", "taught")  # the same files, but its "true" classes are no labels
    expect(page.get_by_text("no labelled test photos in common")).to_be_visible()
    choose(page, "Compare with", "other")
    dolls = sum("gold doll" in name for name in itertools.compress(lab.table.names, ~lab.table.wrong))
    expect(
        page.get_by_text(f"the difference is +{100 * (dolls - 2) / len(lab.table.names):.1f} points")
    ).to_be_visible()
    expect(page.get_by_role("button", name=f"Only toys is right: {dolls}")).to_be_visible()
    page.get_by_role("button", name="Only other is right: 2").click()
    expect(page.get_by_text("other is right on these, and toys wrong.")).to_be_visible()
    page.reload()
    expect(photos(page)).to_have_count(2)
    assert sorted(listed(page)) == [f"red toy/flipped {seed}.png" for seed in (30, 31)]
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.get_by_text(f"{len(lab.table.names)} test photos,")).to_be_visible()


def test_a_distilled_model_is_said_to_agree_and_leads_to_the_photos_on_which_it_does_not(lab, page):
    claims, differing = re.compile(r"\b(accura|right\b|mistake|true class|wrong:)", re.I), lab.table.wrong
    page.goto(f"{lab.url}/evaluation?model=taught")
    expect(page.get_by_text("learnt from the answers of *big*")).to_be_visible()
    expect(page.get_by_text("It agrees with its teacher on")).to_be_visible()
    parts = "|".join(map(re.escape, read_card(lab.root / "taught").concepts))  # one may be the "upper right part"
    assert not claims.search(re.sub(parts, "", page.get_by_test_id("stMain").inner_text()))
    for number, title in enumerate(("cost agreement", "does it mix up")):
        page.get_by_role("button", name="Look closer").nth(number).click()
        expect(chart(page, title)).to_be_visible()
        settle(page)
        assert not claims.search(page.get_by_role("tabpanel").inner_text())
        page.get_by_role("button", name="All three answers").click()
        expect(page.get_by_role("button", name="Look closer")).to_have_count(3)
    page.get_by_role("button", name=f"All disagreements: {differing.sum()}").click()
    expect(page.get_by_text("Different: said")).to_have_count(int(differing.sum()))
    assert sorted(listed(page)) == sorted(itertools.compress(lab.table.names, differing))
    settle(page)
    assert not claims.search(re.sub(parts, "", page.get_by_test_id("stMain").inner_text()))


def test_charts_are_saved_as_svg_png_and_csv_and_tables_as_latex(lab, new_page):
    def texts(button):
        return set(ElementTree.parse(downloaded(page, button)).getroot().itertext())

    page = new_page(color_scheme="dark")
    page.goto(f"{lab.url}/evaluation?section=Classes")
    expect(chart(page, "Which classes are hardest").locator(".point").first).to_be_visible()
    assert {"Which classes are hardest? (share right)", "Red toy "} <= texts("SVG of: Which classes are hardest")
    with Image.open(downloaded(page, "PNG of: Which classes are hardest")) as picture:
        assert (picture.format, picture.width, picture.getpixel((1, 1))[:3]) == ("PNG", 2400, (255, 255, 255))
        assert (0x6C, 0x63, 0xE6) in {colour[:3] for _, colour in picture.getcolors(1 << 20)}
    with downloaded(page, "CSV of: Which classes are hardest").open(encoding="utf-8-sig") as table:
        shares = [float(row["share"]) for row in csv.DictReader(table)]
    assert shares == sorted(read_report(lab.root / "toys").class_accuracy)
    assert r"\textless{}b\textgreater{}x" in downloaded(page, "LaTeX of: How does each class do").read_text("utf-8")
    page.goto(f"{lab.url}/evaluation?section=Weights")
    assert {f"{name} " for name in read_card(lab.root / "toys").concepts} <= texts("SVG of: How does γ")


def test_the_page_says_what_is_missing_and_how_to_make_it(lab, page, monkeypatch):
    page.goto(f"{lab.url}/gallery?model=old")
    expect(page.get_by_text("no table of its test photos yet")).to_be_visible()
    monkeypatch.setenv("PARTWISE_HOME", str(lab.home))
    assert main(shlex.split(page.locator("pre code").inner_text())[1:]) == 0
    page.reload()
    expect(page.get_by_text(f"{len(lab.table.names)} test photos, {lab.table.wrong.sum()} wrong.")).to_be_visible()

    (lab.root / "old" / AUDIT).unlink(missing_ok=True)
    page.goto(f"{lab.url}/evaluation?model=old&section=Audit")
    assert main(shlex.split(page.locator("pre code").inner_text())[1:]) == 0
    page.reload()
    found = read_audit(lab.root / "old", read_card(lab.root / "old"))
    expect(page.locator(".st-key-conclusion")).to_contain_text(found.conclusion.partition(". ")[0])
    expect(page.get_by_text(found.method)).to_be_visible()
    expect(page.get_by_test_id("stTable").locator("tbody tr")).to_contain_text(list(found.figures))


def test_a_model_s_cautions_stand_beside_its_verdict_also_under_two_models(lab, page):
    poor = re.compile("far less accurate than a black box.*A tint gives the classes away")
    pupil = re.compile(r"answers of \*big\* <i>one</i>. It is a replacement .* not a picture .* agree on \d")
    page.goto(f"{lab.url}/?model=poor")
    expect(page.get_by_role("note")).to_have_text(poor)
    expect(page.get_by_role("note")).to_be_in_viewport()
    upload(page, as_file("red toy.png", encode(tiny.toy("red toy", 99), "PNG")))
    expect(page.get_by_alt_text("The partition of red toy.png")).to_be_visible()
    go_to(page, "Compare")
    page.get_by_role("radio", name="Two models").click()
    choose(page, "Second model", "taught")
    expect(page.get_by_role("note")).to_have_text([poor, pupil])
    expect(page.get_by_alt_text("The partition of red toy.png")).to_have_count(2)
    expect(page.get_by_role("heading", level=1)).to_have_text(["Red toy"] * 2)
    go_to(page, "Evaluation")
    for tone, text in {"Warning": "A tint gives", "Success": "ignores blur", "Info": "Is the mark"}.items():
        expect(page.get_by_test_id(f"stAlertContent{tone}").filter(has_text=text)).to_be_visible()
    expect(page.get_by_test_id("stCaptionContainer").filter(has_text="Sizes differ")).to_be_visible()
    page.goto(f"{lab.url}/?model=taught")
    expect(page.get_by_role("note")).to_have_text(pupil)


def test_every_page_serves_a_wrapped_classifier_or_says_that_it_cannot(lab, page, toy_model):
    def has_no_word_of_ours(text):
        return not re.search(r"\b(gate|expert|weight|listen)", text, re.I)

    photo, main = tiny.toy("green toy", 99), page.get_by_test_id("stMain")
    asked = partwise.wrap(classifiers.by_head, classifiers.CLASSES, toy_model).explain(photo)
    page.goto(f"{lab.url}/?model=support.classifiers-by_head")
    upload(page, as_file("new.png", encode(photo, "PNG")))
    expect(page.get_by_alt_text("The partition of new.png")).to_be_visible()
    expect(page.get_by_text(asked.story.claim)).to_be_visible()
    expect(page.get_by_text("A part is taken out by painting it grey")).to_be_visible()
    switch(page, "background")
    story = asked.hide("background").story
    expect(page.get_by_text(f"Switched off: the background. Before: {asked.story.brief}")).to_be_visible()
    names = [concept.name for concept in story.ranked]
    expect(margin_bars(page).locator("tbody th")).to_have_text([*names, "no one part"])
    expect(chart(page, "What happens as parts")).to_be_visible()
    report = downloaded(page, "Download the report").read_text("utf-8")
    assert has_no_word_of_ours(main.inner_text())
    assert "no one part" in report and has_no_word_of_ours(re.sub(r"(?s)<(style|script).*?</\1>|<.*?>", " ", report))

    go_to(page, "Compare")
    page.get_by_role("radio", name="Two models").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(["Green toy"] * 2)
    go_to(page, "Present")
    for _ in range(4):
        page.get_by_role("button", name="Next").click()
        assert has_no_word_of_ours(main.inner_text())
    page.keyboard.press("Escape")
    expect(verdict(page)).to_have_text("Green toy")
    go_to(page, "Hierarchy")
    expect(page.locator(".pw-on-lit:not([aria-expanded]) .pw-name")).to_have_text("Green toy")
    go_to(page, "Concepts")
    expect(page.get_by_alt_text(re.compile("with its parts: .*background"))).to_be_visible()
    go_to(page, "Gallery")
    expect(page.get_by_text("Gallery needs a model that was trained here")).to_be_visible()
    go_to(page, "Evaluation")
    page.get_by_role("button", name="Test this classifier").click()
    expect(page.get_by_text("It takes Red toy for Green toy")).to_be_visible()  # those that are filed wrongly
    expect(page.get_by_test_id("stTable").first).to_contain_text("background")
    settle(page)
    assert has_no_word_of_ours(main.inner_text())
