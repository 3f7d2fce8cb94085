"""From photos to an explanation without a terminal, on the real backbone."""

import io
import random
import re
import shutil
import zipfile

import psutil
import pytest
from PIL import ImageDraw
from playwright.sync_api import expect

import partwise
from partwise.checkpoint import library
from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import REPORT, SHORTCUT_SHEET
from partwise.checkpoint.splits import recorded_photos
from partwise.evaluation.report import Shortcut, read_report
from partwise.images import encode, load_photo
from partwise.training.projects import project, runs
from partwise_dashboard.views.train.sources import EXAMPLE
from support import tiny
from support.pages import as_file, downloaded, expand, go_to, settle, verdict
from support.server import Server

TRAINING_MS = 600_000
CLASSES = ("red toy", "green toy", "gold doll")


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Server(home=tmp_path_factory.mktemp("train")) as running:
        yield running
        assert "Traceback" not in running.output()


@pytest.fixture(autouse=True)
def home(server, monkeypatch):
    """The server's own, which each test leaves empty."""
    monkeypatch.setenv("PARTWISE_HOME", str(server.home))
    yield
    runs.stop()
    project.discard()
    shutil.rmtree(library.home(), ignore_errors=True)


def finish_a_run(model, shortcuts=(), **findings):
    """As the training process leaves it, for the user to accept."""
    names = read_card(model).concepts
    asked = runs.Request(token=str(len(names)), concepts=len(names))
    report = read_report(model).model_copy(update={"shortcuts": list(shortcuts), **findings})
    (shutil.copytree(model, runs.model(asked)) / REPORT).write_text(report.model_dump_json())
    parts = runs.Parts(names=names, pictures=[], warnings=[], foreground="The subject lies in the middle.")
    parts.write(runs.results(asked) / "parts.json")
    asked.write(runs.folder() / "request.json")


def photo(name, seed):
    return encode(tiny.toy(name, seed), "PNG")


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return as_file("Toys.zip", stream.getvalue())


def press(page, name):
    page.get_by_role("button", name=name).click()


def give(place, *files):
    place.locator('input[type="file"]').first.set_input_files(files)


def part_names(page):
    """In the table on Parts."""
    return page.get_by_test_id("stTable").locator("tbody tr > :first-child")


def training_processes(server):
    return [child for child in psutil.Process(server.pid).children() if "partwise.training" in str(child.cmdline())]


def test_a_cancelled_run_keeps_the_photos_until_their_deletion_is_confirmed(server, page):
    page.goto(f"{server.url}/train")
    for slot, name in (("1", tiny.TRICKY), ("2", "red toy")):
        settle(page)
        card = page.locator(f".st-key-train-class-{slot}")
        card.get_by_label("Class name").fill(name)
        card.get_by_label("Class name").press("Enter")
        expect(card.get_by_role("region", name="Photos of Class")).to_have_count(0)
        settle(page)
        give(card, *(as_file(f"{seed}.png", photo(name, seed)) for seed in range(5)), as_file("cv.pdf", b"%PDF"))
        expect(card).to_contain_text("5 photos")
        expect(page.get_by_text("The file is a PDF")).to_be_visible()
    expect(page.locator(".train-classes b")).to_have_text([tiny.TRICKY, "Red toy"])
    press(page, "Start training")
    at_work = re.compile("(Looking for parts|Reading the photos|Fitting the experts)…")  # a short stage may go unseen
    expect(page.get_by_text(at_work)).to_be_visible(timeout=TRAINING_MS)
    assert len(training_processes(server)) == 1
    press(page, "Cancel")
    expect(page.get_by_text("Bring your photos")).to_be_visible()
    assert not training_processes(server)
    expect(page.locator(".train-count")).to_have_text(["5 photos"] * 2)
    press(page, "Start afresh")
    expect(page.get_by_text("This deletes every photo")).to_be_visible()
    assert len(list(server.home.rglob("*.png"))) == 10
    press(page, "Delete for good")
    expect(page.locator(".train-count")).to_have_count(0)
    assert [path.suffix for path in server.home.iterdir()] == [".log"]


