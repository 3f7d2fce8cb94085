"""Takes the manual's screenshots and the README's animation again, from the samples: `make screenshots`."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from partwise_dashboard.navigation import TITLES

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from support.pages import drag, go_to, settle  # noqa: E402
from support.server import Server, chromium  # noqa: E402

IMAGES = DOCS / "images"
WIDTH, SLIDES = 1280, 6


def shot(page: Page, height: int, top: int = 0) -> Image.Image:
    page.set_viewport_size({"width": WIDTH, "height": top + height})
    page.mouse.move(0, 0)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    page.get_by_test_id("stSkeleton").first.wait_for(state="hidden")
    page.wait_for_timeout(2000)  # for the charts to be drawn
    picture = page.screenshot(clip={"x": 0, "y": top, "width": WIDTH, "height": height})
    return Image.open(io.BytesIO(picture)).convert("RGB")


def save(page: Page, name: str, height: int, top: int = 0) -> None:
    settle(page)
    shot(page, height, top).save(IMAGES / f"{name}.webp", quality=88)


def explain(page: Page, address: str) -> None:
    page.goto(address)
    page.locator(".pw-questions").wait_for()


def save_story(page: Page, address: str) -> None:
    """The README's animation: Present's slides, as far as the path."""
    page.goto(f"{address}/present")
    page.get_by_role("button", name="Next").wait_for()
    frames = []
    for _ in range(SLIDES):
        frames.append(shot(page, 720))
        page.keyboard.press("PageDown")
    frames[4].save(IMAGES / "present.webp", quality=88)
    first, *rest = (frame.resize((960, 540), Image.Resampling.LANCZOS) for frame in frames[1:])
    first.save(IMAGES / "story.webp", save_all=True, append_images=rest, duration=3000, loop=0, quality=80)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        page.set_default_timeout(120_000)
        explain(page, server.owner_url)
        save(page, "explain", 1130)
        top = round(page.get_by_alt_text("The deciding spot").bounding_box()["y"]) - 70
        save(page, "what-if", 1400, top)
        for name, height in (("Hierarchy", 1000), ("Concepts", 860), ("Evaluation", 700)):
            go_to(page, name)
            page.get_by_role("heading", name=(title := TITLES.get(name, name)), exact=True).wait_for()
            save(page, title.lower(), height)
        page.goto(f"{server.url}/?tool=repaint")
        page.get_by_role("radio", name="Erase").check()
        page.get_by_role("slider", name="Brush size").fill("4")
        drag(page.locator(".brush canvas"), (0.45, 0.28), (0.6, 0.28), (0.36, 0.42), (0.58, 0.42), (0.36, 0.5))
        page.get_by_text("repainted by hand").first.wait_for()
        save(page, "repaint", 840)
        save_story(page, server.url)
        explain(page, f"{server.url}/?model=faces&sample=two-portraits&face=2")
        save(page, "faces", 960)


if __name__ == "__main__":
    main()
