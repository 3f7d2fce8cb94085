"""Who sees what, from outside. One server, under a base path, is reached at localhost and as a tunnel would."""

import re
import stat
import time
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from partwise.checkpoint.card import read_card
from partwise.checkpoint.samples import sample_file
from partwise.data import open_dataset
from partwise.evaluation.report import image_key
from partwise.study.storage import records, studies
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Status
from support import tiny
from support.datasets import CUB_CLASSES, write_cub
from support.pages import choose_model, settle
from support.proxy import relay
from support.server import TOKEN, Server
from support.studies import open_study, synthetic_study
from support.study_pages import agree, sign_in
from support.study_servers import HOST, browser_for_host

IN_DATA, NOT_IN_DATA = "A test photo, labelled", "A sample is shown in its place"


@pytest.fixture(scope="module")
def server(browser, backbones, tmp_path_factory):
    """--data is in CUB's layout. The user's model has one of its two classes, and brings photos of its own."""
    root = tmp_path_factory.mktemp("access")
    own = tiny.write_toys(root / "own")
    (own / "red toy").rename(own / "Black-footed Albatross")
    model = tiny.trained(tiny.FROZEN, backbones, own, root / "mine")
    (model / "samples.zip").write_bytes(sample_file(open_dataset(own)))
    arguments = "--model", model, "--data", write_cub(root / "given")
    with Server(*arguments, home=root / "home", base_path="lab") as running:
        yield running


@pytest.fixture
def stranger(browser):
    with closing(browser_for_host(browser)) as outside:
        page = outside.new_page()
        page.set_default_timeout(60_000)
        yield page


def opened(page, address, text):
    page.goto(address)
    expect(page.get_by_text(text).first).to_be_visible()
    return page


def test_the_server_prints_its_own_address(server):
    assert f"Partwise is at http://localhost:{server.port}/lab" in server.output()
    assert "Streamlit" not in server.output()


def test_through_a_bare_forward_only_a_browser_that_has_had_the_secret_is_the_owner(server, new_page):
    page = new_page(owner=False)
    with relay(server) as forward:
        opened(page, f"{forward}/train", "open the whole address that it printed")
        opened(page, f"{forward}/train?token=a-guess", "Researchers only")
        opened(page, f"{forward}/train?model=mine&token={TOKEN}", "Your models")
        assert page.url.startswith(f"{forward}/train?model=mine")
        assert TOKEN not in page.url + page.content() + page.evaluate("document.cookie + document.referrer")
        opened(new_page(owner=False), page.url, "Researchers only")


def test_the_browser_that_is_opened_is_the_owner_and_its_arguments_hold_no_secret(serve, new_page, tmp_path):
    program, arguments = tmp_path / "browser", tmp_path / "arguments"
    program.write_text(f'#!/bin/sh\necho "$@" >{arguments}.part; mv {arguments}.part {arguments}')
    program.chmod(0o700)
    desktop = {"BROWSER": str(program), "STREAMLIT_SERVER_HEADLESS": "false", "HOME": str(tmp_path)}
    server = serve(env=desktop | {"PARTWISE_TOKEN": ""})
    secret = re.search(r"Partwise is at \S+token=(\w{48}) ", server.output())[1]
    deadline = time.monotonic() + 30
    while not arguments.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    given = arguments.read_text().strip()
    file = Path(given.removeprefix("file://"))
    assert secret not in given + Path(f"/proc/{server.pid}/cmdline").read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    page = new_page(owner=False)
    page.route(re.compile("/static/"), lambda route: route.abort())  # spares the first page its model
    page.goto(given)
    page.wait_for_url(f"http://localhost:{server.port}/")
    page.unroute_all()
    opened(page, f"http://localhost:{server.port}/train", "Bring your photos")
    assert server.output().count(secret) == 1
    server.stop()
    assert not file.exists()


def test_a_users_model_shows_its_own_photos_and_no_complaint_about_other_data(server, page):
    page.goto(f"{server.url}/gallery?model=mine")
    photos = page.locator("button[data-photo]")
    expect(photos.first).to_be_visible()
    assert {photo.get_attribute("title")[-4:] for photo in photos.all()} == {".png"}  # those in --data are JPEGs
    for address, text in (("concepts?model=mine", "cuts every photo"), ("gallery?model=faces", "--data DIR")):
        settle(opened(page, f"{server.url}/{address}", text))
        expect(page.get_by_text("does not fit")).to_have_count(0)


def test_through_a_tunnel_nothing_of_the_owners_shows_until_they_sign_in(server, page, stranger):
    tunnel = server.url.replace("127.0.0.1", HOST)
    given, fetched = (f"?model=birds&sample={image_key(f'{CUB_CLASSES[0]}/test_{n}.jpg')}" for n in (1, 0))
    opened(page, f"{server.url}/{given}", IN_DATA)  # which fills the caches that all visitors share
    own_title = read_card(server.home.with_name("mine")).title
    choose_model(page, own_title)
    expect(page).not_to_have_url(re.compile("model=birds"))
    opened(page, f"{server.url}/train", "Your models")

    opened(stranger, f"{tunnel}/train", "partwise study password")
    opened(stranger, f"{tunnel}/{given}", NOT_IN_DATA)
    expect(stranger.get_by_role("radio", name="Birds", exact=True)).to_be_visible()  # so no list hides a title
    expect(stranger.get_by_text(own_title, exact=True)).to_have_count(0)
    write_cub(server.home / "data" / "cub", test=1)  # as if fetched just now, which makes it public
    opened(stranger, f"{tunnel}/{fetched}", IN_DATA)
    opened(stranger, f"{tunnel}/{given}", NOT_IN_DATA)

    with closing(Database(server.home / "studies.sqlite")) as database:
        study = open_study(database, synthetic_study())
        link = f"{tunnel}/?study={study.token}"
        stranger.goto(f"{link}?PROLIFIC_PID=simulated&STUDY_ID=s")
        agree(stranger)
        expect(stranger.get_by_text(link)).to_be_visible()  # where to withdraw
        assert [each.prolific for each in records.people(database, study)] == [
            {"PROLIFIC_PID": "simulated", "STUDY_ID": "s"}
        ]
        studies.set_status(database, study, Status.CLOSED)

    opened(page, f"{server.url}/train", "Researchers only")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    opened(stranger, f"{tunnel}/train", "Researchers only")
    opened(stranger, f"{tunnel}/gallery?model=mine", "Researchers only")
    sign_in(stranger)
    expect(stranger.locator("button[data-photo]").first).to_be_visible()
    opened(stranger, f"{tunnel}/studies", link)
