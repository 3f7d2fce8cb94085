"""A photo's story as slides, for the Present page and for the report, and what the HTML templates of both may call.

slides.html has their words. slides.js adds the element <partwise-slides>, which shows one of its sections at a time.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from partwise.charts import drawing
from partwise.charts.exhibit import Exhibit
from partwise.charts.hierarchy import lit_route, model_drawing, question_list
from partwise.checkpoint.card import Card
from partwise.checkpoint.folder import IMAGE_TABLE, REPORT
from partwise.evaluation.dissent import Dissent, dissent
from partwise.evaluation.findings import Audit, read_audit
from partwise.evaluation.image_table import read_table
from partwise.evaluation.report import Report, read_report
from partwise.explain import sentences
from partwise.explain.bars import Bar, bar_table, margin_bars
from partwise.explain.glossary import GLOSSARY
from partwise.explain.palette import concept_colour
from partwise.explain.route import NAMED_PARTS, Route, surest_group
from partwise.explain.story import percent, signed, the

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("partwise", "charts"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.globals |= {
    "Route": Route,
    "colour": concept_colour,
    "glossary": GLOSSARY,
    "lit_route": lit_route,
    "named_parts": NAMED_PARTS,
    "sentences": sentences,
    "signed": signed,
    "surest_group": surest_group,
    "the": the,
    # These give HTML, in which they have escaped every name.
    "bars": lambda rows, *headings: Markup(bar_table([Bar(*row) for row in rows], *headings)),
    "margin_bars": lambda *stories: Markup(margin_bars(*stories)),
    "question_list": lambda route: Markup(question_list(route)),
    "tree": lambda drawn, lit=None: Markup(drawing.element(drawn, lit)),
}
TEMPLATES.filters["percent"] = percent


SCRIPT = drawing.SCRIPT + drawing.asset("slides.js")
STYLE = drawing.STYLE + drawing.asset("slides.css")


@dataclass(frozen=True)
class Background:
    """What the slides say of the model, whichever the photo."""

    card: Card
    report: Report | None  # a folder with only the card and the weights still explains
    audit: Audit | None
    dissent: Dissent | None  # None for a model with no per-image table
    drawing: dict[str, Any] | None  # of its tree; None leaves it to the page's script to draw

    @staticmethod
    def read(folder: Path, card: Card) -> "Background":
        """From the model's own folder, and with no test photo, since a report is for sending to others."""
        report = read_report(folder) if (folder / REPORT).is_file() else None
        table = read_table(folder / IMAGE_TABLE, card)
        audit, drawn = read_audit(folder, card, users=False), model_drawing(card, report, "exact")
        return Background(card, report, audit, dissent(table) if table else None, drawn)


def slides(
    exhibit: Exhibit, background: Background, second: Exhibit | None = None, mistaken: Exhibit | None = None
) -> str:
    """The sections of <partwise-slides>. They need the style of each exhibit's album, taken after this call.

    `second` is set beside the photo on one slide. `mistaken` is the test photo of the example in `background.dissent`.
    """
    template = TEMPLATES.get_template("slides.html")
    return template.render(exhibit=exhibit, background=background, second=second, mistaken=mistaken)
