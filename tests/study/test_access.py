"""Who may see what. tests/browser proves the same from outside."""

import json

import pytest
import sqlalchemy as sa
from streamlit.testing.v1 import AppTest

from partwise.study.storage import password, records, sign_ins, studies, visits
from partwise.study.storage.studies import Status
from partwise_dashboard.server.access import Role, addressed_locally, public_models, role
from partwise_dashboard.visitor import link_problem, link_to
from support.studies import PASSWORD, careless, open_study, synthetic_study, take_part

OWNER, GUEST, PARTICIPANT = Role
HERE = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}
TUNNEL = {"Host": "demo.example.org", "Origin": "https://demo.example.org"}

# The request's headers, the address that the server listens on, and whether that counts as local.
REQUESTS = {
    "localhost": (HERE, "localhost", True),
    "IPv4": ({"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501"}, "127.0.0.1", True),
    "IPv6": ({"host": "[::1]:8501", "origin": "http://[::1]:8501"}, "::1", True),
    "another port, forwarded by ssh": ({"Host": "LOCALHOST:9000"}, "localhost", True),
    "a tunnel": (TUNNEL, "localhost", False),
    "a tunnel that rewrites Host": (TUNNEL | {"Host": "localhost:8501"}, "localhost", False),
    "a name that only starts alike": ({"Host": "localhost.example.org"}, "localhost", False),
    "the manual's proxy": (TUNNEL | {"X-Forwarded-For": "127.0.0.1"}, "localhost", False),
    "a proxy that rewrites both": (HERE | {"X-Forwarded-For": "127.0.0.1"}, "localhost", False),
    "one that only names the scheme": (HERE | {"x-forwarded-proto": "https"}, "localhost", False),
    "one that follows the standard": (HERE | {"Forwarded": "for=unknown"}, "localhost", False),
    "a server on the network": (HERE, "0.0.0.0", False),
    "a server started some other way": (HERE, "", False),
    "no Host": ({}, "localhost", False),
    "a broken Host": ({"Host": "[::1"}, "localhost", False),
}
# Local, password set, signed in; the role with no study open, and with one.
ROLES = [
    (True, False, False, OWNER, OWNER),
    (False, False, False, GUEST, PARTICIPANT),
    (False, False, True, GUEST, PARTICIPANT),
    (True, True, False, GUEST, PARTICIPANT),
    (False, True, False, GUEST, PARTICIPANT),
    (True, True, True, OWNER, OWNER),
    (False, True, True, OWNER, OWNER),
]


@pytest.mark.parametrize(("headers", "listening_on", "local"), REQUESTS.values(), ids=REQUESTS)
def test_which_requests_are_local(headers, listening_on, local):
    assert addressed_locally(headers, listening_on) is local


@pytest.mark.parametrize(("local", "has_password", "signed_in", "quiet", "during_a_study"), ROLES)
def test_who_has_which_role(local, has_password, signed_in, quiet, during_a_study):
    facts = {"local": local, "has_password": has_password, "signed_in": signed_in}
    assert [role(**facts, study_open=is_open) for is_open in (False, True)] == [quiet, during_a_study]


def test_a_model_trained_into_the_shipped_models_folder_is_still_the_owners(monkeypatch, tmp_path):
    folders = {name: tmp_path / name for name in ("birds", "birds-pooled", "faces", "faces-pooled", "mine")}
    monkeypatch.setattr("partwise_dashboard.server.access.shipped_models", lambda: folders)
    assert list(public_models()) == ["birds", "faces", "birds-pooled", "faces-pooled"]


def dashboard():
    from unittest import mock

    import streamlit as st

    from partwise_dashboard import entrance
    from partwise_dashboard.session import state
    from partwise_dashboard.views.studies import page

    with mock.patch("partwise_dashboard.navigation.run", lambda: (state.begin(), st.title("Admitted"), page.render())):
        entrance.render()


@pytest.fixture
def visit(monkeypatch):
    monkeypatch.setattr("streamlit.runtime.context.ContextProxy.headers", HERE)
    monkeypatch.setattr("partwise_dashboard.server.secret.is_among", lambda cookies: True)

    def open_page(host: str = "localhost", **query: str) -> AppTest:
        monkeypatch.setenv("PARTWISE_DASHBOARD", json.dumps({"host": host}))
        page = AppTest.from_function(dashboard, default_timeout=60)
        page.query_params.update(query)
        return page.run()

    return open_page


def titles(page: AppTest) -> list[str]:
    assert not page.exception
    return [heading.value for heading in [*page.title, *page.header]]


def press(page: AppTest, label: str) -> AppTest:
    return next(button for button in page.button if button.label == label).click().run()


def sign_in(page: AppTest) -> AppTest:
    page.text_input[0].set_value(PASSWORD)
    return press(page, "Sign in")


def test_looking_around_creates_no_database(visit, home):
    assert titles(visit()) == ["Admitted", "Studies"]
    assert titles(visit(study="0" * 32)) == ["This link leads to no study"]
    assert not home.exists()


def test_a_public_server_without_a_password_lets_nobody_manage_studies_or_set_one(visit):
    page = visit(host="0.0.0.0")
    assert titles(page) == ["Admitted", "Researchers only"]
    assert (page.code[0].value, len(page.text_input)) == ("partwise study password", 0)


