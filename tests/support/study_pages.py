"""Taking part in a study through a real page."""

import re

from playwright.sync_api import Locator, Page, expect

from support.studies import PASSWORD

ASKED = """form => [
    form.querySelector("h2").innerText,
    [...form.querySelectorAll("button.part")].map((part) => part.innerText),
    form.querySelector("[role=radiogroup]") !== null,
]"""


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=re.compile(rf"(^|\s){re.escape(name)}(,|$)"))


def heading(page: Page, name: str) -> Locator:
    return page.get_by_role("heading", name=name, exact=True)


def at_step(page: Page, position: int) -> None:
    expect(page.locator(f'form[data-position="{position}"]')).to_be_visible()


def agree(page: Page) -> None:
    page.get_by_role("button", name="I agree").click()


def fill_in(page: Page) -> None:
    """Follows an attention check. Otherwise ranks as shown, gives a 4, or accepts the verdict."""
    question, shown, has_scale = page.locator("form").evaluate(ASKED)
    dictated = re.search(r"in this order: (.*)\.", question)
    for name in dictated[1].split(", ") if dictated else shown:
        page.get_by_role("button", name=name.strip(), exact=True).click()
    if has_scale:
        asked = re.search(r"(?:give this one a |choose “)(\d|[^”]+)", question)
        (page.get_by_role("radio", name=asked[1]) if asked else page.get_by_role("radio").nth(3)).check()


def answer_steps(page: Page, positions: range) -> None:
    for position in positions:
        at_step(page, position)
        fill_in(page)
        page.get_by_role("button", name="Next", exact=True).click()


def sign_in(page: Page, password: str = PASSWORD) -> None:
    page.get_by_label("Researcher's password", exact=True).fill(password)
    page.get_by_role("button", name="Sign in").click()
