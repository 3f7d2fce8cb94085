"""Studies of usefulness with several arms: who gets what, the researcher's own pictures, and the statistics."""

import base64
import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from partwise.cli import main
from partwise.errors import PartwiseError
from partwise.study.arms import ARMS
from partwise.study.design import Design
from partwise.study.export import export, write_files
from partwise.study.own_pictures import add_arm
from partwise.study.plan import Role, arm_of, make_plan
from partwise.study.reader import read_responses
from partwise.study.responses import Judgement
from partwise.study.storage import records, studies
from partwise.study.usefulness import analyse
from support.studies import blots, open_study, simulated_arms, synthetic_study, take_part, true_rates

ITEMS = synthetic_study(images=12, kind="usefulness").items


@given(st.integers(1, 4), st.integers(1, 6), st.integers(0, 1000))
def test_each_round_fills_every_arm_once_and_differs_in_nothing_else(count, half, seed):
    design = Design.of(kind="usefulness", arms=list(ARMS)[:count], images_per_person=2 * half, seed=seed)
    load = Counter()
    for first in range(1, 3 * count, count):
        plans = {}
        for arrival in range(first, first + count):
            plan = make_plan(design, ITEMS, arrival, load)
            (arm,) = {step.arm for step in plan[1:]}
            plans[arm] = [replace(step, arm=None) for step in plan]
            load.update((step.item, arm) for step in plan if step.role == Role.TRIAL)
        assert plans == dict.fromkeys(design.arms, plans[arm])
        trials = {step.item for step in plan if step.role == Role.TRIAL}
        assert Counter(ITEMS[number].right for number in trials) == {True: half, False: half}


def test_the_order_within_a_round_is_random():
    design = Design.of(kind="usefulness", arms=["none", "parts", "tree"])
    orders = Counter(tuple(arm_of(design, first + place) for place in range(3)) for first in range(1, 1800, 3))
    assert len(orders) == 6
    assert stats.chisquare(list(orders.values())).pvalue > 0.01


def test_every_arm_judges_every_photo_equally_often_and_the_export_says_which(database, tmp_path, capsys):
    study = open_study(database, synthetic_study(4, kind="usefulness", arms=list(ARMS), images_per_person=2))
    for _ in range(8):
        take_part(database, study)
    gathered = records.records(database, study)
    assert list(Counter((each.arm, each.image) for each in gathered.answers).values()) == [1] * 16
    assert {(each.participant, each.arm) for each in gathered.answers} == {
        (person.pseudonym, person.arm) for person in gathered.participants
    }
    write_files(export(study, gathered), tmp_path)
    assert "<i>Heat map</i>: an occlusion map" in (tmp_path / "report.html").read_text()
    assert main(["study", "report", str(tmp_path / "answers.csv"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(arm["arm"], arm["wrong_caught"], arm["right_kept"]) for arm in report["arms"]] == [
        ("none", 1, 0),
        *((name, 0, 1) for name in ("parts", "tree", "heatmap")),
    ]
    assert [(each["arm"], each["against"], each["right_kept"]) for each in report["differences"][2:4]] == [
        ("heatmap", "none", 1),
        ("tree", "parts", 0),
    ]


def test_an_arm_is_read_in_any_letter_case_and_a_slip_makes_no_new_one(tmp_path):
    header, file = "participant,image,verdict_right,explained,judgement,Arm", tmp_path / "answers.csv"
    file.write_text(f"{header}\n1,a,yes,no,4,NONE\n2,a,yes,yes,4,Lime\n3,a,yes,yes,4,LIME")
    assert [each.arm for each in read_responses(file)] == ["none", "Lime", "Lime"]
    file.write_text(f"{header}\n1,a,yes,no,4,tree")
    with pytest.raises(PartwiseError, match="row 2: explained is 'no', but arm is 'tree'"):
        read_responses(file)
    file.write_text(f"{header}\n1,a,yes,yes,4,tree\n1,b,yes,yes,4,tree.")
    with pytest.raises(PartwiseError, match="row 3: arm differs from row 2, for one participant"):
        read_responses(file)


def test_the_researchers_pictures_make_an_arm_with_nothing_of_their_files(local, tmp_path):
    study = studies.save(local, synthetic_study(2, kind="usefulness"))
    assert main(["study", "photos", "--out", str(tmp_path / "photos")]) == 0
    table = list(csv.DictReader((tmp_path / "photos" / "verdicts.csv").read_text("utf-8-sig").splitlines()))
    assert table[1] == {"file": "photo-001.jpg", "verdict": "Mallard", "image": "bird-1.jpg"}
    assert (tmp_path / "photos" / "photo-001.jpg").read_bytes() == studies.stimulus(local, study, 1)[1].photo
    (own := tmp_path / "own").mkdir()
    (own / "notes.txt").write_text("no picture")
    for name, shade in (("LIME", 0), ("lime ", 10)):  # the second replaces the first
        for number, row in enumerate(table):
            picture = Image.new("L", (900, 600), 100 * number + shade)
            picture.save(own / f"lime_{row['file'].upper()}", comment="This verdict is wrong")
        assert main(["study", "add-arm", "--name", name, "--pictures", str(own), "--legend", "Green is for."]) == 0
    design = studies.by_token(local, study.token).protocol.design
    assert (design.arms, design.legends) == (("none", "parts", "LIME"), {"LIME": "Green is for."})
    stored = base64.b64decode(studies.stimulus(local, study, 2)[1].panels["LIME"]["picture"].partition(",")[2])
    (tmp_path / "stored.jpg").write_bytes(stored)
    with Image.open(tmp_path / "stored.jpg") as shown:
        assert (shown.width, shown.getpixel((0, 0)), b"wrong" in stored) == (560, (210, 210, 210), False)


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("Mine", ["photo-0", "photo-2"], "photo-001 in its name. Found: none"),
        ("Mine", ["photo-0", "photo-1", "photo-001b", "photo-2"], "Found: photo-1, photo-001b"),
        ("Mine", ["photo-0", "photo-1 broken", "photo-2"], "photo-1 broken: "),
        ("Heat Map", ["photo-0", "photo-1", "photo-2"], "built-in arm"),
        (" ", ["photo-0", "photo-1", "photo-2"], "needs a name"),
    ],
)
def test_an_arm_that_is_not_whole_changes_nothing(local, name, files, message):
    study, picture = studies.save(local, synthetic_study(2, kind="usefulness")), blots(np.random.default_rng(0), 40)
    with pytest.raises(PartwiseError, match=message):
        add_arm(local, study, name, "", [(file, b"text" if "broken" in file else picture) for file in files])
    assert studies.by_token(local, study.token) == study