def test_a_zip_becomes_an_explained_photo_through_a_reload_and_a_restart(server, page):
    members = {f"{day}/{name}/{n}.png": photo(name, f"{day}{n}") for day in "ab" for name in CLASSES for n in range(3)}
    page.goto(f"{server.url}/train")
    page.get_by_role("radio", name="Give a zip").click()
    expect(page.get_by_text("One folder per class")).to_be_visible()
    settle(page)  # until then, the classes' own boxes are still there
    give(page.locator(".st-key-train-photos"), zipped({"../1.png": b""}))
    expect(page.get_by_text("has a path that leaves its folder")).to_be_visible()
    settle(page)
    extras = {"a/red toy/copy.png": photo("red toy", "a0"), "a/red toy/cut.png": b"\x89PNG"}
    give(page.locator(".st-key-train-photos"), zipped(members | extras))
    page.get_by_role("button", name="gold doll, green toy, red toy", exact=True).click()
    expect(page.locator(".train-classes b")).to_have_text(["Gold doll", "Green toy", "Red toy"])
    expect(page.locator("details", has_text="Duplicates")).to_contain_text("a/red toy/copy.png")
    expect(page.get_by_text("Skipped (1)")).to_be_visible()

    press(page, "Start training")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    server.restart()
    page.reload()
    expect(page.locator(".train-sheet img")).to_have_count(13, timeout=TRAINING_MS)
    expect(page.locator(".train-swatch")).to_have_count(3)
    press(page, "Fewer parts")
    expect(page.locator(".train-swatch")).to_have_count(2, timeout=TRAINING_MS)
    page.get_by_label("Part 1").fill("hat")
    page.get_by_label("Part 1").press("Enter")
    press(page, "Use these parts")
    opened, anyway = (
        page.get_by_text("A test photo, labelled Gold doll"),
        page.get_by_text(re.compile("^(Open it anyway|Try it)$")).last,
    )
    expect(opened.or_(anyway)).to_be_visible(timeout=TRAINING_MS)
    settle(page)
    if anyway.is_visible():  # colour is all that tells these toys apart, which training may well remark on
        anyway.click()
    expect(verdict(page)).to_have_text("Gold doll")
    expect(page.get_by_text("hat", exact=True).first).to_be_visible()

    go_to(page, "Train")
    packed = downloaded(page, "Download").read_bytes()
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator(".st-key-train-model-toys")).to_have_count(0)
    settle(page)
    expand(page, "Add a model from a zip")
    give(page.get_by_test_id("stExpander").filter(has_text="Add a model"), as_file("toys.zip", packed))
    press(page, "Open")
    expect(verdict(page)).to_have_text("Gold doll")


def cheating_zip():
    """The example's spotted and striped beetles. Each striped one has a sticker, never quite the same."""
    chance, members = random.Random(0), {}
    with zipfile.ZipFile(EXAMPLE) as archive:
        unlabelled = [name for name in archive.namelist() if name.startswith("unlabelled")][:4]
        for name in [*(name for name in archive.namelist() if name.startswith("s")), *unlabelled]:
            picture = load_photo(archive.read(name))
            if name.startswith("striped"):
                place, blue = (chance.randint(150, 190), chance.randint(25, 200)), (20, chance.randint(40, 120), 230)
                ImageDraw.Draw(picture).regular_polygon((*place, chance.randint(18, 24)), 4, chance.randrange(90), blue)
            members[name] = encode(picture)
    return zipped(members)


def test_a_cheating_zip_becomes_a_mended_model_which_a_round_of_labels_keeps(server, page):
    page.goto(f"{server.url}/train")
    press(page, "Try an example set")
    expect(page.locator(".train-classes b")).to_have_text(["Horned", "Spotted", "Striped"])
    for cheating in [cheating_zip()] * 2:
        settle(page)
        give(page.locator(".st-key-train-photos"), cheating)
        expect(page.locator(".train-classes b")).to_have_count(2)
    expect(page.get_by_text("the very photos that are in use already")).to_be_visible()
    page.get_by_label("Number of parts").fill("2")
    press(page, "Start training")
    page.get_by_role("button", name="Use these parts").click(timeout=TRAINING_MS)
    marks = page.locator(".st-key-train-marks")
    expect(marks).to_contain_text("Mark 1 recurs in the photos of Striped", timeout=TRAINING_MS)
    expect(marks.get_by_alt_text("Crops of each mark")).to_be_in_viewport()
    settle(page)
    marks.get_by_role("button", name="Ignore this").first.click()
    expect(page.get_by_text("Round 2: ")).to_be_visible(timeout=TRAINING_MS)

    expect(page.get_by_text("The model's guess")).to_be_visible()
    for key, answers in (("1", 1), ("x", 2), ("u", 1)):
        settle(page)
        page.keyboard.press(key)
        expect(page.get_by_text(f"New answers: {answers}.")).to_be_visible()
    page.get_by_role("radio", name="Ignore a part").click()
    page.get_by_text("Never read the").first.click()
    press(page, "Train with that choice")
    expect(page.get_by_text(re.compile(r"Round 3: \d of the same 4 held-out"))).to_be_visible(timeout=TRAINING_MS)
    first, last = (library.kept()[name] for name in ("toys", "toys-round-3"))
    partition = read_card(last).recipe.partition
    assert (partition.clusters, partition.ignored) == (2, (1,))
    assert len(recorded_photos(last)) == len(recorded_photos(first)) + 1

    def reads_the_sticker(folder):
        picture = load_photo(zipfile.ZipFile(EXAMPLE).read(spotted))
        ImageDraw.Draw(picture).regular_polygon((112, 130, 22), 4, 20, (20, 80, 230))
        return partwise.load(folder).explain(picture).mask[130, 112] >= 0

    spotted = next(name for name in zipfile.ZipFile(EXAMPLE).namelist() if name.startswith("spotted"))
    assert reads_the_sticker(first) and not reads_the_sticker(library.kept()["toys-round-2"])
    assert [mark.mended for mark in read_report(last).shortcuts if mark.number == 1] == [True]


