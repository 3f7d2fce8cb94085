"""From photos to an explanation without a terminal, on the real backbone."""

import io
import zipfile

import psutil
import pytest
from playwright.sync_api import expect

from partwise.images import encode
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


def training_processes(server):
    return [child for child in psutil.Process(server.pid).children() if "partwise.training" in str(child.cmdline())]


def test_a_cancelled_run_leaves_nothing_behind(server, page):
    page.goto(f"{server.url}/train")
    for slot, name in (("1", tiny.TRICKY), ("2", "red toy")):
        settle(page)
        card = page.locator(f".st-key-train-class-{slot}")
        card.get_by_label("Class name").fill(name)
        card.get_by_label("Class name").press("Enter")
        give(card, *(as_file(f"{seed}.png", photo(name, seed)) for seed in range(5)), as_file("cv.pdf", b"%PDF"))
        expect(card).to_contain_text("5 photos")
        expect(page.get_by_text("The file is a PDF")).to_be_visible()
    expect(page.locator(".train-classes b")).to_have_text([tiny.TRICKY, "Red toy"])
    press(page, "Start training")
    expect(page.get_by_text("Looking for parts")).to_be_visible(timeout=TRAINING_MS)
    assert len(training_processes(server)) == 1
    press(page, "Cancel")
    expect(page.get_by_text("Bring your photos")).to_be_visible()
    assert not training_processes(server)
    assert [path.suffix for path in server.home.iterdir()] == [".log"]


def test_a_zip_becomes_an_explained_photo_through_a_reload_and_a_restart(server, page):
    members = {f"{day}/{name}/{n}.png": photo(name, f"{day}{n}") for day in "ab" for name in CLASSES for n in range(3)}
    page.goto(f"{server.url}/train")
    page.get_by_role("radio", name="Give a zip").click()
    expect(page.get_by_text("One folder per class")).to_be_visible()
    give(page.locator(".st-key-train-photos"), zipped({"../1.png": b""}))
    expect(page.get_by_text("has a path that leaves its folder")).to_be_visible()
    settle(page)
    extras = {"a/red toy/copy.png": photo("red toy", "a0"), "a/red toy/cut.png": b"\x89PNG"}
    give(page.locator(".st-key-train-photos"), zipped(members | extras))
    page.get_by_role("button", name="gold doll, green toy, red toy", exact=True).click()
    expect(page.locator(".train-classes b")).to_have_text(["Gold doll", "Green toy", "Red toy"])
    expect(page.get_by_text("Duplicates (1)")).to_be_visible()
    expect(page.get_by_text("Skipped (1)")).to_be_visible()

    press(page, "Start training")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    server.restart()
    page.reload()
    expect(page.locator(".train-sheet img")).to_have_count(13, timeout=TRAINING_MS)
    press(page, "Fewer parts")
    expect(page.locator(".train-swatch")).to_have_count(3, timeout=TRAINING_MS)
    page.get_by_label("Part 1").fill("hat")
    page.get_by_label("Part 1").press("Enter")
    press(page, "Use these parts")
    expect(page.get_by_text("A test image, labelled Gold doll")).to_be_visible(timeout=TRAINING_MS)
    expect(verdict(page)).to_have_text("Gold doll")
    expect(page.get_by_text("hat", exact=True).first).to_be_visible()

    go_to(page, "Train")
    packed = downloaded(page, "Download").read_bytes()
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator(".st-key-train-model-toys")).to_have_count(0)
    expand(page, "Add a model from a zip")
    give(page.get_by_test_id("stExpander").filter(has_text="Add a model"), as_file("toys.zip", packed))
    press(page, "Open")
    expect(verdict(page)).to_have_text("Gold doll")


def test_a_stranger_can_neither_train_nor_see_a_folder(server, new_page):
    page = new_page(extra_http_headers={"X-Forwarded-For": "127.0.0.1"})
    page.goto(f"{server.url}/train")
    expect(page.get_by_text("Researchers only")).to_be_visible()
    expect(page.get_by_text("Pick a folder")).to_have_count(0)
    expect(page.locator('input[type="file"]')).to_have_count(0)
