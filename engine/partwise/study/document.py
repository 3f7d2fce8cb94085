"""A study's method, figures and exclusions as a single HTML file that needs no network, and can be published."""

from datetime import UTC, datetime
from statistics import median

import jinja2

from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE
from partwise.study.findings import findings
from partwise.study.responses import JUDGEMENTS
from partwise.study.storage.records import Records, counts
from partwise.study.storage.studies import Study

WIDTH = 680  # pixels, which fit on A4 and on Letter


def render_report(study: Study, records: Records) -> str:
    design, people = study.protocol.design, records.participants
    try:
        found, problem = findings(design, records), ""
    except PartwiseError as error:
        found, problem = None, str(error)
    minutes = [person.seconds / 60 for person in people if person.completed]
    figures = [
        figure.update_layout(font={"family": "system-ui, sans-serif", "color": "#22232e"}).to_html(
            {"displayModeBar": False}, full_html=False, include_plotlyjs=not number, div_id=f"figure-{number}"
        )
        for number, figure in enumerate(found.figures if found else [])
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
        counts=counts(people),
        minutes=median(minutes) if minutes else None,
        flagged=[person for person in people if person.excluded or person.failed_checks],
        found=found,
        problem=problem,
        figures=figures,
    )
