"""Users keep the names that they gave to a shipped model, whichever release they gave them in.

When a shipped model changes, add its hash here, and say in checkpoint/upgrade.py what it keeps of the earlier ones.
"""

import hashlib
import json
from typing import NamedTuple

import pytest

from partwise.checkpoint.card import read_card
from partwise.checkpoint.names import named_card, rename
from partwise.disk.folders import shipped_models, user_folder


class Release(NamedTuple):
    weights_sha256: str
    concepts: int
    tree: str | None  # the start of a hash of its merges; None for one that was since grown anew


RELEASES = {  # newest first
    "birds": [
        Release("88da4828e757ea153dd438de48f6a6691d5453d0015ea67868f8709bafd816d6", 6, "37710dae"),
        Release("f4ba6fcb6856c16ff7a2fbf70a53a83154c394219939acf52497284c5068f040", 6, "37710dae"),
        Release("a9f1de1c22438be1f51bd761e73dc7ba9f24e3645b1054f299068e64bd3719b9", 5, None),
    ],
    "birds-pooled": [Release("4e57ba94120f7cf937204e66152186a1fe0a28522af6ba01d973da1bc8c107cb", 5, "734e37d6")],
    "faces-pooled": [Release("a8e879e8a9b24caca5b37236f2b2ea7d7f4a26763901a0ae437efd0daf141d61", 6, "43220b34")],
    "faces": [
        Release("a32bb78fe25de0ec6230d8fffcedf0232caaf1c611da3039fc2b9eb18bf23ad6", 6, "d0e0e602"),
        Release("73f38cd93ca517846a197ff17f28e69b8fd928f5d0740d4353c9702e0bd28281", 6, "d0e0e602"),
        Release("7d8a07acef8e0d5d054d3a0ccb3394eac67963524754d3fc86afb56f32c02bbe", 6, None),
    ],
}


@pytest.mark.parametrize("name", shipped_models())
def test_the_shipped_model_is_the_newest_release_listed(name):
    card = read_card(shipped_models()[name])
    tree = hashlib.sha256(json.dumps(card.merges).encode()).hexdigest()[:8]
    assert Release(card.weights_sha256, len(card.concepts), tree) == RELEASES[name][0]


@pytest.mark.parametrize(("name", "age"), [(name, age) for name in RELEASES for age in range(len(RELEASES[name]))])
def test_names_given_in_any_release_are_kept_and_can_be_changed(name, age, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
    folder, release = shipped_models()[name], RELEASES[name][age]
    shipped = read_card(folder)
    concepts, nodes = [f"part {k}" for k in range(release.concepts)], [f"group {k}" for k in range(len(shipped.nodes))]
    stored = {"version": 1, "weights_sha256": release.weights_sha256, "concepts": concepts, "nodes": nodes}
    (user_folder() / "names").mkdir(parents=True)
    (user_folder() / "names" / f"{release.weights_sha256}.json").write_text(json.dumps(stored))

    card = named_card(folder)
    assert [concept for concept in card.concepts if concept not in shipped.concepts] == concepts
    assert card.nodes == (tuple(nodes) if release.tree == RELEASES[name][0].tree else shipped.nodes)
    rename(folder, ["mine", *card.concepts[1:]], card.nodes, card)
    assert named_card(folder) == card.model_copy(update={"concepts": ("mine", *card.concepts[1:])})
