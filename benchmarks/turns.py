"""How long one visitor's upload takes behind another's heavy work, against its time on an idle server.

    python benchmarks/turns.py --data DIR [--batch 200]

The heavy work is a photo of 200 faces, then explaining every one of them, and a batch of bird photos. An upload is
timed in Chromium, from choosing the file to its partition on the page.
"""

import statistics
import sys
import tempfile
import time
from itertools import count, product
from pathlib import Path

import common
from common import SAMPLES, show
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from partwise.images import encode
from support.pages import as_file, settle, upload
from support.server import Server, chromium

REPEATS = 5
GOAL = 3
COLUMNS, ROWS, SIDE = 20, 10, 200
PORTRAIT = SAMPLES / "faces" / "grace-hopper.jpg"
HEAD = (110, 50, 420, 360)  # in that portrait

_numbers = count()


def crowd_photo() -> bytes:
    head = Image.open(PORTRAIT).crop(HEAD).resize((SIDE, SIDE))
    photo = Image.new("RGB", (COLUMNS * SIDE, ROWS * SIDE))
    for column, row in product(range(COLUMNS), range(ROWS)):
        photo.paste(head, (column * SIDE, row * SIDE))
    return encode(photo)


def timed_upload(page: Page, photo: Path) -> float:
    name = f"{next(_numbers)}.jpg"
    settle(page)
    start = time.perf_counter()
    upload(page, as_file(name, photo.read_bytes()))
    page.get_by_alt_text(f"The partition of {name}").wait_for()
    return time.perf_counter() - start


def idle_time(page: Page, photo: Path) -> float:
    seconds = statistics.median([timed_upload(page, photo) for _ in range(REPEATS + 1)][1:])
    show(f"An upload of {photo.name} to an idle server", seconds, "s")
    return seconds


def slowest_while_busy(page: Page, photo: Path, busy: Page) -> float:
    """Only uploads that began while the other visitor's work was going on are counted."""
    progress = busy.get_by_text("more to read")
    progress.wait_for()
    waits = [timed_upload(page, photo)]
    while len(waits) < REPEATS and progress.is_visible():
        waits.append(timed_upload(page, photo))
    return max(waits)


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--batch", type=int, default=200)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu"])
        visitor, busy = browser.new_page(), browser.new_page()

        def open_model(model: str) -> None:
            for page in (visitor, busy):
                page.set_default_timeout(600_000)
                page.goto(f"{server.url}/?model={model}")
                settle(page)

        open_model("faces")
        idle = idle_time(visitor, PORTRAIT)
        upload(busy, as_file("crowd.jpg", crowd_photo()))
        busy.get_by_text("Reading your photo").or_(busy.get_by_text("faces found")).wait_for()
        show("Behind a photo of 200 faces", timed_upload(visitor, PORTRAIT) / idle, "× idle", under=GOAL)
        found = int(busy.get_by_text("faces found").inner_text().split()[0])
        show("Faces found in it", found, over=COLUMNS * ROWS)
        busy.get_by_text("Your uploads").click()
        show(
            "While all its faces are explained",
            slowest_while_busy(visitor, PORTRAIT, busy) / idle,
            "× idle",
            under=GOAL,
        )
        busy.get_by_text("more to read").wait_for(state="hidden")

        open_model("birds")
        bird = SAMPLES / "birds" / "blue-jay.jpg"
        idle = idle_time(visitor, bird)
        upload(busy, *common.bird_photos(args.data, args.batch))
        show(
            f"Behind a batch of {args.batch} photos",
            slowest_while_busy(visitor, bird, busy) / idle,
            "× idle",
            under=GOAL,
        )
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
