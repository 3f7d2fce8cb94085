"""One look for every chart. Text and grid colours are left to the page, so light and dark both work."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from partwise.explain.palette import MUTED, concept_colour

ACCENT = "#6C63E6"
FAINT = "rgba(138, 143, 160, 0.35)"
CONTRAST = "#B5873A"  # the other side of a comparison with ACCENT
TITLE_HEIGHT = 36  # pixels
TICK_LENGTH = 25  # characters on a line; a longer name would leave a phone no room for its bar


def plain(text: str) -> str:
    """Text that Plotly shows as typed: no tags, no formula between dollars, no template field."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def styled(figure: go.Figure, title: str, height: int = 320) -> go.Figure:
    """`title` is the question that the chart answers."""
    layout = figure.layout.to_plotly_json()
    for axis in {"xaxis", "yaxis"} | {name for name in layout if name[1:5] == "axis"}:
        layout[axis] = {"automargin": True, "fixedrange": True} | layout.get(axis, {})
    heading = {"text": plain(title), "x": 0, "y": 1, "yanchor": "top", "pad": {"t": 8, "l": 2}}
    figure.layout = layout | {  # assigned whole, which is several times faster than `update_layout`
        "template": {},
        "title": heading | {"xref": "container", "font": {"size": 15, "weight": 600}},
        "height": height,
        "margin": _margins(layout, legend=layout.get("showlegend", len(figure.data) > 1)),
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "dragmode": False,
    }
    return figure


def _margins(layout: dict[str, Any], legend: bool) -> dict[str, int]:
    """Room enough for the labels. Plotly would find it too, but by drawing the chart twice."""
    across, down = layout["xaxis"], layout["yaxis"]
    lines = [line for text in down.get("ticktext", ["100%"]) for line in text.split("<br>")]
    longest = max((len(html.unescape(line)) for line in lines), default=0) * down.get("showticklabels", True)
    left = min(14 + 6 * longest, 180) + 30 * ("title" in down) if down.get("visible", True) else 8
    ticks = across.get("visible", True) and across.get("showticklabels", True)
    right = 8 if ticks else 44  # without ticks, the values are written past the bars' ends
    return {"l": left, "r": right, "t": 8 + TITLE_HEIGHT, "b": 8 + 26 * ticks + 26 * ("title" in across) + 34 * legend}


def bars(
    names: Sequence[str],
    values: Sequence[float],
    texts: Sequence[str],
    colours: str | Sequence[str],
    **more: Any,
) -> go.Bar:
    """Horizontal bars with their values written on. They go with `listing` and `span` as axes."""
    return go.Bar(
        x=list(values),
        y=list(range(len(names))),
        text=list(texts),
        hovertext=[f"{plain(name)}: {text}" for name, text in zip(names, texts, strict=True)],
        hoverinfo="text",
        orientation="h",
        marker={"color": colours},
        textposition="outside",
        cliponaxis=False,
        **more,
    )


def listing(names: Sequence[str]) -> dict[str, Any]:
    """An axis of names, from the top down. They are ticks, so that "1" or "2020-01" is not read as a value."""
    wrapper = textwrap.TextWrapper(TICK_LENGTH, break_on_hyphens=False)  # a chart's CSV takes each break for a space
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [" <br>".join(map(plain, wrapper.wrap(name))) + " " for name in names],
        "range": [len(names) - 0.4, -0.6],
        "showgrid": False,
        "zeroline": False,
    }


def span(values: Sequence[float]) -> dict[str, Any]:
    """An axis from zero, with room for the text at the end of each bar."""
    low, high = min([*values, 0]), max([*values, 0])
    room = 0.3 * (high - low) or 1
    return {
        "range": [low - room * (low < 0), high + room / 3],
        "showticklabels": False,
        "showgrid": False,
        "zeroline": True,
        "zerolinecolor": MUTED,
    }


def share_axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "range": [-0.04, 1.06],
        "tickformat": ".0%",
        "gridcolor": FAINT,
        "zeroline": False,
    }


def share_bars(
    title: str, names: Sequence[str], shares: Sequence[float], colours: str | Sequence[str] = ()
) -> go.Figure:
    """With no `colours`, the names are the concepts'."""
    colours = colours or [concept_colour(k) for k in range(len(names))]
    trace = bars(names, shares, [f"{share:.1%}" for share in shares], colours, meta="share")
    return styled(go.Figure(trace, {"xaxis": span(shares), "yaxis": listing(names)}), title, 70 + 32 * len(names))
