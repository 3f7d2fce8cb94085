import numpy as np
import pytest

from partwise.charts.exports import numbers
from partwise.study import charts
from partwise.study.agreement import analyse
from partwise.study.responses import Response
from support.studies import simulated_responses

CHARTS = [charts.recall, charts.by_concept, charts.by_image]


def test_the_recall_chart_shows_chance_and_the_gates_interval():
    report = analyse(simulated_responses(np.random.default_rng(0), people=6, images=6, per_person=6))
    traces = {trace.name: trace for trace in charts.recall(report).data}
    gate = traces["Gate"]
    assert gate.x[3] == report.gate.top.top_k_recall.value
    assert numbers(charts.recall(report))[3]["name"] == "Top 4 (chance 67%)"
    ends = (gate.x[3] - gate.error_x.arrayminus[3], gate.x[3] + gate.error_x.array[3])
    assert ends == pytest.approx(report.gate.top.top_k_recall.interval)


@pytest.mark.parametrize("chart", CHARTS)
def test_a_single_answer_can_be_drawn_and_its_names_stay_text(chart):
    figure = chart(analyse([Response("P1", "<i>.jpg", ("<i>", "b"), (0.6, 0.4))]))
    assert figure.layout.title.text.endswith("?")
    assert "<i>" not in str(figure.to_dict())
    assert not [column for row in numbers(figure) for column in row if column.endswith(", low")]
