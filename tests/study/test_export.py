import csv
import io
import json
import re
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise.disk.tables import defuse, restore
from partwise.errors import PartwiseError
from partwise.study.export import export, prolific_file, write_files
from partwise.study.reader import read_responses
from partwise.study.storage import visits
from partwise.study.storage.records import records
from support.studies import attentive, careless, open_study, synthetic_study, take_part

NAMES = ["=1+1", "@SUM(A1)", '-é, "quoted"', "a;+b"]


@pytest.fixture
def study(local):
    """One person finished, one failed the checks, one stopped after a ranking, and one withdrew."""
    frozen = synthetic_study(images=3, concepts=NAMES, completion="SECRET-CODE", seed=7)
    frozen.items[1] = replace(frozen.items[1], name='=HYPERLINK("x").jpg', label="+1")
    study = open_study(local, frozen)
    take_part(local, study, prolific={"PROLIFIC_PID": "=prolific-id"})
    take_part(local, study, careless)
    take_part(local, study, steps=3)
    visits.withdraw(local, take_part(local, study))
    return study


@pytest.fixture
def files(local, study):
    return export(study, records(local, study))


def test_an_export_reads_back_as_the_stored_responses(local, study, files, tmp_path):
    write_files(files, tmp_path)
    stored = records(local, study).answers
    assert len(stored) == 3 + 3 + 1
    assert read_responses(tmp_path / "answers.csv") == stored


def test_csv_and_json_hold_one_row_for_each_ranked_concept(files):
    table = pd.read_csv(io.BytesIO(files["answers.csv"]))
    rows = pd.DataFrame(json.loads(files["answers.json"])["answers"])
    assert table["rank"].tolist() == [1, 2, 3, 4] * 7
    columns = ["participant", "image", "concept", "rank", "model_weight", "rating", "rank_seconds"]
    pd.testing.assert_frame_equal(table[columns], rows[columns])
    real = table[table.condition == "real"]
    assert real.shown_weight.tolist() == real.model_weight.tolist() != []


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("name", ["answers.csv", "prolific-ids.csv"])
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(local, study, files, name, separator):
    """A share below zero is a number, and stays one."""
    files["prolific-ids.csv"] = prolific_file(records(local, study).participants)
    rows = csv.reader(io.StringIO(files[name].decode("utf-8-sig")), delimiter=separator)
    assert [cell for row in rows for cell in row if re.match(r"(?!-\d\.\d+$)\s*[=+\-@]", cell)] == []


@settings(derandomize=True, deadline=None)
@given(st.text("=+-@'; \t\na1"))
def test_defused_text_is_harmless_and_can_be_restored(text):
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in re.split("[;\t\n]", defuse(text)))
    assert restore(defuse(text)) == text


def test_secrets_stay_out_of_the_files_that_get_published(study, files):
    assert not any(
        secret.encode() in b"".join(files.values()) for secret in (study.token, "SECRET-CODE", "prolific-id")
    )


def test_the_file_for_paying_people_counts_failed_checks_and_says_who_is_paid(local):
    study = open_study(local, synthetic_study())
    take_part(local, study, prolific={"PROLIFIC_PID": "none"})
    take_part(local, study, lambda step: 5 if step.weights else attentive(step), prolific={"PROLIFIC_PID": "one"})
    take_part(local, study, careless, prolific={"PROLIFIC_PID": "two"})
    table = pd.read_csv(io.BytesIO(prolific_file(records(local, study).participants)))
    assert (table.failed_checks.tolist(), table.excluded.tolist()) == ([0, 1, 2], ["no", "yes", "yes"])
    assert table.note.fillna("").str.contains("no reason not to pay").tolist() == [False, True, True]


def test_a_study_that_shows_shares_exports_them_as_shown(local):
    study = open_study(local, synthetic_study(shown="share", shuffled_share=0))
    take_part(local, study)
    table = pd.read_csv(io.BytesIO(export(study, records(local, study))["answers.csv"]))
    assert table.shown_weight.tolist() == table.model_share.tolist() != table.model_weight.tolist()
    assert set(table.shown) == {"share"}


def test_a_study_that_shows_margins_scales_its_bars_and_exports_the_log_odds(local, tmp_path):
    study = open_study(local, synthetic_study(shown="margin", shuffled_share=0))
    take_part(local, study)
    gathered = records(local, study)
    write_files(export(study, gathered), tmp_path)
    table, frozen = pd.read_csv(tmp_path / "answers.csv"), {item.name: item.margins for item in gathered.items}
    assert table.model_margin.tolist() == [frozen[row.image][row.concept] for row in table.itertuples()]
    totals = table.model_margin.abs().groupby(table.image).transform("sum")
    assert table.shown_weight.tolist() == pytest.approx((table.model_margin / totals).tolist(), abs=1e-6)
    assert (set(table.shown), set(table.rival)) == ({"margin"}, {"Wigeon"})


def test_the_html_report_holds_method_figures_and_exclusions_with_text_as_text(local):
    study = open_study(local, synthetic_study(title="<b>Title</b>", concepts=["</script><i>", "b"], shuffled_share=0))
    assert b"There are no answers yet." in export(study, records(local, study))["report.html"]
    for respond in (attentive, careless):
        take_part(local, study, respond)
    html = export(study, records(local, study))["report.html"].decode()
    assert "&lt;b&gt;Title&lt;/b&gt;" in html
    assert "</script><i>" not in html
    assert "<td>P002</td><td>2</td><td>yes</td><td>the checks</td>" in html
    assert "<td>Mean rating, real explanations</td><td>4.00</td>" in html
    assert (study.protocol.design.rate_question in html, html.count("<figure>")) == (True, 3)


def test_the_protocol_tells_how_the_study_was_run(study, files):
    protocol = json.loads(files["protocol.json"])
    assert protocol["counts"] == {"started": 4, "completed": 2, "withdrawn": 1, "excluded": 1}
    assert (protocol["version"], protocol["checkpoint_sha256"]) == (1, "ab" * 32)
    assert (protocol["design"]["seed"], protocol["design"]["consent"]) == (7, study.protocol.design.consent)
    assert [(each["participant"], each["decided_by"]) for each in protocol["exclusions"]] == [("P002", "checks")]


def test_a_full_disk_leaves_the_earlier_export_whole(files, tmp_path, monkeypatch):
    folder = tmp_path / "out"
    write_files(files, folder)
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(PartwiseError, match="No space left"):
        write_files(files | {"answers.csv": b"new"}, folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files
