"""The arms of a study of usefulness. An arm is what one group of people is shown as a verdict's explanation.

To add one, write a subclass of `Arm` and list it in `ARMS`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from partwise.images import data_url, encode
from partwise.study.design import PARTS, UNEXPLAINED, BarKind, Design, Item, Panel, Pictures

if TYPE_CHECKING:
    from partwise.explain.explanation import Explanation
    from partwise.explain.model import Model

PHOTO_PIXELS = 560
BAR_LEGENDS = {
    BarKind.WEIGHT: "a bar beside each part shows how much weight an explanation gives it.",
    BarKind.SHARE: "a bar beside each part shows its share of the evidence. A striped bar, with a minus sign, "
    "is evidence against.",
    BarKind.MARGIN: "a bar beside each part shows how far it favours this answer over the computer's second choice. "
    "A striped bar, with a minus sign, favours the second choice.",
}


class Arm:
    name: str  # in commands and exports
    title: str
    method: str  # what people saw, for the report
    legend: str  # tells them how to read it

    def freeze(self, model: Model, explanation: Explanation) -> Panel:
        """What must be kept of one photo's explanation, beyond its `Item`."""
        return {}

    def panel(self, design: Design, item: Item, pictures: Pictures) -> Panel:
        """All of it goes to the participant's browser."""
        return {"legend": design.legends.get(self.name, self.legend), **pictures.panels.get(self.name, {})}


class Unexplained(Arm):
    name, title = UNEXPLAINED, "No explanation"
    method = "the verdict alone"
    legend = "None is shown."


class Parts(Arm):
    name, title = PARTS, "Parts"
    method = "each part cut out, with what it alone suggested and a bar"
    legend = "The parts that it looked at, and what each alone suggested; "

    def panel(self, design: Design, item: Item, pictures: Pictures) -> Panel:
        bars = part_bars(design, item, pictures, *item.sorted_bars(design.shown))
        return {"legend": self.legend + BAR_LEGENDS[design.shown], **bars}


class Tree(Arm):
    name, title = "tree", "Tree"
    method = "the main questions on the way down the model's tree, with the probability of each answer"
    legend = "The main questions that led to its answer, and how sure it was of each."

    def freeze(self, model: Model, explanation: Explanation) -> Panel:
        from partwise.explain.route import Route  # brings torch, which managing a study does not need

        return {"questions": [[each.asked, each.answer, each.detail] for each in Route(explanation).questions]}


class HeatMap(Arm):
    name, title = "heatmap", "Heat map"
    method = "an occlusion map of the same model: how far the verdict's log-odds fall when each place is covered"
    legend = "Red places matter most to its answer, and blue ones least."

    def freeze(self, model: Model, explanation: Explanation) -> Panel:
        from partwise.study.occlusion import heat_map

        return picture_panel(heat_map(model, explanation))


class OwnPictures(Arm):
    """They are added to a draft, under a name and with a legend of the researcher's."""

    method = "pictures that the researcher brought"
    legend = "A picture of what mattered to its answer."

    def __init__(self, name: str) -> None:
        self.name = self.title = name


ARMS = {arm.name: arm for arm in (Unexplained(), Parts(), Tree(), HeatMap())}


def arm_named(name: str) -> Arm:
    return ARMS.get(name) or OwnPictures(name)


def part_bars(design: Design, item: Item, pictures: Pictures, names: Sequence[str], weights: Sequence[float]) -> Panel:
    guesses = item.guesses or {}
    parts = [{"name": name, "picture": data_url(pictures.cutouts[name]), "guess": guesses.get(name)} for name in names]
    panel: Panel = {"parts": parts, "weights": weights}
    if weights and design.shown == BarKind.MARGIN:
        panel["contrast"] = f"Why {item.label} rather than {item.rival}:"
    return panel


def picture_panel(picture: Image.Image) -> Panel:
    return {"picture": data_url(jpeg(picture, PHOTO_PIXELS))}


def jpeg(image: Image.Image, longest: int) -> bytes:
    small = image.copy()
    small.thumbnail((longest, longest))
    small.info.clear()  # a comment in the file might name the true class
    return encode(small)
