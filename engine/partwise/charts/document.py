"""One explanation as a single HTML file that needs no network."""

from typing import TYPE_CHECKING

import jinja2
import plotly.graph_objects as go

from partwise.charts import explanation as charts
from partwise.charts import pictures, theme, tree
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise.images import data_url

if TYPE_CHECKING:
    from partwise import Explanation

WIDTH = 680  # pixels, which fit on A4 and on Letter


def render_report(explanation: "Explanation", title: str, credit: str = "") -> str:
    rival = explanation.ranking[1]
    figures = [
        charts.gate_weights(explanation),
        charts.ablation_curves(explanation),
        charts.contest(explanation, explanation.against(rival), f"Why not {explanation.card.labels[rival]}?"),
        tree.photo_path(explanation),
    ]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("partwise", "charts"), autoescape=True)
    return templates.get_template("document.html").render(
        title=title.encode(errors="backslashreplace").decode(),
        credit=credit,
        width=WIDTH,
        explanation=explanation,
        sentences=sentences,
        glossary=GLOSSARY,
        overlay=data_url(pictures.overlay(explanation)),
        cutouts=[data_url(pictures.cutout(explanation, k)) for k in range(len(explanation.concepts))],
        colours=theme.CONCEPT_COLOURS,
        charts=[_embedded(figure, with_library=not number) for number, figure in enumerate(figures)],
    )


def _embedded(figure: go.Figure, with_library: bool) -> str:
    figure.update_layout(width=WIDTH, font={"family": "system-ui, sans-serif", "color": "#22232e"})
    return figure.to_html({"displayModeBar": False}, full_html=False, include_plotlyjs=with_library)
