import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.study.design import Design
from partwise.study.export import export, write_files
from partwise.study.plan import Role, make_plan
from partwise.study.reader import read_responses
from partwise.study.responses import Judgement
from partwise.study.storage.records import records
from partwise.study.summary import as_json, as_text
from partwise.study.usefulness import analyse
from support.studies import careless, open_study, simulated_judgements, synthetic_study, take_part, true_usefulness

ITEMS = synthetic_study(images=12, kind="usefulness").items

# Images a and b have right verdicts, and y and z wrong ones. A capital is shown with its explanation.
SAID = {"1": "A4 b3 Y3 z1", "2": "a2 B3 y2 Z4", "3": "A3 b4 Y1 z2", "4": "a3 B4 y3 Z3", "5": "A2"}
WORKED = [
    Judgement(person, image.lower(), image in "abAB", "parts" if image.isupper() else "none", int(answer))
    for person, answers in SAID.items()
    for image, answer in answers.split()
]


def test_a_hand_worked_study():
    # Accepted: right and explained 4 of 5, right and not 3 of 4, wrong and explained 3 of 4, wrong and not 1 of 4.
    result = as_json(analyse(WORKED))
    expected = {
        "right_accepted": (0.8, 0.75, 0.05),
        "wrong_accepted": (0.75, 0.25, 0.5),
        "accuracy": ((0.8 + 0.25) / 2, (0.75 + 0.75) / 2, -0.225),
        "trust": ((0.8 + 0.75) / 2, (0.75 + 0.25) / 2, 0.275),
    }
    for name, values in expected.items():
        assert [result[f"{name}_{part}"] for part in ("explained", "unexplained", "gain")] == pytest.approx(values)
    assert (result["participants"], result["images"], result["responses"]) == (5, 4, 17)
    assert result["right_verdicts"] == {"judged": 9, "explained": 5}
    assert [(arm["arm"], arm["participants"], arm["wrong_caught"], arm["right_kept"]) for arm in result["arms"]] == [
        ("none", 4, 0.75, 0.75),
        ("parts", 5, 0.25, 0.8),
    ]
    assert re.search(r"Parts − No explanation: accuracy +-22\.5%", as_text(analyse(WORKED)))


def test_a_hand_worked_interval():
    """People who answer alike on every image of a sort: the interval is then the t interval of their own gains."""
    accepts = {"1": (1, 0, 1, 1), "2": (1, 0, 0, 0), "3": (1, 1, 1, 1), "4": (1, 0, 1, 1), "5": (1, 0, 1, 1)}
    cells = [(True, "parts"), (False, "parts"), (True, "none"), (False, "none")]
    judgements = [
        Judgement(person, f"{right}-{explained}-{image}", right, explained, 4 if accepted else 1)
        for person, answers in accepts.items()
        for (right, explained), accepted in zip(cells, answers, strict=True)
        for image in range(3)
    ]
    # Their gains in accuracy are 0.5, 0.5, 0, 0.5 and 0.5: a mean of 0.4, with a standard error of 0.1.
    gain = analyse(judgements).differences["parts", "none"]["accuracy"]
    assert (gain.value, *gain.interval) == pytest.approx([0.4 + 0.1 * t for t in (0, *stats.t.interval(0.95, 4))])


def test_an_explanation_that_only_persuades_raises_trust_and_not_accuracy():
    persuaded = [replace(each, answer=4 if each.arm == "parts" else 1) for each in WORKED]
    result = analyse(persuaded)
    assert (result.pooled["accuracy_gain"].value, result.pooled["trust_gain"].value) == (0, 1)


def test_excluded_people_and_the_order_change_nothing():
    stray = Judgement("6", "a", True, "parts", 1, excluded=True)
    assert as_json(analyse([stray, *WORKED[::-1]])) == as_json(analyse(WORKED)) | {"excluded": 1}


def test_a_single_judgement_gives_nulls_where_it_must():
    result = json.loads(json.dumps(as_json(analyse(WORKED[:1])), allow_nan=False))
    assert (result["right_accepted_explained"], result["accuracy_gain"]) == (1, None)


@pytest.mark.parametrize(("size", "insight", "persuasion"), [((30, 40, 20), 0.4, 0.5), ((16, 20, 12), 0, 0)])
def test_intervals_cover_the_truth_in_simulated_studies(size, insight, persuasion):
    rng, truth = np.random.default_rng(0), true_usefulness(insight, persuasion)
    results = [analyse(simulated_judgements(rng, *size, insight, persuasion)) for _ in range(200)]
    for name in ("accuracy", "trust", "wrong_accepted"):
        intervals = [result.pooled[f"{name}_gain"].interval for result in results]
        assert 0.91 <= np.mean([low <= truth[name] <= high for low, high in intervals]) <= 0.99


@given(st.integers(1, 6), st.integers(0, 1000))
def test_without_arms_each_person_gets_half_wrong_and_half_explained_and_no_image_twice(half, seed):
    design = Design.of(kind="usefulness", arms=None, images_per_person=2 * half, seed=seed)
    plan = make_plan(design, ITEMS, 1, {})
    trials = [step for step in plan if step.role == Role.TRIAL]
    cells = Counter((ITEMS[step.item].right, step.arm == "parts") for step in trials)
    assert len({step.item for step in trials}) == 2 * half
    assert cells[True, True] + cells[True, False] == cells[True, True] + cells[False, True] == half
    assert abs(cells[True, True] - cells[True, False]) <= 1
    assert [careless(step) != step.expected for step in plan if step.role == Role.CHECK] == [True, True]


def test_each_image_is_judged_as_often_with_its_explanation_as_without(database):
    study = open_study(database, synthetic_study(images=8, kind="usefulness", arms=None, images_per_person=4))
    for _ in range(8):
        take_part(database, study)
    seen = Counter((each.image, each.arm) for each in records(database, study).answers)
    assert list(seen.values()) == [2] * 16


@pytest.mark.parametrize("seed", range(3))
def test_an_odd_half_evens_out_over_every_two_people(local, seed):
    study = open_study(local, synthetic_study(images=6, kind="usefulness", arms=None, seed=seed))
    for people in (2, 4):
        take_part(local, study), take_part(local, study)
        result = as_json(analyse(records(local, study).answers))
        assert result["right_verdicts"] == result["wrong_verdicts"] == {"judged": 3 * people, "explained": 1.5 * people}


def test_an_export_reads_back_and_gives_the_report(local, tmp_path, capsys):
    study = open_study(local, synthetic_study(kind="usefulness"))
    take_part(local, study), take_part(local, study)
    take_part(local, study, careless)
    gathered = records(local, study)
    write_files(export(study, gathered), tmp_path)
    assert read_responses(tmp_path / "answers.csv") == gathered.answers
    assert main(["study", "report", str(tmp_path / "answers.csv"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["kind"], result["excluded"], result["trust_gain"], result["accuracy_gain"]) == (
        "usefulness",
        1,
        1,
        0,
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("P2,a,yes,no,5", "row 3: judgement is '5'"),
        ("P2,a,,no,3", "row 3: verdict_right is ''"),
        ("P2,a,no,no,3", "row 3: verdict_right differs from row 2"),
        ("p1,A,yes,no,3", "repeats row 2"),
    ],
)
def test_a_broken_row_is_named(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(f"participant,image,verdict_right,explained,judgement\nP1,a,yes,yes,4\n{row}\n")
    with pytest.raises(PartwiseError, match=re.escape(message)):
        read_responses(tmp_path / "a.csv")
