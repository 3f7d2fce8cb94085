"""The words for a model's results. A distilled model is measured against its teacher's answers, and not labels."""

from typing import NamedTuple

from partwise.evaluation.report import Report


class Wording(NamedTuple):
    score: str = "accuracy"
    headline: str = "Test accuracy"
    true_class: str = "true class"
    wrong_class: str = "wrong class"
    right: str = "right"
    wrong: str = "wrong"
    right_answer: str = "right answer"
    mistake: str = "mistake"
    labelled: str = "labelled"


AGAINST_LABELS = Wording()
AGAINST_TEACHER = Wording(
    score="agreement",
    headline="Agreement with the teacher",
    true_class="teacher's answer",
    wrong_class="other class",
    right="in agreement",
    wrong="different",
    right_answer="agreement",
    mistake="disagreement",
    labelled="which the teacher called",
)


def wording(report: Report) -> Wording:
    return AGAINST_TEACHER if report.distillation else AGAINST_LABELS


def rounded(share: float, decimals: int = 0) -> str:
    """A share of images, in percent. It reads 100% only if it is all of them."""
    almost_all = 1 - 0.01 / 10**decimals
    return f"{share if share > 1 - 1e-6 else min(share, almost_all):.{decimals}%}"
