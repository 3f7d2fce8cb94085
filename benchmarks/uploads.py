"""The server's memory under the heaviest uploads that it accepts, and after abandoned ones. In real Chromium.

    python benchmarks/uploads.py [--abandoned 10]

Both shipped models are loaded first. Then two visitors at once fill the budget for all, with 48-megapixel TIFFs
and the costliest photo that is decoded. Then each of many visitors closes the tab in the middle of 4 TIFFs.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import common
import psutil
from common import SAMPLES, show
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from partwise.images import load_photo
from partwise_dashboard.intake import MAX_DECODER_BYTES
from support.pages import settle, upload
from support.server import Server, chromium

PATIENCE_MS = 900_000
WEBP_BYTES_PER_PIXEL = 17


def write_photos(folder: Path) -> tuple[list[Path], Path]:
    """Twelve TIFFs of 144 MB, and a WebP at the decoder's limit."""
    bird = load_photo(SAMPLES / "birds" / "mallard-on-grass.jpg")
    tiffs = [folder / f"scan-{number}.tif" for number in range(12)]
    bird.resize((8000, 6000), Image.Resampling.NEAREST).save(tiffs[0])
    for copy in tiffs[1:]:
        copy.hardlink_to(tiffs[0])
    side = math.isqrt(MAX_DECODER_BYTES // WEBP_BYTES_PER_PIXEL)
    bird.resize((side, side), Image.Resampling.NEAREST).save(folder / "costly.webp", method=0)
    return tiffs, folder / "costly.webp"


def visit(browser: Browser, url: str) -> Page:
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url)
    settle(page)
    return page


def await_photo(page: Page, name: str) -> None:
    page.get_by_alt_text(f"The partition of {name}").or_(page.get_by_text(f"{name}: ")).first.wait_for()


def await_quiet(process: psutil.Process) -> None:
    while process.cpu_percent(interval=5) > 2:
        pass


def peak_gigabytes(process: psutil.Process) -> float:
    """The kernel's own record, which misses no moment. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def abandon(page: Page, files: list[Path]) -> None:
    """Leave once the first file has arrived, while the others are on their way."""
    with page.expect_response(lambda response: "/upload_file/" in response.url and response.request.method == "PUT"):
        upload(page, *files)
    page.context.close()


def run(server: Server, browser: Browser, folder: Path, abandoned: int) -> None:
    process, (tiffs, costly) = psutil.Process(server.pid), write_photos(folder)
    for model, sample in (("faces", "faces/grace-hopper.jpg"), ("birds", "birds/horned-lark.jpg")):
        page = visit(browser, f"{server.url}/?model={model}")
        upload(page, SAMPLES / sample)
        await_photo(page, Path(sample).name)
        page.context.close()
    await_quiet(process)
    start = process.memory_info().rss / 1e9
    show("Memory at the start", start, "GB")

    for _ in range(abandoned):
        abandon(visit(browser, server.url), tiffs[:4])
    time.sleep(60)
    show(f"A minute after {abandoned} abandoned uploads", process.memory_info().rss / 1e9 / start, "× start", under=1.1)

    first, second = visit(browser, server.url), visit(browser, server.url)
    upload(first, costly, *tiffs)
    upload(second, costly, *tiffs)
    for page in (first, second):
        await_photo(page, costly.name)
    await_quiet(process)
    show("Peak, with two visitors who each send 1.7 GB", peak_gigabytes(process), "GB", under=2.5)
    show("Tracebacks in the server's log", server.output().count("Traceback"), under=0)


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--abandoned", type=int, default=10)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(home=Path(folder)) as server, sync_playwright() as playwright:
        run(server, playwright.chromium.launch(executable_path=chromium()), Path(folder), args.abandoned)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
