"""An exported model answers as Partwise does, in a Python that cannot import torch."""

import json
import subprocess
import sys

import pytest
from PIL import Image

import partwise
from partwise.cli import main
from support import tiny

WITHOUT_TORCH = (
    "import runpy, sys; sys.modules.update(torch=None, partwise=None); del sys.argv[0];"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def write_photos(folder):
    """Of several shapes, as the crop's grid follows them; one lies on its side, and one is partly transparent."""
    shapes = [(160, 128), (300, 110), (120, 260), (200, 200)]
    toys = [tiny.toy(name, 70).resize(shape) for name, shape in zip(tiny.TOYS, shapes, strict=False)]
    turned = Image.Exif()
    turned[274] = 6
    toys[0].rotate(90, expand=True).save(folder / "turned.jpg", exif=turned)
    toys[1].putalpha(Image.linear_gradient("L").resize(toys[1].size).point(lambda value: 255 * (value > 30)))
    for number, toy in enumerate(toys):
        toy.save(folder / f"{number}.png")
    return sorted(map(str, folder.glob("*.*g")))


def test_the_exported_files_give_the_same_answers(backbones, toys, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PARTWISE_PRECISION", "float32")
    folder, out = tiny.trained(tiny.QUICK, backbones, toys, tmp_path / "model"), tmp_path / "exported"
    assert main(["export", str(folder), "--out", str(out)]) == 0
    assert not any(sys.prefix.encode() in file.read_bytes() for file in out.iterdir())

    photos, model = write_photos(tmp_path), partwise.load(folder)
    command = [sys.executable, "-c", WITHOUT_TORCH, out / "predict.py", "missing.jpg", *photos]
    run = subprocess.run(command, capture_output=True, text=True)
    failure, *lines = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, list(failure)) == (1, ["image", "error"])
    explanations = [model.explain(photo) for photo in photos]
    assert len({each.evidence.frame[1:] for each in explanations}) > 1
    for line, own in zip(lines, explanations, strict=True):
        assert (line["class"], line["probability"]) == (own.class_name, pytest.approx(own.probability, abs=1e-3))
        weights = {concept["name"]: concept["weight"] for concept in line["concepts"]}
        assert weights == pytest.approx({concept.name: concept.weight for concept in own.concepts}, abs=1e-3)

    (out / "predict.py").write_text("# my own changes")
    assert main(["export", str(folder), "--out", str(out)]) == 1
    assert "predict.py is not a file as `partwise export` wrote it" in capsys.readouterr().err
