"""Many visitors in real Chromium upload at once, round after round. Each must get their own answer.

    python benchmarks/crowd.py --data DIR [--browsers 20] [--uploads 500] [--at-a-time 5]

Every visitor is a browser context of its own, and every photo is different. The expected verdicts come from
`partwise explain`. A visitor checks the verdict on the page, and at the end the whole table as CSV.
"""

import asyncio
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import psutil
from common import PARTWISE, show
from playwright.async_api import Page, async_playwright, expect

from support.server import Server, chromium

PATIENCE_MS = 600_000
IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"] h1'


def is_right(verdict: str, line: dict) -> bool:
    """Where two classes all but tie, rounding may pick either."""
    return (
        verdict == line["label"] or (verdict == "Unfamiliar photo" and line["unfamiliar"]) or line["probability"] < 0.52
    )


async def upload(page: Page, lines: list[dict]) -> int:
    """Returns the number of wrong answers."""
    await page.wait_for_selector(IDLE)
    await page.locator('input[type="file"]').set_input_files([line["image"] for line in lines])
    await expect(page.get_by_alt_text(f"The partition of {Path(lines[0]['image']).name}")).to_be_visible()
    await expect(page.get_by_text("more to read")).to_be_hidden()
    await page.wait_for_selector(IDLE)
    errors = await page.get_by_test_id("stException").count() + await page.get_by_test_id("stAlertContentError").count()
    return errors + (not is_right(await page.locator("h1").inner_text(), lines[0]))


async def audit(page: Page, lines: list[dict]) -> int:
    await page.get_by_text("Your uploads").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download CSV").click()
    own = {Path(line["image"]).name: line for line in lines}
    with (await (await download.value).path()).open(encoding="utf-8-sig") as table:
        verdicts = {row["photo"]: row["verdict"] for row in csv.DictReader(table)}
    mixed_up = len(verdicts.keys() ^ own.keys())
    return mixed_up + sum(not is_right(verdicts[name], own[name]) for name in verdicts.keys() & own.keys())


async def run(server: Server, shares: list[list[dict]], at_a_time: int) -> None:
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        pages = [await browser.new_page() for _ in shares]
        for page in pages:
            page.set_default_timeout(PATIENCE_MS)
            await page.goto(server.url)
        visitors, wrong, memory = list(zip(pages, shares, strict=True)), 0, []
        for done in range(0, len(shares[0]), at_a_time):
            start = time.perf_counter()
            wrong += sum(await asyncio.gather(*(upload(page, own[done : done + at_a_time]) for page, own in visitors)))
            memory.append(psutil.Process(server.pid).memory_info().rss / 1e9)
            uploads, took = (done + at_a_time) * len(pages), time.perf_counter() - start
            show(f"Memory after {uploads} uploads (this round: {took:.0f} s)", memory[-1], "GB", under=2)
        wrong += sum(await asyncio.gather(*(audit(page, own) for page, own in visitors)))
    show("Errors and mixed-up results", wrong + server.output().count("Traceback"), under=0)
    later = (len(memory) - 1 - len(memory) // 2) * at_a_time * len(pages)  # every upload is kept, with its row
    show(
        "Growth for each later upload", 1000 * (memory[-1] - memory[len(memory) // 2]) / max(later, 1), "MB", under=0.5
    )


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--browsers", type=int, default=20)
    options.add_argument("--uploads", type=int, default=500)
    options.add_argument("--at-a-time", type=int, default=5)
    args = options.parse_args()
    output = subprocess.check_output([*PARTWISE, "explain", "--json", *common.bird_photos(args.data, args.uploads)])
    lines = [json.loads(line) for line in output.splitlines()]
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server:
        asyncio.run(run(server, [lines[n :: args.browsers] for n in range(args.browsers)], args.at_a_time))
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
