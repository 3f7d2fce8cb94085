from hypothesis import example, given
from hypothesis import strategies as st

from partwise.charts import tables
from partwise.checkpoint.card import read_card
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import read_report
from partwise.evaluation.wording import rounded


@given(st.integers(1, 50_000), st.integers(0, 3), st.integers(0, 1))
@example(2000, 1, 1)
def test_a_share_reads_100_only_if_no_image_is_missed(right, missed, decimals):
    share = right / (right + missed)
    shown = float(rounded(share, decimals)[:-1])
    assert (shown == 100) == (missed == 0) and abs(shown - 100 * share) < 10**-decimals


def test_a_class_with_one_mistake_is_not_shown_as_perfect():
    folder = shipped_models()["faces"]
    report = read_report(folder).model_copy(update={"confusion": [(0, 0, 399), (0, 1, 1)]})
    assert "100%" not in str(tables.classes(read_card(folder), report))
