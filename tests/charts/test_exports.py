import plotly.graph_objects as go
import pytest

from partwise.charts import evaluation as charts
from partwise.charts import exports, tables, theme
from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from support import tiny

CARD, REPORT = (read(shipped_models()["birds"]) for read in (read_card, read_report))


def test_a_charts_numbers_come_back_under_the_names_that_were_typed():
    names = [tiny.TRICKY, "a name that is much too long for one line"]
    rows = exports.numbers(theme.share_bars("Title", names, [0.25, 0.5], theme.ACCENT))
    assert [list(row.items()) for row in rows] == [[("name", names[n]), ("share", (n + 1) / 4)] for n in range(2)]


def test_the_numbers_of_lines_cells_ranges_and_intervals_are_the_reports():
    curve = [row for row in exports.numbers(charts.curves(REPORT, None, "add")) if row["series"] == "At random"]
    assert [(row["Parts added"], row["Accuracy"]) for row in curve] == list(enumerate(REPORT.curves["random"].add))
    cells = exports.numbers(charts.confusion(CARD, REPORT))
    diagonal = {cell["Verdict"]: cell["Share"] for cell in cells if cell["Verdict"] == cell["True class"]}
    assert len(cells) == len(REPORT.confusion)
    assert [diagonal.get(label, 0) for label in CARD.labels] == pytest.approx(REPORT.class_accuracy)
    low, *_, high = REPORT.concepts[1].weight_quantiles
    assert tables.concepts(CARD, REPORT)[1]["In 9 photos of 10"] == f"{low:.0%} to {high:.0%}"
    dot = go.Figure(go.Scatter(x=[5], y=[1], error_x={"array": [2], "arrayminus": [1]}))
    assert exports.numbers(dot) == [{"x": 5, "x, low": 4, "x, high": 7, "y": 1}]


def test_latex_keeps_names_as_text_and_sets_figures_to_the_right():
    table = exports.latex([{"Class": r"[a] b_c & \d", "Share": "5.0%"}, {"Class": "$x^2$ <y>", "Share": ""}])
    assert table.splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Class & Share \\",
        r"\midrule",
        r"{[}a] b\_c \& \textbackslash{}d & 5.0\% \\",
        r"\$x\textasciicircum{}2\$ \textless{}y\textgreater{} &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
