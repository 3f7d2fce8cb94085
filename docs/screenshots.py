"""Takes the manual's screenshots again, in Chromium: `make screenshots`. They show only the shipped samples."""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from support.pages import drag, go_to, settle, tree_rows  # noqa: E402
from support.server import Server  # noqa: E402

WIDTH = 1280


def save(page: Page, name: str, height: int, top: int = 0) -> None:
    page.set_viewport_size({"width": WIDTH, "height": top + height})
    page.mouse.move(0, 0)
    settle(page)
    page.get_by_test_id("stSkeleton").first.wait_for(state="hidden")
    page.wait_for_timeout(2500)  # for the charts to be drawn
    shot = page.screenshot(clip={"x": 0, "y": top, "width": WIDTH, "height": height})
    (DOCS / "images").mkdir(exist_ok=True)
    Image.open(io.BytesIO(shot)).convert("RGB").save(DOCS / "images" / f"{name}.webp", quality=88)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(server.url)
        tree_rows(page).first.wait_for()
        save(page, "explain", 1130)
        page.goto(f"{server.url}/?sample=least-flycatcher")
        tree_rows(page).first.wait_for()
        top = round(page.get_by_text("Why not Acadian").bounding_box()["y"]) - 16
        save(page, "what-if", 1500, top)
        for title, height in (("Hierarchy", 900), ("Concepts", 780), ("Evaluation", 720)):
            go_to(page, title)
            save(page, title.lower(), height)
        page.goto(f"{server.url}/?sample=red-winged-blackbird&tool=repaint")
        page.get_by_role("radio", name="Erase").check()
        page.get_by_role("slider", name="Brush size").fill("4")
        drag(page.locator(".brush canvas"), (0.33, 0.38), (0.52, 0.42), (0.3, 0.52), (0.52, 0.56))
        page.get_by_text("repainted by hand").wait_for()
        save(page, "repaint", 800)
        page.goto(f"{server.url}/present?sample=blue-jay&step=5")
        save(page, "present", 720)
        page.goto(f"{server.url}/?model=faces&sample=two-portraits&face=2")
        tree_rows(page).first.wait_for()
        save(page, "faces", 960)


if __name__ == "__main__":
    main()
