"""Which photos go with a user's model, when --data has many classes that it does not know."""

import json
import shutil

import pytest

import partwise
from partwise.checkpoint.samples import sample_file
from partwise.data import open_dataset
from partwise_dashboard.server import models
from support.datasets import write_classes


@pytest.mark.parametrize(
    ("trained_on_it", "keeps_samples", "serves"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_data_of_mostly_other_classes_serves_only_a_model_that_came_from_it_and_has_no_other(
    toy_folder, toys, tmp_path, monkeypatch, trained_on_it, keeps_samples, serves
):
    folder, data = shutil.copytree(toy_folder, tmp_path / "mine"), write_classes(tmp_path / "data", ant=2, bee=2)
    if trained_on_it:
        shutil.copytree(toys / "red toy", data / "red toy")
    else:
        write_classes(data, **{"red toy": 2})
    if keeps_samples:
        (folder / "samples.zip").write_bytes(sample_file(open_dataset(toys)))
    monkeypatch.setenv("PARTWISE_DASHBOARD", json.dumps({"data": str(data)}))
    monkeypatch.setattr("partwise_dashboard.server.access.is_owner", lambda: True)
    assert models.data_path(partwise.load(folder)) == (data if serves else None)
