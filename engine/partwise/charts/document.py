"""The report: one HTML file with any number of photos and their slides, which needs no server and no network.

It holds the engine's own answer for every set of parts and a few rivals, as ready HTML. Its script only picks one.
"""

import base64
import gzip
import json
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from partwise.charts import slides
from partwise.charts.drawing import asset
from partwise.charts.exhibit import Exhibit
from partwise.charts.hierarchy import lit_route
from partwise.charts.slides import TEMPLATES
from partwise.explain.explanation import Order
from partwise.explain.route import Route

LIKELIEST = 4  # classes of a photo that are offered as rivals, whichever parts are on


class Document:
    """A photo is turned into HTML as it is added, so a long batch holds no evidence."""

    def __init__(self, background: slides.Background, order: Order = "weight") -> None:
        """`order` is that of the curves."""
        self.background, self.order = background, order
        self.photos: list[dict[str, Any]] = []
        self.left_out: list[str] = []  # a sentence for each photo that could not be explained

    def add(self, exhibit: Exhibit) -> None:
        concepts, answers, decks = range(len(exhibit.story.concepts)), {}, {}
        treeless = replace(self.background, drawing=None)  # the page lends its own tree to the slides
        for number in range(2 ** len(concepts)):
            hidden = [k for k in concepts if number >> k & 1]
            key, switched = ",".join(map(str, hidden)), exhibit.without(hidden)
            answers[key] = self._answer(switched, exhibit.explanation.ranking[:LIKELIEST])
            decks[key] = slides.slides(switched, treeless)
        first = answers[",".join(map(str, sorted(exhibit.explanation.hidden)))]
        packed = _packed({"answers": answers, "slides": decks})
        self.photos.append(
            {
                "title": exhibit.title,
                "credit": exhibit.credit,
                "story": exhibit.story,
                "picture": exhibit.album.photo,
                "aspect": exhibit.album.aspect,
                "blocks": first["blocks"] | first["rivals"][first["rival"]],
                "packed": packed,
                "album": Markup(exhibit.album.style(":root")),
            }
        )

    def html(self) -> str:
        style, script = slides.STYLE + asset("document.css"), slides.SCRIPT + asset("document.js")
        return TEMPLATES.get_template("document.html").render(document=self, style=Markup(style), script=Markup(script))

    def _answer(self, exhibit: Exhibit, likeliest: list[int]) -> dict[str, Any]:
        """For one set of parts: the blocks of the page, and by rival, those that depend on it."""
        blocks: Any = TEMPLATES.get_template("answer.html").module
        explanation, usual = exhibit.explanation, exhibit.rival
        offered = {usual, explanation.ranking[1], *exhibit.rivals, *likeliest}
        rivals = [rival for rival in explanation.ranking[1:] if rival in offered] if explanation.decided else [usual]
        route = Route(explanation) if explanation.decided else None
        by_rival = {}
        for rival in rivals:
            story = explanation.story_against(rival)
            by_rival[rival] = {
                "verdict": blocks.verdict(exhibit, explanation, story),
                "picture": blocks.picture(exhibit, explanation, story),
                "reasons": blocks.reasons(explanation, story, rivals, rival),
                "votes": blocks.votes(exhibit, story),
                "spot": blocks.spot(exhibit) if rival == usual and exhibit.spot else "",
            }
        return {
            "blocks": {
                "weights": blocks.weights(explanation, self.order) if route else "",
                "path": blocks.path(route) if route else "",
            },
            "lighting": route and lit_route(route),
            "rival": usual,
            "rivals": by_rival,
        }


def _packed(data: object) -> str:
    """The answers are much alike, so they shrink to a few percent."""
    return base64.b64encode(gzip.compress(json.dumps(data).encode(), mtime=0)).decode()
