import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise.checkpoint.card import read_card
from partwise.data import Sample
from partwise.disk.folders import shipped_models
from partwise.evaluation.image_table import Verdicts
from partwise.evaluation.measurement import evaluate
from partwise.evaluation.selection import Selection, blame
from partwise.hierarchy.tree import Tree
from support.tables import generated_table, write_mislabelled_toys

CARD = read_card(shipped_models()["faces"])
TREE = Tree(CARD.merges)
TABLE = generated_table(CARD, [Sample(str(n), n % 7, bytes([n])) for n in range(250)], hashed=False)


def maybe(count):
    return st.none() | st.integers(0, count - 1)


@given(
    st.builds(
        Selection, true=maybe(7), verdict=maybe(7), node=maybe(13), blamed=maybe(len(CARD.concepts)), bin=maybe(15)
    ),
    st.sampled_from(["all", "right", "wrong"]),
)
def test_a_selection_holds_the_rows_that_meet_every_condition(selection, outcome):
    def meets(row):
        true, verdict, blames = TABLE.true[row], TABLE.verdict[row], list(TABLE.blame[row])
        return (
            selection.true in (None, true)
            and selection.verdict in (None, verdict)
            and selection.node in (None, *TREE.path(true))
            and outcome in ("all", "right" if true == verdict else "wrong")
            and (selection.blamed is None or (true != verdict and blames[selection.blamed] == max(blames)))
            and (selection.bin is None or selection.bin <= 15 * TABLE.probability[row] < selection.bin + 1)
        )

    rows = Selection(**vars(selection) | {"outcome": outcome}).rows(TABLE, TREE)
    assert list(rows) == sorted(filter(meets, range(250)), key=lambda row: -TABLE.margin[row])


def test_verdicts_alone_are_filtered_with_the_mistakes_first():
    verdicts = Verdicts(tuple("abcde"), np.array([0, 0, 1, 0, 0]), np.array([0, 2, 0, 2, 1]))
    assert list(Selection(true=0).rows(verdicts, TREE)) == [1, 3, 4, 0]


@pytest.fixture(scope="module")
def mislabelled(toy_folder, tmp_path_factory):
    data = write_mislabelled_toys(tmp_path_factory.mktemp("mislabelled"))
    return evaluate(toy_folder, read_card(toy_folder), data, "test")[1]


@pytest.mark.parametrize("sort", ["most-sure", "worst"])
def test_flipped_labels_come_first_among_the_confident_mistakes(mislabelled, toy_model, sort):
    rows = Selection(outcome="wrong", sort=sort).rows(mislabelled, toy_model.tree)
    flipped = ["flipped" in mislabelled.names[row] for row in rows]
    assert len(rows) >= 5 and flipped == [True] * 3 + [False] * (len(rows) - 3)


def test_the_mean_blames_add_up_to_the_mean_margin(mislabelled, toy_model):
    card, tree = toy_model.card, toy_model.tree
    red, green = map(card.classes.index, ("red toy", "green toy"))
    rows = Selection(true=red, verdict=green).rows(mislabelled, tree)
    shared_out = blame(mislabelled, Selection(true=red).rows(mislabelled, tree))
    assert sum(shared_out.means) == pytest.approx(mislabelled.margin[rows].mean(), rel=1e-5)
    most = np.argmax(shared_out.means)
    votes, concept = (mislabelled.blame[rows, most] > 0).sum(), card.concepts[most]
    assert shared_out.sentence(card) == f"In {votes} of these {len(rows)} mistakes, the {concept} voted for Green toy."
    sound = blame(mislabelled, Selection(true=red, outcome="right").rows(mislabelled, tree))
    assert sum(sound.means) < 0 and "right answers" in sound.sentence(card) and "for Red toy" in sound.sentence(card)