def test_a_study_shows_only_arms_that_it_froze_and_keeps_them_once_open(local):
    study = studies.save(local, synthetic_study(2, kind="usefulness", arms=["tree"]))
    assert studies.edit(local, study, arms=["none", "tree"]).protocol.design.arms == ("none", "tree")
    with pytest.raises(PartwiseError, match="did not freeze the arm “heatmap”"):
        studies.edit(local, study, arms=["heatmap"])
    opened = open_study(local, synthetic_study(2, kind="usefulness"))
    files = [(f"photo-{number}", blots(np.random.default_rng(0), 40)) for number in range(3)]
    with pytest.raises(PartwiseError, match="has been opened"):
        add_arm(local, opened, "Late", "", files)


def test_with_people_who_answer_alike_on_every_photo_the_interval_is_students():
    """Then only people differ, and the difference of two arms is a two-sample t test of their own rates."""
    catches = {"none": (1, 0, 0, 0, 1, 0), "tree": (1, 1, 0, 1, 1, 1)}
    judgements = [
        Judgement(f"{arm}-{person}", str(image), False, arm, 1 if caught else 4)
        for arm, people in catches.items()
        for person, caught in enumerate(people)
        for image in range(200)
    ]
    found = analyse(judgements).differences["tree", "none"]["wrong_caught"]
    expected = stats.ttest_ind(catches["tree"], catches["none"]).confidence_interval()
    assert (found.value, found.interval[0]) == pytest.approx((0.5, expected.low), abs=0.005)


def test_a_planted_difference_is_found_and_where_there_is_none_the_interval_holds_zero():
    rng, insights = np.random.default_rng(0), {"none": 0, "parts": 0.6, "heatmap": 0}
    results = [analyse(simulated_arms(rng, 45, 40, 20, insights)).differences for _ in range(120)]

    def holding(pair, measure, value):
        return np.mean([low <= value <= high for low, high in (each[pair][measure].interval for each in results)])

    for measure, better in true_rates(0.6).items():
        assert 0.9 <= holding(("heatmap", "none"), measure, 0) <= 0.995
        assert 0.9 <= holding(("parts", "none"), measure, better - true_rates(0)[measure]) <= 0.995
    assert np.mean([each["parts", "none"]["accuracy"].interval[0] > 0 for each in results]) >= 0.8
