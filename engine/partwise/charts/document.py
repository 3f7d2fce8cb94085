"""One explanation as a single HTML file that needs no network."""

from collections.abc import Sequence

import jinja2

from partwise.charts import explanation as charts
from partwise.charts import pictures, theme, tree
from partwise.explain import sentences
from partwise.explain.bars import share_bars
from partwise.explain.explanation import Explanation, Order
from partwise.explain.glossary import GLOSSARY
from partwise.images import Enlarge, data_url

WIDTH = 680  # pixels, which fit on A4 and on Letter


def render_report(
    explanation: Explanation,
    title: str,
    credit: str = "",
    *,
    rival: int | None = None,
    order: Order = "share",
    edits: Sequence[str] = (),
    enlarge: Enlarge | None = None,
) -> str:
    """`rival` is the class to answer "why not?" for, or else the runner-up. `edits` say what was changed by hand."""
    contest = explanation.against(explanation.ranking[1] if rival is None else rival)
    curves = charts.ablation_curves(explanation, order)
    curves.update_layout(font={"family": "system-ui, sans-serif", "color": "#22232e"})
    templates = jinja2.Environment(loader=jinja2.PackageLoader("partwise", "charts"), autoescape=True)
    return templates.get_template("document.html").render(
        title=title.encode(errors="backslashreplace").decode(),
        credit=credit,
        remarks=[*edits, explanation.story.switched_off, *explanation.evidence.notes, *explanation.warnings],
        width=WIDTH,
        explanation=explanation,
        story=explanation.story,
        sentences=sentences,
        glossary=GLOSSARY,
        overlay=data_url(pictures.overlay(explanation, WIDTH, enlarge)),
        cutouts=[data_url(pictures.cutout(explanation, k)) for k in range(len(explanation.concepts))],
        colours=theme.concept_colours(len(explanation.concepts)),
        shares=share_bars(explanation.story),
        contest=contest,
        contest_bars=charts.contest(explanation, contest) if explanation.decided else "",
        curves=curves.to_html({"displayModeBar": False}, full_html=False),
        path=tree.photo_path(explanation).html(),
    )
