"""The budget and the sweeper, around Streamlit's own upload route and file store, with small limits."""

import asyncio
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.uploaded_file_manager import UploadedFile
from streamlit.web.server.starlette import starlette_routes

from partwise_dashboard import intake
from partwise_dashboard.intake import budget, sweeper

KB = 1000


class Site:
    def __init__(self, patch):
        self.uploaded_file_mgr = MemoryUploadedFileManager("/_stcore/upload_file")
        self.visitors, self.closed = {"ann", "bob"}, []
        self.is_active_session, self.close_session = self.visitors.__contains__, self.closed.append
        routes = starlette_routes.create_upload_routes(self, self.uploaded_file_mgr, None)
        self.app = Starlette(routes=routes)
        self.app.add_middleware(budget.UploadBudget, held=sweeper.held_sizes)
        patch.setattr(starlette_routes, "is_xsrf_enabled", lambda: False)
        patch.setattr(sweeper.runtime, "get_instance", lambda: self)
        patch.setattr(budget, "MAX_UPLOAD_BYTES", 100 * KB)
        patch.setattr(budget, "MAX_TOTAL_BYTES", 150 * KB)

    async def put(self, visitor, name, size, last_chunk=None, announce=True):
        """Sends a form as a browser does. `last_chunk` may wait, or give another message in its place."""
        head = f'--edge\r\nContent-Disposition: form-data; name="f"; filename="{name}"\r\n\r\n'.encode()
        chunks = [head[:10], head[10:] + bytes(size), b"\r\n--edge--\r\n"]
        headers = [(b"content-type", b"multipart/form-data; boundary=edge")]
        headers += [(b"content-length", str(sum(map(len, chunks))).encode())] * announce
        path, answers = f"/_stcore/upload_file/{visitor}/{name}", []

        async def receive():
            instead = await last_chunk() if last_chunk and len(chunks) == 1 else None
            return instead or {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

        async def send(message):
            answers.append(message)

        scope = {"type": "http", "method": "PUT", "path": path, "headers": headers, "query_string": b""}
        await self.app(scope, receive, send)
        return answers[0]["status"]

    def taken(self, visitor, name):
        """What a page gets: the file's length, or the reason."""
        (record,) = self.uploaded_file_mgr.get_files(visitor, [name])
        assert record.name == name
        try:
            return len(intake.contents(UploadedFile(record, FileURLs())))
        except intake.UploadError as error:
            return str(error)

    def upload(self, visitor, name, size):
        assert run(self.put(visitor, name, size)) == 204
        return self.taken(visitor, name)


def run(coroutine):
    """On a thread of its own, since Playwright may be running a loop on this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


@pytest.fixture
def site(monkeypatch):
    return Site(monkeypatch)


def test_a_file_past_the_limit_is_named_with_the_cause_and_the_rest_go_on(site):
    assert site.upload("ann", "a.tif", 60 * KB) == 60 * KB
    assert "One upload takes up to" in site.upload("ann", "krzyżówka *.tif", 60 * KB)
    assert site.upload("ann", "c.tif", 30 * KB) == 30 * KB


def test_visitors_share_one_budget_until_files_are_released(site, monkeypatch):
    site.upload("ann", "a.tif", 90 * KB)
    assert "busy" in site.upload("bob", "b.tif", 90 * KB)
    context = SimpleNamespace(session_id="ann", uploaded_file_mgr=site.uploaded_file_mgr)
    monkeypatch.setattr(intake, "get_script_run_ctx", lambda: context)
    intake.release([SimpleNamespace(file_id="a.tif")])
    assert site.upload("bob", "c.tif", 90 * KB) == 90 * KB


@given(st.lists(st.tuples(st.sampled_from(["ann", "bob"]), st.integers(1, 120 * KB)), max_size=8))
def test_files_that_arrive_together_never_pass_the_limits(files):
    async def together():
        puts = [site.put(who, str(n), size, lambda: asyncio.sleep(0)) for n, (who, size) in enumerate(files)]
        assert set(await asyncio.gather(*puts)) <= {204}

    with pytest.MonkeyPatch.context() as patch:
        site = Site(patch)
        run(together())
    kept = [(who, size) for n, (who, size) in enumerate(files) if site.taken(who, str(n)) == size]
    assert sum(size for _, size in kept) <= 150 * KB
    assert all(sum(size for who, size in kept if who == visitor) <= 100 * KB for visitor in site.visitors)
    assert kept or all(size > 99 * KB for _, size in files)


async def hang_up():
    return {"type": "http.disconnect"}


@pytest.mark.parametrize("size", [90 * KB, 200 * KB])
@pytest.mark.parametrize("last_chunk", [hang_up, lambda: asyncio.sleep(60)])
def test_a_sender_that_leaves_or_stalls_gives_up_its_place(site, last_chunk, size, monkeypatch):
    monkeypatch.setattr(budget, "STALLED_SECONDS", 0.01)
    assert run(site.put("ann", "a.tif", size, last_chunk)) == 408
    assert site.upload("ann", "b.tif", 90 * KB) == 90 * KB


def test_what_cannot_be_counted_or_has_no_session_is_not_held(site):
    assert run(site.put("ann", "a.tif", KB, announce=False)) == 411
    assert run(site.put("nobody", "a.tif", 200 * KB)) == 400
    assert sweeper.held_sizes() == {}


def test_stand_ins_cannot_pile_up(site, monkeypatch):
    monkeypatch.setattr(budget, "MAX_UPLOAD_FILES", 2)
    assert [run(site.put("ann", name, 200 * KB)) for name in "abc"] == [204, 204, 413]


def test_a_full_disk_is_named(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=KB))
    assert tempfile.gettempdir() in site.upload("ann", "a.tif", 2 * KB)


def shelf(megabytes, waiting=0):
    return [SimpleNamespace(size_in_bytes=megabytes * 10**6, waiting=waiting)]


@pytest.mark.parametrize(
    ("away", "shelves", "closed", "files_left"),
    [
        ({"ann": 10}, {}, [], {"ann", "bob"}),
        ({"ann": 50}, {}, ["ann"], {"bob"}),  # she has no photos to come back to
        ({"ann": 600}, {"ann": shelf(190)}, [], {"bob"}),  # her photos stay, but not a file that no page took
        ({"ann": 600}, {"ann": shelf(0, waiting=3)}, [], {"ann", "bob"}),
        ({"ann": 900}, {"ann": shelf(1, waiting=3)}, ["ann"], {"bob"}),
        ({"ann": 60, "cy": 90}, {"ann": shelf(90), "bob": shelf(190), "cy": shelf(90)}, ["cy"], {"bob"}),
        ({"ann": 10}, {"ann": shelf(190), "bob": shelf(190)}, [], {"ann", "bob"}),
    ],
)
def test_an_absent_visitor_s_photos_stay_until_time_or_room_runs_out(site, away, shelves, closed, files_left):
    site.upload("ann", "a.tif", KB)
    site.upload("bob", "b.tif", KB)
    sweeper.sweep(away, shelves)
    assert (site.closed, set(sweeper.held_sizes())) == (closed, files_left)
