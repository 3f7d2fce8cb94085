import json

from playwright.sync_api import expect

from partwise.cli import main
from support.pages import chart, choose, downloaded
from support.studies import PASSWORD
from support.study_pages import agree, answer_steps, at_step

STEPS = 9  # instructions, practice, two rankings and a check; instructions, two ratings and a check


def test_a_study_is_created_taken_with_a_reload_midway_and_read(toy_folder, toys, serve, page, new_page, capsys):
    page.goto(f"{serve('--model', toy_folder, '--data', toys).url}/studies")
    choose(page, "Model", "toys")
    page.get_by_label("Photos in the study").fill("2")
    page.get_by_label("Completion code or URL").fill("THANKS")
    page.get_by_role("button", name="Create the study").click()
    expect(page.get_by_text("Photos per person can be only 2, not 60")).to_be_visible()
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Set the password and open the study").click()
    expect(page.get_by_role("button", name="Close the study")).to_be_visible()

    participant = new_page()
    participant.goto(page.locator("pre code").inner_text())
    agree(participant)
    answer_steps(participant, range(3))
    at_step(participant, 3)
    participant.reload()
    answer_steps(participant, range(3, STEPS))
    expect(participant.get_by_text("THANKS")).to_be_visible()

    expect(page.get_by_test_id("stMetric").filter(has_text="Completed")).to_contain_text("1")
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_test_id("stMetric").filter(has_text="Mean rating")).to_contain_text("4.00")
    expect(page.get_by_text("Chance: 66.7%")).to_be_visible()
    expect(chart(page, "?")).to_have_count(3)
    page.get_by_role("tab", name="Export").click()
    assert main(["study", "report", str(downloaded(page, "answers.csv")), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean_rating"] == 4
