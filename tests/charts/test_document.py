"""The slides and the report, as the engine writes them. tests/browser/test_slides.py clicks through them."""

import base64
import dataclasses
import gzip
import html
import io
import json
import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import partwise
from partwise import Explanation
from partwise.charts import pictures
from partwise.charts.album import SIDE, Album
from partwise.charts.document import Document
from partwise.charts.exhibit import Exhibit
from partwise.charts.slides import Background, slides
from partwise.cli import main
from partwise.evaluation.dissent import dissent
from partwise.evaluation.image_table import ImageTable
from partwise.model.gate import Gate
from support import tiny


@pytest.fixture(scope="module")
def explanation(toy_model):
    return toy_model.explain(tiny.toy(tiny.TRICKY, 99))


@pytest.fixture(scope="module")
def background(toy_model):
    return Background.read(toy_model.folder, toy_model.card)


def unpacked(page):
    return [json.loads(gzip.decompress(base64.b64decode(text))) for text in re.findall(r'data-packed="(.*?)"', page)]


def titles(sections):
    return [html.unescape(title) for title in re.findall("<h1>(.*?)</h1>", sections)]


def test_the_report_holds_the_margins_of_every_set_of_parts_and_rival_and_names_stay_text(explanation, background):
    names, labels, last = explanation.card.concepts, explanation.card.labels, explanation.ranking[-1]
    document = Document(background)
    document.add(Exhibit(explanation.hide(names[1]), "<script>alert(1)</script>.jpg", rivals=[last]))
    page = document.html()
    (photo,) = unpacked(page)
    assert f"Switched off: the {names[1]}." in page and f'data-rival="{last}" aria-pressed="true"' in page
    markup = [
        page,
        *photo["slides"].values(),
        *((each["blocks"], each["rivals"]) for each in photo["answers"].values()),
    ]
    assert "&lt;b&gt;x" in page and "<script>alert" not in str(markup) and "<b>x" not in str(markup)

    (blind,) = photo["answers"].pop("0,1,2")["rivals"].values()
    assert "<h1>No verdict</h1>" in blind["verdict"] and not any(label in str(blind) for label in labels)
    assert len(photo["answers"]) == 7
    assert ["Switched off" in deck for deck in photo["slides"].values()] == [False] + [True] * 7
    for hidden, answer in photo["answers"].items():
        asked = explanation.hide(*(names[int(k)] for k in hidden.split(",") if k))
        assert len(answer["rivals"]) == 3
        for rival, blocks in answer["rivals"].items():
            margins = [margin for margin in asked.why_not(labels[int(rival)]).values() if margin]
            shown = re.findall(r'class="value".*?>(−?\d+)%', blocks["reasons"])
            wanted = [round(100 * margin / sum(map(abs, margins))) for margin in sorted(margins, reverse=True)]
            assert [int(figure.replace("−", "-")) for figure in shown] == wanted


def test_the_layers_of_a_picture_add_up_to_the_overlay(explanation):
    album, asked = Album(explanation.evidence), explanation.hide(explanation.card.concepts[0])
    layers = re.findall(r"var\((.*?)\)", album.partition(asked, striped=[1]))
    files = dict(re.findall(r"(--[\w-]+): url\(data:image/webp;base64,(.*?)\)", album.style("p")))
    stacked, *others = (Image.open(io.BytesIO(base64.b64decode(files[name]))).convert("RGBA") for name in layers[::-1])
    for layer in others:
        stacked.alpha_composite(layer)

    def unlike(case, striped):
        gaps = np.asarray(stacked, int)[..., :3] - np.asarray(pictures.overlay(case, SIDE, striped=striped))
        return (np.abs(gaps).max(axis=-1) > 50).mean()

    assert 3 * unlike(asked, [1]) < min(unlike(asked, []), unlike(explanation, [1]))


@pytest.mark.parametrize(
    ("votes", "climax"),
    [
        ([[9, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]], "Switch off the {0}, and the verdict turns"),
        ([[9, 0, 0, 0], [0, 1, 0, 0], [9, 0, 0, 0]], "Switch off the {0} and the {2}, and the verdict turns"),
        ([[9, 0, 0, 0]] * 3, "Switch off any parts, and the verdict holds"),
    ],
)
def test_with_no_spot_the_climax_is_the_least_change_that_turns_it(explanation, background, monkeypatch, votes, climax):
    monkeypatch.setattr(Explanation, "spot_against", lambda *_: None)
    # A trained gate may all but ignore any of these votes, so every part that is on counts the same.
    monkeypatch.setattr(Gate, "forward", lambda *given: torch.nn.functional.normalize(given[-1].double(), p=1))
    logits = torch.tensor([votes], dtype=torch.float64)
    voted = Explanation(explanation.model, dataclasses.replace(explanation.evidence, logits=logits))
    assert titles(slides(Exhibit(voted, "a.png"), background))[3] == climax.format(*explanation.card.concepts)


def test_the_mistake_that_is_shown_is_a_middling_disputed_one_with_a_photo_if_any_has():
    blame = [[3, -1], [3, -1], [3, -1], [1, 1], [-3, 1], [-1, -1]]
    columns = dict.fromkeys((field.name for field in dataclasses.fields(ImageTable)), np.zeros(6, int)) | {
        "verdict": np.array([1, 1, 1, 1, 0, 0]),
        "probability": np.array([0.9, 0.5, 0.7, 0.6, 0.8, 0.9]),
        "weight": np.full((6, 2), 0.5),
        "blame": np.array(blame),
    }
    found = dissent(table := ImageTable(**columns))
    assert (found.disputed_mistakes, found.mistakes, found.disputed_rights, found.rights) == (3, 4, 1, 2)
    assert (found.example.row, found.example.pulls, found.example.dissenting) == (2, (75, -25), [1])
    assert [dissent(table, np.arange(6) == row).example.row for row in (0, 3)] == [0, 2]


def test_one_file_holds_several_photos_and_needs_only_the_card_and_the_weights(paper_folder, toys, tmp_path, capsys):
    folder = shutil.copytree(paper_folder, tmp_path / "bare", ignore=shutil.ignore_patterns("report.*", "images.*"))
    (tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    photos = [toys / "red toy/0.png", tmp_path / "broken.jpg", toys / "green toy/0.png"]
    command = ["explain", *photos, "--model", folder, "--combined-report", tmp_path / "all.html"]
    assert main(list(map(str, command))) == 1 and "2 explained, 1 failed" in capsys.readouterr().err
    (written,) = tmp_path.glob("*.html")
    page, model = written.read_text(encoding="utf-8"), partwise.load(folder)
    assert titles(page) == [model.explain(photo).story.title for photo in photos[::2]]
    assert "can see the whole photo" in page and "given only that part" not in page  # these experts are pooled
    assert "broken.jpg could not be explained" in page and str(tmp_path) not in page
    assert [titles(photo["slides"][""])[-1] for photo in unpacked(page)] == ["The way there, as questions"] * 2
