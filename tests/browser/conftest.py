"""Real Chromium and real servers."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from support.proxy import relay
from support.server import OWNER_COOKIE, Server, chromium

PATIENCE_MS = 60_000
# Without a graphics card, every spinner costs as much as the page's real work.
NO_ANIMATIONS = """addEventListener("DOMContentLoaded", () => document.head.insertAdjacentHTML(
    "beforeend", "<style>*, ::before, ::after { animation: none !important; transition: none !important }</style>"))"""


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    program = chromium()
    if program is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def new_page(browser: Browser) -> Iterator[Callable[..., Page]]:
    """Opens a page in another browser. An `owner` has had the secret. Keywords go to `Browser.new_context`."""
    pages: list[Page] = []

    def open_page(owner: bool = True, **options: Any) -> Page:
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
        context.add_cookies([OWNER_COOKIE] if owner else [])
        context.add_init_script(NO_ANIMATIONS)
        context.set_default_timeout(PATIENCE_MS)
        pages.append(context.new_page())
        return pages[-1]

    yield open_page
    for opened in pages:
        opened.context.close()


@pytest.fixture
def page(new_page: Callable[..., Page]) -> Page:
    return new_page()


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Callable[..., Server]]:
    """Starts `partwise dashboard` with the given arguments, and ends it after the test."""
    servers: list[Server] = []

    def start(*cli_args: str | Path, home: Path | None = None, env: Mapping[str, str] | None = None) -> Server:
        servers.append(Server(*cli_args, home=home or tmp_path / "home", env=env))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def proxied() -> Iterator[Callable[[Server], str]]:
    """Gives a server's address through a proxy that says X-Forwarded-For."""
    with contextlib.ExitStack() as proxies:
        yield lambda server: proxies.enter_context(relay(server, b"X-Forwarded-For: 127.0.0.1\r\n"))


class Site(Server):
    """A server that counts its backbone's runs on whole photos. A spot or a repainting reads only a crop again."""

    def backbone_runs(self) -> int:
        return self.output().count("Running the backbone on a photo")


@pytest.fixture(scope="session")
def site(browser, toy_folder, paper_folder, toys, tmp_path_factory) -> Iterator[Site]:
    """The shipped models, two that were just trained, and their data. Shared, so tests must not change it."""
    paths = [str(Path(__file__).parents[1] / "support" / "logged"), *filter(None, [os.environ.get("PYTHONPATH")])]
    logged = {"PYTHONPATH": os.pathsep.join(paths)}
    arguments = ["--model", toy_folder, "--model", paper_folder, "--data", toys]
    with Site(*arguments, home=tmp_path_factory.mktemp("site"), env=logged) as server:
        yield server
        assert "Traceback" not in server.output()
