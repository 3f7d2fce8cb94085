"""These share a server of their own: the first test needs one that nobody has visited, and the second kills it."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from partwise.study.storage import records
from partwise.study.storage.database import Database
from support.server import Server
from support.studies import open_study, synthetic_study
from support.study_pages import answer_steps, at_step, fill_in, sign_in

TRICKY = "<b>x</b> *y* :red[z] $a$"
STEPS = 9  # instructions, practice, two rankings and a check; instructions, two ratings and a check


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Server(home=tmp_path_factory.mktemp("participants")) as running:
        yield running


@pytest.fixture
def database(server):
    with closing(Database(server.home / "studies.sqlite")) as opened:
        yield opened


@pytest.fixture
def study(database):
    concepts = ["head", TRICKY, "tail"]
    return open_study(database, synthetic_study(2, concepts, title=TRICKY, consent=TRICKY, completion="C0DE"))


@pytest.fixture
def link(server, study):
    return f"{server.url}/?study={study.token}"


def test_a_participant_cannot_open_other_pages_even_as_the_first_visit(server, study, link, page):
    for path in ("studies", "", "app", f"studies?study={'0' * 32}"):
        page.goto(f"{server.url}/{path}")
        heading = "This link leads to no study" if "?" in path else "Researchers only"
        expect(page.get_by_role("heading")).to_have_text([heading])
        expect(page.get_by_role("link", name="Studies")).to_have_count(0)
        expect(page.get_by_text("Page not found")).to_have_count(0)
        assert study.token not in page.content()
    page.goto(link.replace("/?", "/studies?"))
    expect(page.get_by_role("button")).to_have_text(["I agree, start", "I do not agree"])

    page.goto(f"{server.url}/studies")
    sign_in(page, "not the password")
    expect(page.get_by_text("That is not the password.")).to_be_visible()
    sign_in(page)
    expect(page.get_by_text(link)).to_be_visible()


def test_answers_survive_a_second_tab_a_double_click_and_a_killed_server(server, database, study, link, new_page):
    page, received = new_page(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    page.goto(f"{link}&PROLIFIC_PID=abc123&STUDY_ID=s&SESSION_ID=x")
    expect(page.get_by_text(TRICKY.split(":")[0])).to_have_count(2)  # the title and the consent, as typed
    page.get_by_role("button", name="I agree").dblclick()
    answer_steps(page, range(2))
    at_step(page, 2)

    other_tab = new_page()
    other_tab.goto(page.url)
    at_step(other_tab, 2)
    fill_in(page)
    page.get_by_role("button", name="Next", exact=True).dblclick()
    at_step(page, 3)
    answer_steps(other_tab, range(2, 3))
    at_step(other_tab, 3)
    other_tab.close()

    fill_in(page)
    server.kill()
    expect(page.get_by_text("Connecting")).to_be_visible()
    page.get_by_role("button", name="Next", exact=True).click()
    server.start()
    answer_steps(page, range(4, 5))
    at_step(page, 5)
    weights = [
        str(weight).encode() for item in records.records(database, study).items for weight in item.weights.values()
    ]
    assert not any(weight in frame for weight in weights for frame in received)

    answer_steps(page, range(5, STEPS))
    expect(page.get_by_text("C0DE")).to_be_visible()
    assert any(weight in frame for weight in weights for frame in received)
    gathered = records.records(database, study)
    assert [(p.completed, p.failed_checks, p.prolific["PROLIFIC_PID"]) for p in gathered.participants] == [
        (True, 0, "abc123")
    ]
    assert [recorded.rating for recorded in gathered.answers] == [4, 4]
