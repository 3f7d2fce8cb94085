"""How long each kind of click takes to be answered, in Chromium on the same machine as the server.

    python benchmarks/clicks.py --data DIR

The page times itself: from the mouse's release to the frame in which the answer is there.
"""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import common
import psutil
from common import show
from playwright.sync_api import Locator, Page, Playwright, sync_playwright

from support.pages import click_row, go_to, settle, tree_rows
from support.server import Server

REPEATS = 6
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


def time_gallery(data: Path, playwright: Playwright) -> None:
    """On a server of its own: with data, Explain also reads training photos in the background."""
    with tempfile.TemporaryDirectory() as home, Server("--data", data, home=Path(home)) as server:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        page.goto(f"{server.url}/gallery")
        confusion, clear = (page.get_by_role("button", name=name).first for name in ("→", "Clear the filters"))
        time_clicks(page, "Gallery: a confusion, or all", ".gallery b", in_turn(confusion, clear))
        time_clicks(page, "Gallery: a class", ".gallery b", picking(page, "True class"))


def main() -> int:
    data = common.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as home, Server(home=Path(home)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 900})
        page.goto(server.url)
        rows, heading, outline = tree_rows(page), ".st-key-node-panel h3", ".row"

        def button(name: str) -> Locator:
            return page.get_by_role("button", name=name, exact=True)

        def radio(name: str) -> Locator:
            return page.get_by_role("radio", name=name)

        time_clicks(page, "Explain: another sample", "h1", in_turn(radio("Blue Jay"), radio("Cedar Waxwing")))
        time_clicks(page, "Explain: a concept off or on", ".bars .value", in_turn(button("head")))
        time_clicks(page, "Explain: a rival", ".likeness th", picking(page, "Why not"))
        time_clicks(page, "Explain: a tree node", heading, lambda turn: click_row(page, rows.nth(-1 - turn % 2)))
        go_to(page, "Hierarchy")
        time_clicks(page, "Hierarchy: open or close all", outline, in_turn(button("Open all"), button("Close all")))
        button("Open all").click()
        rules = in_turn(page.get_by_text("NBDT, soft:"), page.get_by_text("Exact, soft:"))
        time_clicks(page, "Hierarchy, 200 leaves open: a rule", outline, rules)
        time_clicks(page, "Hierarchy, 200 leaves open: a node", heading, lambda turn: click_row(page, rows.nth(turn)))
        click_row(page, rows.nth(1))  # the first click only selects it
        time_clicks(page, "Hierarchy, 200 leaves open: a branch", outline, lambda turn: click_row(page, rows.nth(1)))
        time_clicks(page, "Hierarchy, 200 leaves open: a search", heading, picking(page, "Search for a class"))
        go_to(page, "Concepts")
        time_clicks(page, "Concepts: a concept", ".ytick", in_turn(radio("tail"), radio("head")))
        time_clicks(page, "Concepts: a species", ".bartext", picking(page, "Class"))
        go_to(page, "Evaluation")
        tabs = [page.get_by_role("tab").nth(number) for number in range(1, 7)]
        time_clicks(page, "Evaluation: each tab", '[role="tabpanel"]:not([inert]) .chart-title', in_turn(*tabs))
        go_to(page, "Compare")
        time_clicks(page, "Compare: another photo", ".bars .value", picking(page, "Second photo"))
        go_to(page, "Present")
        next_back = in_turn(*[page.get_by_role("button", name=name) for name in ["Next"] * 3 + ["Back"] * 3])
        time_clicks(page, "Present: a step", "h1", next_back)
        show("The server's memory", psutil.Process(server.pid).memory_info().rss / 1e9, "GB", under=1.5)
        time_gallery(data, playwright)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
