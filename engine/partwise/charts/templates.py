"""The HTML templates of the slides and the report, with what they may call."""

from importlib import resources

import jinja2
from markupsafe import Markup

from partwise.charts import drawing
from partwise.charts.hierarchy import lit_route, question_list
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


def asset(name: str) -> str:
    """A script or a style sheet."""
    return resources.files("partwise.charts").joinpath(name).read_text(encoding="utf-8")
