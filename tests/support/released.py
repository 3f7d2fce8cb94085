"""Files that earlier releases wrote."""

import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def assert_holds(now, then):
    """All that was there then is the same now. Keys may have been added, versions raised, and `reuse` dropped."""
    if isinstance(then, dict):
        for key in then.keys() - {"version", "reuse"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, abs=2e-3) if isinstance(then, float) else then)


def copy_model(stored, backbones, tmp_path):
    folder = shutil.copytree(stored, tmp_path / stored.name)
    card = (folder / "card.json").read_text(encoding="utf-8")
    (folder / "card.json").write_text(card.replace("BACKBONES", backbones.as_posix()), encoding="utf-8")
    return folder
