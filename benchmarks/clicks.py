"""How long each kind of click takes to be answered, in Chromium on the same machine as the server.

    python benchmarks/clicks.py --data DIR

The page times itself: from the mouse's release to the frame in which the answer is there.
"""

import itertools
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import common
import psutil
from common import show
from playwright.sync_api import Locator, Page, Playwright, sync_playwright

from partwise import cli
from support.pages import expand, go_to, settle
from support.server import Server, chromium

REPEATS = 6
NODE_HEADING = ".st-key-node-panel h3"
STOPWATCH = """selector => {
    const read = () => [...document.querySelectorAll(selector)].map(each => each.textContent).join();
    const before = read();
    window.answered = new Promise((resolve, reject) => addEventListener("pointerup", ({timeStamp}) => {
        setTimeout(() => reject(`The click did not change ${selector}`), 20_000);
        const changed = () => read() && read() !== before;
        const watch = () => changed() ? resolve(performance.now() - timeStamp) : requestAnimationFrame(watch);
        watch();
    }, {once: true, capture: true}));
}"""


def time_clicks(page: Page, name: str, answer: str, click: Callable[[int], object]) -> None:
    """`answer` selects the text that the click changes, as far down the page as it changes any."""
    waits = []
    for turn in range(REPEATS):
        if not page.url.startswith("file:"):
            settle(page)
        page.wait_for_timeout(700)
        page.evaluate(STOPWATCH, answer)
        click(turn)
        waits.append(page.evaluate("window.answered") / 1000)
    show(f"{name} (slowest {max(waits):.2f})", statistics.median(waits), "s", under=0.5)


def in_turn(*targets: Locator) -> Callable[[int], object]:
    return lambda turn: targets[turn % len(targets)].click()


def picking(page: Page, label: str) -> Callable[[int], object]:
    def pick(turn: int) -> None:
        page.get_by_role("combobox", name=label).press("ArrowDown")
        page.get_by_role("option", selected=False).nth(1).click()

    return pick


def group_clicker(page: Page) -> Callable[[int], object]:
    def click_group(turn: int) -> None:
        if (whole := page.get_by_role("button", name="Whole tree")).is_enabled():
            whole.press("Enter")  # by key, since the stopwatch starts at the mouse's release
            page.wait_for_timeout(700)
        page.locator(".pw-tip[aria-expanded] .pw-name").nth(next(groups)).click()

    groups = itertools.cycle(range(5))  # beside photos, there is room for few names
    return click_group


def time_hierarchy(page: Page, note: str = "") -> None:
    """All 200 leaves are drawn. The drawing answers by itself, and the server then fills in the panel."""
    click_group = group_clicker(page)
    time_clicks(page, f"Tree{note}: a node, in the drawing", ".pw-caption b", click_group)
    time_clicks(page, f"Tree{note}: a node, in the panel", NODE_HEADING, click_group)
    expand(page, "Could the tree decide by itself?")
    rules = in_turn(page.get_by_text("(NBDT, soft):"), page.get_by_text("The tree retells the verdict:"))
    time_clicks(page, f"Tree{note}: a rule", ".pw-questions", rules)


def time_gallery(data: Path, playwright: Playwright) -> None:
    """On a server of its own: with data, Explain also reads training photos in the background."""
    with tempfile.TemporaryDirectory() as home, Server("--data", data, home=Path(home)) as server:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        page.set_default_timeout(300_000)
        page.goto(f"{server.url}/gallery")
        outcomes = (page.get_by_role("radio", name=name, exact=True) for name in ("Right", "All"))
        time_clicks(page, "Gallery: the right ones, or all", ".gallery b", in_turn(*outcomes))
        time_clicks(page, "Gallery: a class", ".gallery b", picking(page, "True class"))
        go_to(page, "Hierarchy")
        time_hierarchy(page, ", with photos")


def time_report(data: Path, page: Page) -> None:
    """In one saved file of ten test photos, drawn at random."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "ten.html")
        cli.main(["explain", *map(str, common.bird_photos(data, 10)), "--combined-report", str(saved)])
        show("A report of ten photos", saved.stat().st_size / 1e6, "MB", under=5)
        page.goto(saved.as_uri())
        head = in_turn(page.get_by_role("button", name="head", exact=True))
        time_clicks(page, "The report: a part off or on", ".open .bars .value", head)
        time_clicks(page, "The report: a node", ".pw-caption b", group_clicker(page))


def main() -> int:
    data = common.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 1366, "height": 900})
        page.goto(server.url)
        questions = page.locator(".pw-questions [data-node]")

        def button(name: str) -> Locator:
            return page.get_by_role("button", name=name, exact=True)

        def radio(name: str) -> Locator:
            return page.get_by_role("radio", name=name)

        time_clicks(page, "Explain: another sample", "h1", in_turn(radio("Blue Jay"), radio("Cedar Waxwing")))
        time_clicks(page, "Explain: a part off or on", ".bars .value", in_turn(button("head")))
        time_clicks(page, "Explain: a rival", ".summary", picking(page, "Why not"))
        time_clicks(page, "Explain: a question of the path", NODE_HEADING, in_turn(questions.first, questions.nth(1)))
        go_to(page, "Hierarchy")
        time_hierarchy(page)
        go_to(page, "Concepts")
        time_clicks(page, "Parts: a part", ".ytick", picking(page, "Part"))
        time_clicks(page, "Parts: a species", ".bartext", picking(page, "Class"))
        go_to(page, "Evaluation")
        button("Look closer").first.click()
        tabs = [page.get_by_role("tab").nth(number) for number in (2, 3, 4, 5, 0)]  # those with a chart
        time_clicks(page, "Evaluation: each tab", '[role="tabpanel"]:not([inert]) .chart-title', in_turn(*tabs))
        go_to(page, "Compare")
        time_clicks(page, "Compare: another photo", ".bars .value", picking(page, "Second photo"))
        go_to(page, "Present")
        next_back = in_turn(*[page.get_by_role("button", name=name) for name in ["Next"] * 3 + ["Back"] * 3])
        time_clicks(page, "Present: a step", "h1", next_back)
        show("The server's memory", psutil.Process(server.pid).memory_info().rss / 1e9, "GB", under=1.5)
        time_report(data, page)
        time_gallery(data, playwright)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