def test_opening_a_study_sets_a_password_and_locks_everyone_else_out(visit, local):
    studies.save(local, synthetic_study())
    researcher, bystander = visit(), visit()
    for field in researcher.text_input:
        field.set_value(PASSWORD)
    assert titles(press(researcher, "Set the password and open the study")) == ["Admitted", "Studies"]
    assert studies.every(local)[0].status == Status.OPEN
    assert titles(bystander.run()) == ["Researchers only"]


def test_closing_frees_the_other_pages_but_not_the_results(visit, local):
    open_study(local, synthetic_study())
    press(sign_in(visit()), "Close the study")
    assert titles(visit()) == ["Admitted", "Researchers only"]


def test_a_new_password_signs_everyone_out(visit, local):
    open_study(local, synthetic_study())
    page = sign_in(visit())
    assert titles(page) == ["Admitted", "Studies"]
    password.set_password(local, "another long password")
    assert titles(page.run()) == ["Researchers only"]


def test_a_failing_database_admits_nobody_and_tells_only_the_researcher_why(visit, local):
    study = open_study(local, synthetic_study())
    with local.write() as connection:
        connection.execute(sa.text("ALTER TABLE studies RENAME TO lost"))
    pages = [visit(), visit(host="0.0.0.0"), visit(study=study.token)]
    assert [titles(page) for page in pages] == [[]] * 3
    assert ["no such table" in page.error[0].value for page in pages] == [True, False, False]


@pytest.mark.parametrize(
    ("status", "heading"),
    [(Status.DRAFT, "This study has not opened yet"), (Status.CLOSED, "This study is closed")],
)
def test_a_study_that_is_not_open_turns_people_away(visit, local, status, heading):
    study = open_study(local, synthetic_study())
    halfway = take_part(local, study, steps=3)
    studies.set_status(local, study, status)
    assert titles(visit(study=study.token)) == titles(visit(study=study.token, resume=halfway.token)) == [heading]


def test_only_someone_who_finished_gets_the_code_even_after_closing(visit, local):
    study = open_study(local, synthetic_study(completion="C0DE"))
    finished, halfway = take_part(local, study), take_part(local, study, steps=3)
    studies.set_status(local, study, Status.CLOSED)
    codes = [[code.value for code in visit(study=study.token, resume=v.token).code] for v in (finished, halfway)]
    assert codes == [["C0DE"], []]


def test_an_exclusion_can_be_reversed_on_the_results_tab(visit, local):
    study = open_study(local, synthetic_study())
    take_part(local, study, careless)
    page = sign_in(visit())
    page.session_state["study-tab"] = "Results"
    assert "Every participant is excluded" in page.run().error[0].value
    page.multiselect[1].select("P001")
    page.session_state["study-tab"] = "Results"
    press(page, "Save exclusions")
    assert not records.people(local, study)[0].excluded


@pytest.mark.parametrize("status", list(Status))
def test_any_page_of_a_shared_computers_study_signs_the_researcher_out(visit, local, status):
    study = open_study(local, synthetic_study(shared_computer=True))
    resumed, handed_over = take_part(local, study, steps=2), take_part(local, study)
    visits.hand_over(local, handed_over)
    studies.set_status(local, study, status)
    for resume in ("", resumed.token, handed_over.token):
        page, token = visit(study=study.token, resume=resume), sign_ins.begin(local)
        page.session_state["researcher-token"] = token
        assert not page.run().exception
        assert not sign_ins.standing(local, token).signed_in


@pytest.mark.parametrize(
    ("url", "base_path", "home"),
    [
        ("http://localhost:8501", "", "http://localhost:8501"),
        ("http://studies", "", "http://studies"),
        ("https://example.org/studies", "", "https://example.org"),
        ("https://example.org/lab", "lab", "https://example.org/lab"),
        ("https://example.org/lab", "", "https://example.org/lab"),  # a proxy strips it
        ("https://example.org/lab/studies", "lab", "https://example.org/lab"),
        ("https://example.org/studies", "/studies", "https://example.org/studies"),
    ],
)
def test_a_link_keeps_the_base_path_and_drops_the_page(url, base_path, home, monkeypatch):
    monkeypatch.setattr("streamlit.runtime.context.ContextProxy.url", url)
    monkeypatch.setattr("streamlit.get_option", {"server.baseUrlPath": base_path}.get)
    assert link_to("t") == f"{home}/?study=t"


@pytest.mark.parametrize(
    ("address", "problem"),
    [
        ("http://127.0.0.1:8501", "only on this computer"),
        ("http://localhost:8501", "only on this computer"),
        ("http://[::1]:8501", "only on this computer"),
        ("http://0.0.0.0:8501", "only on this computer"),
        ("https://192.168.1.5", "inside your own network"),
        ("http://lab-pc:8501", "inside your own network"),
        ("http://study.example.org", "not encrypted"),
    ],
)
def test_a_link_that_is_unfit_for_the_internet_is_called_so(address, problem):
    assert problem in link_problem(f"{address}/?study=0")
    assert link_problem("https://study.example.org:8443/?study=0") is None
