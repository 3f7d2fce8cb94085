"""People and their browsers: Back, reloads, stale tabs and failing disks. One server serves them all."""

import csv
import io
import json
import re
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from partwise.study.arms import ARMS
from partwise.study.storage import backup, password, records, sign_ins, studies, visits
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Status
from support.pages import as_file, chart, choose, downloaded, expand, settle, upload
from support.server import Server
from support.studies import PASSWORD, careless, open_study, synthetic_study, take_part, traces
from support.study_pages import agree, answer_steps, at_step, button, fill_in, heading, sign_in

PARTS = ["head", "wing", "tail"]
STEPS = 5  # instructions, practice and a ranking; instructions and a rating
STOP_TIMERS = """() => {
    for (let id = setInterval(() => {}); id > 0; id--) clearInterval(id);
    window.setInterval = () => 0;
}"""
# The browser sets the pace at which a page looks for news. Waiting for that was a good part of these tests.
QUICK_TIMERS = """const every = window.setInterval;
window.setInterval = (action, ms, ...rest) => every(action, ms >= 3000 ? 1000 : ms, ...rest);"""
DESCRIBE = """form => {
    const rest = form.cloneNode(true), top = form.getBoundingClientRect().top, panel = form.querySelector("section");
    const all = (selector) => [...form.querySelectorAll(selector)];
    const place = (box) => [box.x, box.y - top, box.width, box.height].map(Math.round);
    rest.querySelector("section")?.replaceChildren();
    return {
        address: location.href,
        explanation: [panel?.innerText, all("section img").length],
        rest: rest.innerHTML,
        boxes: all("figure, section, label").map((node) => place(node.getBoundingClientRect())),
        // Less the pictures themselves, and the bars' lengths and signs.
        tags: all("*").map((node) => node.cloneNode().outerHTML.replace(/base64,[^"]*|width: [^"]*| against/g, "")),
    };
}"""


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Server(home=tmp_path_factory.mktemp("studies")) as running:
        yield running


@pytest.fixture(scope="module")
def database(server):
    with closing(Database(server.home / "studies.sqlite")) as opened:
        yield opened


@pytest.fixture
def begin(server, database):
    """Opens a short study, and gives it with its link."""

    def short_study(images=1, concepts=PARTS, **choices):
        study = open_study(database, synthetic_study(images, concepts, **{"attention_checks": 0, **choices}))
        return study, f"{server.url}/?study={study.token}"

    return short_study


@pytest.fixture
def manage(server, database, page):
    """Opens a study's tab, signed in by the cookie alone, or else through the form."""
    page.context.add_init_script(QUICK_TIMERS)

    def signed_in(study, tab="Run", by_form=False):
        if not by_form:
            name = f"partwise-researcher-{server.port}"
            page.context.add_cookies([{"name": name, "value": sign_ins.begin(database), "url": server.url}])
        page.goto(f"{server.url}/studies?study-number={study.id}&study-tab={tab}")
        if by_form:
            before = page.evaluate("document.cookie")
            sign_in(page)
            page.wait_for_function("before => document.cookie !== before", arg=before)  # a new tab needs it
        expect(heading(page, "Studies")).to_be_visible()

    return signed_in


def code_on(page):
    return page.get_by_text(re.compile(r"^\w{4}-\w{4}-\w{4}$")).first.inner_text()


