import json
import shutil

import pytest

from partwise import PartwiseError
from partwise.checkpoint.card import read_card
from partwise.checkpoint.names import NAMES, named_card, rename


@pytest.fixture
def folder(toy_folder, tmp_path):
    return shutil.copytree(toy_folder, tmp_path / "model")


def test_a_group_cannot_take_a_class_s_name(folder):
    card = read_card(folder)
    with pytest.raises(PartwiseError, match="is the name of a class"):
        rename(folder, card.concepts, [*card.nodes[:-1], " green  TOY "], card)
    assert named_card(folder) == card


def test_such_a_name_from_an_earlier_release_opens_and_blocks_no_other_change(folder):
    card = read_card(folder)
    nodes = [*card.nodes[:-1], "Green toy"]
    stored = {"version": 1, "weights_sha256": card.weights_sha256, "concepts": card.concepts, "nodes": nodes}
    (folder / NAMES).write_text(json.dumps(stored))
    rename(folder, ["a", "b", "c"], nodes, named_card(folder))
    assert (named_card(folder).concepts, named_card(folder).nodes[-1]) == (("a", "b", "c"), "Green toy")
