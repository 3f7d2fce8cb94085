"""A study's method, figures and exclusions as a single HTML file that needs no network, and can be published."""

from datetime import UTC, datetime
from statistics import median

import jinja2

from partwise.errors import PartwiseError
from partwise.study import charts, summary
from partwise.study.arms import arm_named
from partwise.study.design import DEFAULT_ARMS, PRACTICE
from partwise.study.responses import JUDGEMENTS
from partwise.study.storage.records import Records, counts
from partwise.study.storage.studies import Study

WIDTH = 680  # pixels, which fit on A4 and on Letter


def render_report(study: Study, records: Records) -> str:
    design, people = study.protocol.design, records.participants
    try:
        found, problem = summary.analyse(records.answers), ""
    except PartwiseError as error:
        found, problem = None, str(error)
    minutes = [person.seconds / 60 for person in people if person.completed]
    figures = [
        figure.update_layout(font={"family": "system-ui, sans-serif", "color": "#22232e"}).to_html(
            {"displayModeBar": False}, full_html=False, include_plotlyjs=not number, div_id=f"figure-{number}"
        )
        for number, figure in enumerate(charts.figures(found) if found else [])
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("partwise", "study"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("document.html").render(
        width=WIDTH,
        status=study.status,
        created=datetime.fromtimestamp(study.created_at, UTC).date(),
        protocol=study.protocol,
        design=design,
        images=records.items[PRACTICE + 1 :],
        scale=JUDGEMENTS.values(),
        arms={arm_named(name): counts([p for p in people if p.arm == name]) for name in design.arms or DEFAULT_ARMS},
        counts=counts(people),
        minutes=median(minutes) if minutes else None,
        flagged=records.exclusions,
        sample=summary.sample_size(found) if found else problem,
        lines=summary.as_lines(found) if found else [],
        figures=figures,
    )