def test_on_a_shared_computer_nothing_leads_into_an_earlier_session(begin, database, page):
    study, link = begin(shared_computer=True)
    page.goto(link)
    agree(page)
    answer_steps(page, range(4))
    at_step(page, 4)
    first_address = page.url
    button(page, "Leave the study").click()
    code = code_on(page)
    button(page, "Next participant").click()
    agree(page)
    answer_steps(page, range(1))
    at_step(page, 1)
    second_address = page.url
    for _ in range(2):
        page.go_back()
        expect(page).to_have_url(second_address)
        at_step(page, 1)
    page.goto(first_address)
    expect(button(page, "I agree")).to_be_visible()
    expect(button(page, "Continue where I left off")).to_have_count(0)

    # The second walks away without handing over, and a third starts.
    agree(page)
    at_step(page, 0)
    assert visits.find(database, study, second_address.rpartition("resume=")[2], {}).handed_over

    button(page, "Leave the study").click()
    button(page, "Withdraw and delete my answers").click()
    expect(heading(page, "You have withdrawn")).to_be_visible()
    assert [each.participant for each in records.records(database, study).answers] == ["P001"]

    studies.set_status(database, study, Status.CLOSED)
    button(page, "Next participant").click()
    expand(page, "Took part earlier")
    page.get_by_label("Your withdrawal code").fill(code.lower())
    button(page, "Withdraw with this code").click()
    expect(page.get_by_text("Your answers have been deleted")).to_be_visible()
    assert records.records(database, study).answers == []


def test_one_browser_is_one_participant_who_keeps_the_completion_code(begin, database, page):
    study, link = begin(completion="C0DE")
    early_tab = page.context.new_page()
    early_tab.goto(link)
    expect(button(early_tab, "I agree")).to_be_visible()
    page.goto(link)
    agree(page)
    answer_steps(page, range(2))
    at_step(page, 2)
    expect(heading(early_tab, "Welcome back")).to_be_visible()
    early_tab.close()

    page.reload()
    at_step(page, 2)
    page.go_back()
    button(page, "Continue where I left off").click()
    answer_steps(page, range(2, STEPS))
    expect(page.get_by_text("You can withdraw later")).to_be_visible()
    page.goto(link)
    expect(page.get_by_role("button")).to_have_text(["Continue where I left off"])
    button(page, "Continue where I left off").click()
    expect(page.get_by_text("C0DE")).to_be_visible()
    expect(button(page, "Withdraw")).to_be_visible()
    expect(button(page, "Next participant")).to_have_count(0)
    assert [person.completed for person in records.people(database, study)] == [True]


