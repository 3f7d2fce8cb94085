"""The manual's set-up for the internet, whole: nginx with HTTPS on a port other than 443, and PostgreSQL."""

import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from partwise.cli import main
from partwise.study.storage import password, studies
from partwise.study.storage.database import Database
from support.pages import downloaded
from support.studies import PASSWORD, synthetic_study
from support.study_pages import agree, answer_steps, at_step, button, sign_in
from support.study_servers import browser_for_host, nginx, postgres_schema


@pytest.fixture
def database_url():
    with postgres_schema() as url:
        yield url


@pytest.fixture
def visitor(browser):
    with closing(browser_for_host(browser)) as own:

        def new_page():
            page = own.new_page(ignore_https_errors=True)
            page.set_default_timeout(60_000)
            return page

        yield new_page


def test_a_study_runs_through_nginx_on_postgresql(database_url, serve, visitor, tmp_path, capsys):
    with closing(Database(database_url)) as database:
        password.set_password(database, PASSWORD)
        studies.save(database, synthetic_study(1, ["head", "tail"], attention_checks=0, completion="C0DE"))
    server = serve(env={"PARTWISE_DATABASE_URL": database_url})
    with nginx(tmp_path, server.port) as address:
        researcher, participant = visitor(), visitor()
        researcher.goto(f"{address}/studies")
        sign_in(researcher)
        button(researcher, "Open the study").click()
        expect(button(researcher, "Close the study")).to_be_visible()
        expect(researcher.get_by_text("On Prolific, give this link")).to_be_visible()
        link = researcher.locator("pre code").inner_text()
        assert link.startswith(f"{address}/?study=")

        participant.goto(f"{link}&PROLIFIC_PID=simulated")
        agree(participant)
        answer_steps(participant, range(3))
        at_step(participant, 3)
        participant.goto(link)
        button(participant, "Continue where I left off").click()
        answer_steps(participant, range(3, 5))
        expect(participant.get_by_text("C0DE")).to_be_visible()

        researcher.goto(f"{address}/studies?study-tab=Export")
        assert main(["study", "report", str(downloaded(researcher, "answers.csv")), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["mean_rating"] == 4
        button(participant, "Withdraw").click()
        button(participant, "Withdraw and delete my answers").click()
        expect(participant.get_by_text("return your submission")).to_be_visible()
        assert "P001" not in downloaded(researcher, "answers.csv").read_text()
        cookies = [cookie for page in (researcher, participant) for cookie in page.context.cookies()]
        assert [cookie["secure"] for cookie in cookies if cookie["name"].startswith("partwise-")] == [True, True]
    assert not list(server.home.glob("*.sqlite*"))
