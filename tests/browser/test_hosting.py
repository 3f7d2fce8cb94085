"""A public demo: started with `streamlit run`, and shown in a frame on another site."""

import functools
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

import partwise_dashboard
from support.server import Server

MALLARD = Path(partwise_dashboard.__file__).with_name("samples") / "birds" / "mallard-on-grass.jpg"


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    with Server(home=tmp_path_factory.mktemp("demo")).as_a_host_starts_it() as server:
        yield server
        assert "Traceback" not in server.output() and "token=" not in server.output()


@pytest.fixture
def other_site(demo, tmp_path):
    """To a browser, localhost and 127.0.0.1 are different sites."""
    (tmp_path / "index.html").write_text(f'<iframe src="{demo.url}" style="width: 100%; height: 95vh"></iframe>')
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://localhost:{site.server_port}"
        site.shutdown()


def test_in_a_frame_a_visitor_uploads_a_photo_and_is_not_the_owner(demo, other_site, page):
    page.goto(other_site)
    page.frame_locator("iframe").locator('[data-test-script-state="notRunning"] h1').wait_for()
    frame = page.frames[1]
    assert "xsrf" not in frame.evaluate("document.cookie")
    frame.locator('input[type="file"]').set_input_files(MALLARD)
    expect(frame.get_by_role("heading", level=1)).to_have_text("Mallard")
    frame.goto(f"{demo.url}/train")
    expect(frame.get_by_text("Researchers only")).to_be_visible()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "OWN", "Sec-Fetch-Site": "same-site"}, 403),
        ({}, 403),
        ({"Origin": "OWN"}, 400),  # past the check for forgery, and of no session
        ({"Origin": "OWN", "Transfer-Encoding": "chunked"}, 411),  # the budget's refusal
    ],
)
def test_only_the_demos_own_page_may_upload_and_only_within_the_budget(demo, headers, status):
    headers = {name: value.replace("OWN", demo.url) for name, value in headers.items()}
    with closing(HTTPConnection("127.0.0.1", demo.port)) as connection:
        connection.request("PUT", "/_stcore/upload_file/nobody/file", headers=headers)
        assert connection.getresponse().status == status