def test_a_phone_ranks_in_full_view_through_a_failure_and_withdraws_without_trace(begin, server, database, new_page):
    study, link = begin(concepts=["head", "wing", "breast", "back", "tail", "legs"])
    page = new_page(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    page.goto(f"{link}&PROLIFIC_PID=simulated-leaver")
    button(page, "I do not agree").tap()
    expect(page.get_by_text("return your submission")).to_be_visible()
    assert records.people(database, study) == []
    button(page, "Back to the study").tap()
    agree(page)
    answer_steps(page, range(2))
    at_step(page, 2)
    expect(button(page, "Next")).to_be_disabled()
    shown = [name.strip() for name in page.locator("button.part").all_inner_texts()]
    # With a keyboard: take the first part back, and choose it last.
    for key in ["Tab", "Space", "Space", *["Tab", "Space"] * 5, *["Shift+Tab"] * 5, "Enter"]:
        page.keyboard.press(key)
    order, next_button = page.get_by_text("Your order:"), button(page, "Next")
    for each in (order, next_button):
        expect(each).to_be_in_viewport(ratio=0.99)
    page.locator("form h2").scroll_into_view_if_needed()
    gap = "next => next.getBoundingClientRect().top - next.previousSibling.getBoundingClientRect().bottom"
    assert next_button.evaluate(gap) >= 0

    with database.write() as connection:
        connection.execute(sa.text("ALTER TABLE steps RENAME TO lost"))
    try:
        next_button.tap()
        expect(page.get_by_text("cannot save or load just now")).to_be_visible()
    finally:
        with database.write() as connection:
            connection.execute(sa.text("ALTER TABLE lost RENAME TO steps"))
    button(page, "Try again").tap()
    at_step(page, 3)
    (recorded,) = records.records(database, study).answers
    assert list(recorded.concepts) == shown[1:] + shown[:1]

    secrets = "simulated-leaver", page.url.rpartition("resume=")[2][:32]
    assert all(traces(server.home, secret) for secret in secrets)
    button(page, "Leave the study").tap()
    button(page, "Withdraw and delete my answers").tap()
    expect(page.get_by_text("return your submission")).to_be_visible()
    assert traces(server.home, *secrets) == []


def test_an_open_export_tab_serves_only_what_is_true_now_to_someone_signed_in(begin, database, manage, page, tmp_path):
    study, _ = begin()
    leaver, _ = (take_part(database, study, prolific={"PROLIFIC_PID": pid}) for pid in ("simulated-a", "simulated-b"))
    manage(study)
    expand(page, "Private files")
    assert "simulated-a" in downloaded(page, "prolific-ids.csv").read_text()
    expect(page.get_by_text("are still paid")).to_be_visible()
    visits.withdraw(database, leaver)
    assert re.findall("simulated-.", downloaded(page, "prolific-ids.csv").read_text()) == ["simulated-b"]

    saved = downloaded(page, "Back up all studies")
    assert b"simulated-a" not in saved.read_bytes()
    with closing(Database(tmp_path / "restored.sqlite")) as restored:
        backup.restore(restored, saved)
        again = records.records(restored, studies.by_token(restored, study.token))
    assert again.answers == records.records(database, study).answers

    page.get_by_role("tab", name="Export").click()
    published = page.get_by_test_id("stDownloadButton")
    expect(published).to_contain_text(["answers.csv", "answers.json", "protocol.json", "report.html"])
    expect(published).to_have_count(4)
    rows = csv.DictReader(io.StringIO(downloaded(page, "answers.csv").read_text()))
    assert {row["participant"] for row in rows} == {"P002"}

    # With its timers stopped, as in a background tab, the page does not notice what follows.
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    page.evaluate(STOP_TIMERS)
    settle(page)
    password.set_password(database, PASSWORD)
    button(page, "answers.csv").click()
    expect(page.get_by_text("Failed to generate file")).to_be_visible()
    assert downloads == []


def test_a_reload_keeps_the_researcher_signed_in_and_signing_out_locks_every_tab(begin, manage, page):
    study, _ = begin()
    begin()
    manage(study, by_form=True)
    expect(page.get_by_text("This link works only on this computer")).to_be_visible()
    page.get_by_role("tab", name="Export").click()
    expect(button(page, "answers.csv")).to_be_visible()
    page.reload()
    protocol = json.loads(downloaded(page, "protocol.json").read_text())
    assert protocol["status"] == "open"
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    button(other_tab, "Sign out").click()
    for tab in (other_tab, page):
        expect(heading(tab, "Researchers only")).to_be_visible()


def test_exclusions_are_saved_while_people_join_and_results_follow(begin, database, manage, page):
    study, _ = begin(attention_checks=1)
    for _ in range(2):
        take_part(database, study)
    page.route("**/PlotlyChart*.js", lambda _: None)  # the charts take long to load, and have their own tests
    manage(study, "Results")
    expand(page, "Exclusions")
    choose(page, "Exclude", "P002")
    page.keyboard.press("Escape")
    picked = page.get_by_test_id("stMultiSelect").get_by_text("P002")
    expect(picked).to_be_visible()
    take_part(database, study, careless)
    expect(page.get_by_text("Participants: 2, and 1 excluded")).to_be_visible()
    expect(picked).to_be_visible()
    take_part(database, study)
    button(page, "Save exclusions").click()
    expect(page.get_by_text("Participants: 2, and 2 excluded")).to_be_visible()
    assert [person.excluded for person in records.people(database, study)] == [False, True, True, False]


def test_a_copy_keeps_what_is_typed_and_two_clicks_delete_only_it(begin, database, manage, page):
    study, _ = begin()
    bystander, sockets = studies.copy(database, study), []
    page.on("websocket", lambda socket: sockets.append(socket))
    manage(study, "Edit")
    page.get_by_label("Completion code or URL").fill("LATE")
    button(page, "Save the code").click()
    expect(page.get_by_text("The code is saved.")).to_be_visible()
    assert studies.by_token(database, study.token).protocol.design.completion == "LATE"

    button(page, "Copy as a new draft").click()
    page.get_by_label("Title").fill(" ")
    button(page, "Save the draft").click()
    expect(page.get_by_text("The study's title should have at least 1 character.")).to_be_visible()
    page.get_by_label("Title").fill("Second try")
    consent = page.get_by_role("textbox", name="Consent text")
    consent.clear()
    # The server has it after a pause, with the cursor still in the text.
    with sockets[-1].expect_event("framereceived", lambda frame: b"Typed with care." in frame):
        consent.press_sequentially("Typed with care.", delay=30)  # while the page takes in the title
    page.reload()
    expect(consent).to_have_value("Typed with care.")
    expect(page.get_by_label("Title")).to_have_value("Second try")
    page.get_by_role("tab", name="Preview").click()
    expect(page.get_by_text("are not saved yet")).to_be_visible()
    page.get_by_role("tab", name="Run").click()
    expect(button(page, "Open the study")).to_be_disabled()
    page.get_by_role("tab", name="Edit").click()
    expect(consent).to_have_value("Typed with care.")
    button(page, "Save the draft").click()
    expect(page.get_by_text("The draft is saved.")).to_be_visible()
    draft = studies.every(database)[0]
    assert (draft.protocol.design.title, draft.protocol.design.consent) == ("Second try", "Typed with care.")
    page.get_by_label("Title").fill("A slip")
    page.get_by_label("Title").blur()
    button(page, "Discard changes").click()
    expect(page.get_by_label("Title").first).to_have_value("Second try")

    page.get_by_role("button", name="Delete").click()
    delete = button(page, f"Delete study {draft.id}")
    delete.hover()
    page.mouse.down(), page.mouse.up()
    expect(page.get_by_text(f"Study {draft.id} is deleted.")).to_be_visible()
    settle(page)
    expect(page.get_by_role("button", name="Delete study")).to_have_count(0)
    page.mouse.down(), page.mouse.up()

    choose(page, "Study", "New study")
    expect(page.get_by_text("Usefulness", exact=True)).to_be_visible()
    settle(page)
    consent.fill("For either kind.")
    page.get_by_text("Usefulness", exact=True).click()
    expect(page.get_by_label("Title").first).to_have_value("Is the computer right?")
    page.reload()
    expect(page.get_by_role("radio", name="Usefulness")).to_be_checked()
    expect(consent).to_have_value("For either kind.")
    assert studies.every(database)[0].token == bystander.token


def test_back_from_any_page_on_a_shared_computer_finds_the_researcher_signed_out(begin, database, manage, page):
    study, link = begin(shared_computer=True)
    manage(study, "Preview", by_form=True)
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect(heading(other_tab, "Studies")).to_be_visible()
    page.goto(link)
    expect(button(page, "I agree")).to_be_visible()
    expect(heading(other_tab, "Researchers only")).to_be_visible()
    page.go_back()
    expect(heading(page, "Researchers only")).to_be_visible()

    # The researcher signs in again beside a study's page, and then someone turns to that.
    page.go_forward()
    expect(button(page, "I agree")).to_be_visible()
    before = page.evaluate("document.cookie")
    sign_in(other_tab)
    page.wait_for_function("before => document.cookie !== before", arg=before)
    button(page, "I do not agree").click()
    expect(heading(page, "You are not taking part")).to_be_visible()
    expect(heading(other_tab, "Researchers only")).to_be_visible()
    other_tab.close()

    resumed, handed_over = take_part(database, study, steps=2), take_part(database, study)
    visits.hand_over(database, handed_over)
    for visit, shown in ((handed_over, "I agree"), (resumed, "Leave the study")):
        manage(study, "Preview")
        page.goto(f"{link}&resume={visit.token}")
        expect(button(page, shown)).to_be_visible()
        while "study=" in page.url:
            page.go_back()
        expect(heading(page, "Researchers only")).to_be_visible()


def test_a_phone_reads_margins_and_the_four_answers_in_a_study_from_before_arms(begin, new_page):
    _, link = begin(2, kind="usefulness", shown="margin", arms=None)
    page = new_page(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    page.goto(link)
    agree(page)
    expect(page.get_by_text("Some screens also show its explanation")).to_be_visible()
    answer_steps(page, range(1))
    expect(page.get_by_text("Why Mallard rather than Wigeon")).to_be_visible()
    places = [(box["y"], box["x"]) for box in (radio.bounding_box() for radio in page.get_by_role("radio").all())]
    assert (len(places), places) == (4, sorted(places))


def test_every_kind_of_arm_is_taken_alike_and_hides_the_truth(begin, database, server, manage, page, new_page):
    begin()  # which sets the password
    choices = {"kind": "usefulness", "arms": list(ARMS), "attention_checks": 1, "shared_computer": True}
    draft = studies.save(database, synthetic_study(2, PARTS, **choices))
    manage(draft, "Edit")
    expand(page, "Add an arm of your own pictures")
    with zipfile.ZipFile(downloaded(page, "Download the photos")) as photos:
        files = [as_file(f"mine-{name}", photos.read(name)) for name in photos.namelist()]
    page.get_by_label("The arm's name").fill("*Mine*")
    page.get_by_label("How to read the pictures").fill("<b>Green</b> is for.")
    upload(page, *files)
    button(page, "Add the arm").click()
    expect(page.get_by_text("The arm is added.")).to_be_visible()
    page.get_by_role("tab", name="Preview").click()
    button(page, "Judging").click()
    expect(page.get_by_role("heading", name="Judge the computer's answers")).to_be_visible()
    choose(page, "Arm", "*Mine*")
    answer_steps(page, range(1))
    expect(page.get_by_text("<b>Green</b> is for.")).to_be_visible()
    page.evaluate(STOP_TIMERS)
    studies.set_status(database, draft, Status.OPEN)

    study = studies.by_token(database, draft.token)
    tab, received, screens, panels = new_page(owner=False), [], [], []
    tab.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    tab.goto(f"{server.url}/?study={study.token}")
    for _ in range(5):
        agree(tab)
        seen = []
        for position in range(5):
            at_step(tab, position)
            seen.append(tab.locator("form").evaluate(DESCRIBE))
            fill_in(tab)
            button(tab, "Next").click()
        button(tab, "Next participant").click()
        first, second = (each for each in seen[2:] if "Attention check" not in each["rest"])  # one of them is wrong
        assert (first["address"], first["tags"]) == (second["address"], second["tags"])
        screens.append([(each["rest"], each["boxes"]) for each in seen])
        panels.append(first["explanation"])
    assert screens == [screens[0]] * 5
    assert [(person.completed, person.failed_checks) for person in records.people(database, study)] == [(True, 0)] * 5
    shown = dict(zip((person.arm for person in records.people(database, study)), panels, strict=True))
    expected = {
        "none": ("None is shown", 0),
        "parts": ("head suggests Mallard", 3),
        "tree": ("Ducks or Gulls?", 0),
        "heatmap": ("Red places", 1),
        "*Mine*": ("<b>Green</b> is for.", 1),
    }
    assert all(words in shown[arm][0] and shown[arm][1] == pictures for arm, (words, pictures) in expected.items())
    secrets = [b"Gadwall", b"bird-", b"photo-00", b"*Mine*", b'"truth"', b'"item"']
    assert [word for word in [b"Mallard", *secrets] if any(word in frame for frame in received)] == [b"Mallard"]

    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_test_id("stMetric").filter(has_text="*Mine*: accuracy")).to_contain_text("50.0%")
    expect(chart(page, "?")).to_have_count(2)
