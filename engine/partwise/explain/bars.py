"""Bars as an HTML table. It needs no script, wraps on a phone, and suits a page, a report and a notebook alike."""

import html
from collections.abc import Sequence
from typing import NamedTuple

from partwise.explain.palette import MUTED, concept_colour
from partwise.explain.story import Story, signed

_CELL = "padding:0.2em 0;border:0;background:none;font-weight:400;line-height:1.25"
_FIGURE = "width:1%;white-space:nowrap;text-align:right;padding-left:0.7em;font-weight:600"
_HEADING = "opacity:0.65;font-size:0.9em;text-align:left;vertical-align:bottom"


class Bar(NamedTuple):
    name: str
    value: float
    text: str
    colour: str


def bar_table(bars: Sequence[Bar], heading: str, corner: str = "", far_end: str = "") -> str:
    """`heading` stands over the bars' left end, `far_end` over their right, and `corner` over their names."""
    low, high = min(0, *(bar.value for bar in bars)), max(0, *(bar.value for bar in bars))
    span = (high - low) or 1
    zero, rows = -low / span, []
    for bar in bars:
        place = f"margin-left:{(min(bar.value, 0) - low) / span:.1%};width:{abs(bar.value) / span:.1%}"
        axis = f"background:linear-gradient({MUTED},{MUTED}) {zero:.1%} 0/1px 100% no-repeat"
        rows.append(
            f'<tr><th scope="row" style="{_CELL};width:31%;text-align:right;padding-right:0.6em">'
            f"{html.escape(bar.name)}</th>"
            f'<td style="{_CELL};{axis}">'
            f'<div class="bar" style="{place};height:1.3em;border-radius:3px;background:{bar.colour}"></div></td>'
            f'<td class="value" style="{_CELL};{_FIGURE}">{html.escape(bar.text)}</td></tr>'
        )
    head = (
        f'<td style="{_CELL};{_HEADING};text-align:right;padding-right:0.67em">{html.escape(corner)}</td>'
        f'<th colspan="2" style="{_CELL};{_HEADING}"><span style="display:flex;justify-content:space-between;gap:1em">'
        f'<span>{html.escape(heading)}</span> <span style="text-align:right">{html.escape(far_end)}</span></span></th>'
    )
    return (
        '<table class="bars" style="width:100%;max-width:40em;border-collapse:collapse;overflow-wrap:break-word">'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    )


def margin_bars(story: Story, before: Story | None = None) -> str:
    """Each concept's pull towards the verdict or towards the rival, the largest margin first.

    A verdict that has turned is drawn in the order and on the axis of the one `before` it.
    """
    if not story.heard:
        return ""
    first, sign, bars = before or story, -1 if before else 1, []
    for k in map(first.concepts.index, first.ranked):
        pull = sign * story.pull(concept := story.concepts[k])
        text = signed(pull) if concept in story.heard else story.figure(concept)
        bars.append(Bar(concept.name, pull, text, concept_colour(k)))
    if story.remainder:
        pull = sign * story.in_percent(story.remainder)
        bars.append(Bar("no one part", pull, signed(pull), MUTED))
    against = f"← {story.label if before else story.rival}" * any(bar.value < 0 for bar in bars)
    return bar_table(bars, against, "Each part's pull", f"{first.label} →")


def notebook_view(story: Story, picture_url: str, remarks: Sequence[str]) -> str:
    lines = (f"{story.claim} {story.runners_up}", *remarks, story.switched_off, story.summary, story.stripes)
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines if line.strip())
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:1.5em;align-items:flex-start">'
        f'<img src="{picture_url}" alt="The photo, with each part outlined in its colour" style="max-width:100%">'
        f'<div style="flex:1 1 22em"><h3>{html.escape(story.title)}</h3>{paragraphs}{margin_bars(story)}</div></div>'
    )
