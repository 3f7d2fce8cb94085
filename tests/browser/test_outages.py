"""Connections that break: the server's to the home of CUB, and a visitor's to the server."""

import os
import random
import signal

import pytest
from playwright.sync_api import expect

from partwise.images import encode
from partwise_dashboard.intake.sweeper import SWEEP_SECONDS
from support import tiny
from support.datasets import write_cub
from support.mirror import packed, serving
from support.pages import as_file, go_to, settle, upload, verdict
from support.server import Server
from support.startup import running_first


@pytest.fixture(scope="module")
def staged(browser, toy_folder, tmp_path_factory):
    root = tmp_path_factory.mktemp("staged")
    cub = write_cub(root / "CUB_200_2011")
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in cub.rglob("*") if path.is_file()}
    with serving(packed(files | {"ballast": random.Random(0).randbytes(4_100_000)})) as mirror:
        env = running_first("staged") | {"no_proxy": "127.0.0.1"}
        env |= {"MIRROR_URL": f"{mirror.url}/cub.tgz", "MIRROR_MD5": mirror.md5}
        with Server("--model", toy_folder, home=root / "home", env=env) as server:
            assert f"CUB comes from {mirror.url}" in server.output()
            server.mirror = mirror
            yield server
            assert "Traceback" not in server.output()


def test_the_owner_fetches_cub_through_a_failure_a_reload_and_a_cancel(staged, page, new_page, proxied):
    guest, mirror = new_page(), staged.mirror
    guest.goto(f"{proxied(staged)}/gallery?model=birds")
    expect(guest.get_by_text("This server has no test photos")).to_be_visible()
    expect(guest.get_by_role("button", name="Fetch CUB")).to_have_count(0)

    page.goto(f"{staged.url}/gallery?model=birds")
    fetch = page.get_by_role("button", name="Fetch CUB (1.2 GB)")
    expect(page.get_by_text("non-commercial research and education")).to_be_visible()
    settle(page)
    expect(page.get_by_role("combobox", name="True class")).to_have_count(0)
    mirror.lengths = [0] * 3
    fetch.click()
    expect(page.get_by_text("could not be fetched")).to_be_visible()

    mirror.flowing.clear()
    fetch.dblclick()
    expect(page.get_by_text("Fetching: 2 of 4 MB")).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(fetch).to_be_visible()
    mirror.flowing.set()
    fetch.click()
    expect(page.get_by_text("4 of the test photos are new")).to_be_visible()  # the mirror's, unknown to the table
    expect(page.get_by_role("combobox", name="True class")).to_be_visible()
    assert mirror.starts[:4] == [0] * 4 and 2e6 < mirror.starts[4] < 3e6


def test_uploads_outlast_six_minutes_without_a_connection(staged, page):
    def connect(route):
        if online:
            lines.append((route, route.connect_to_server()))
        else:
            route.close()

    online, lines = True, []
    page.route_web_socket("**/_stcore/stream", connect)
    page.goto(staged.url)
    upload(page, *(as_file(f"{name}.png", encode(tiny.toy(name, 1), "PNG")) for name in ("red toy", "gold doll")))
    expect(verdict(page)).to_have_text("Red toy")
    expect(page.get_by_text("more to read")).to_have_count(0)
    settle(page)

    online = False
    for end in lines.pop():
        end.close()
    page.wait_for_timeout(1200 * SWEEP_SECONDS)  # for the sweeper to see the visitor go
    os.kill(staged.pid, signal.SIGUSR1)
    page.wait_for_timeout(1200 * SWEEP_SECONDS)
    online = True
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-connection-state", "CONNECTED")
    go_to(page, "Concepts")
    expect(verdict(page)).to_have_text("Parts")
    go_to(page, "Explain")
    expect(page.get_by_text("Your uploads (2)")).to_be_visible()