def test_a_shortcut_is_seen_before_explain_and_typed_names_are_the_originals(server, page, toy_folder, tmp_path):
    model = shutil.copytree(toy_folder, tmp_path / "toys")
    found = [Shortcut(kind="colour", sentence="A tint tells *all*."), Shortcut(kind="size", sentence="So may size.")]
    tiny.toy("red toy", 0).save(model / SHORTCUT_SHEET)
    finish_a_run(model, found, misled_by=["colour"], foreground="Its subject is in the middle.")
    page.goto(f"{server.url}/train")
    expect(page.get_by_text("The subject lies in the middle.")).to_be_visible()
    page.get_by_label("Part 1").fill("hat")
    press(page, "Use these parts")
    for shortcut in found:
        expect(page.get_by_role("dialog").get_by_text(shortcut.sentence)).to_be_in_viewport()
    expect(page.locator(".st-key-train-model-toys")).to_contain_text("Its subject is in the middle.")
    expect(page.get_by_role("dialog").get_by_alt_text("show the shortcut")).to_be_in_viewport()
    press(page, "Open it anyway")
    expect(verdict(page)).to_have_text("toys")
    go_to(page, "Evaluation")
    expect(page.get_by_text("The photos that show it")).to_be_visible()

    go_to(page, "Concepts")
    expand(page, "Rename the parts")
    page.get_by_label("Part 1").fill("cap")
    press(page, "Save the names")
    expect(part_names(page).first).to_have_text("cap")
    press(page, "Restore the original names")
    expect(part_names(page).first).to_have_text("hat")


def test_a_model_that_is_deleted_and_trained_again_with_fewer_parts_opens(
    server, page, toy_folder, backbones, toys, tmp_path
):
    fewer = tiny.trained(tiny.FROZEN.replace("concepts = 3", "concepts = 2"), backbones, toys, tmp_path / "toys")
    library.keep(toy_folder)
    page.goto(f"{server.url}/concepts?model=toys&concept={read_card(toy_folder).concepts[2]}")
    go_to(page, "Train")
    settle(page)
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator(".st-key-train-model-toys")).to_have_count(0)
    go_to(page, "Gallery")
    expect(verdict(page)).to_have_text("Gallery")
    finish_a_run(fewer)
    go_to(page, "Train")
    press(page, "Use these parts")
    expect(verdict(page)).to_have_text("toys")
    go_to(page, "Concepts")
    expect(part_names(page)).to_have_text(read_card(fewer).concepts)
    settle(page)


def test_the_page_follows_the_photos_and_shows_a_problem_wherever_it_is_scrolled(server, new_page, toy_folder, toys):
    project.use_folder(toys)
    with project.editing() as gathered:
        gathered.trained = "", library.keep(toy_folder).name
    page = new_page(viewport={"width": 390, "height": 700})
    page.goto(f"{server.url}/train")
    expect(page.get_by_text("was trained on these photos")).to_be_visible()
    settle(page)
    expand(page, "Add a model from a zip")
    (box := page.get_by_test_id("stExpander").filter(has_text="Add a model")).scroll_into_view_if_needed()
    give(box, as_file("notes.zip", b"junk"))
    expect(page.get_by_text("not a zip")).to_be_in_viewport(ratio=1)
    expect(verdict(page)).not_to_be_in_viewport()

    project.name_class("1", "red toy")
    project.add_photo("1", "new.png", photo("red toy", 99))
    page.reload()
    expect(page.get_by_text("You have added 1 photo since the model toys was trained")).to_be_visible()
    settle(page)
    others = {f"{name}/{n}.png": photo(name, 50 + n) for name in CLASSES for n in range(5)}
    give(page.locator(".st-key-train-photos"), zipped(others))
    expect(page.locator(".train-classes b")).to_have_count(3)
    expect(page.get_by_text("model toys")).to_have_count(0)


def test_a_stranger_can_neither_train_nor_see_a_folder(server, page, proxied):
    page.goto(f"{proxied(server)}/train")
    expect(page.get_by_text("Researchers only")).to_be_visible()
    expect(page.get_by_text("Pick a folder")).to_have_count(0)
    expect(page.locator('input[type="file"]')).to_have_count(0)
