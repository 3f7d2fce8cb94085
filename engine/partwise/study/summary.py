"""A report as JSON, and as the lines of a table that the terminal and the page both show."""

from dataclasses import asdict
from itertools import chain
from typing import Any, NamedTuple

from partwise.study.design import Kind, Shown
from partwise.study.intervals import Estimate
from partwise.study.report import Agreement, Recall, Report
from partwise.study.usefulness import Effect, Usefulness

REPORT_VERSION = 1
MISSING = "n/a"
POINTS = "+.1%"
ALTERNATIVES = {Shown.SHARE: "evidence", Shown.MARGIN: "margin"}  # as tables and charts call them
EFFECTS = {
    "accuracy": "Accuracy",
    "trust": "Trust",
    "right_accepted": "Right verdicts accepted",
    "wrong_accepted": "Wrong verdicts accepted",
}


class Line(NamedTuple):
    measure: str
    value: str
    interval: str


def as_json(report: Report | Usefulness) -> dict[str, Any]:
    return {
        "version": REPORT_VERSION,
        "kind": Kind.USEFULNESS if isinstance(report, Usefulness) else Kind.AGREEMENT,
        "participants": report.participants,
        "excluded": report.excluded,
        "images": _images(report),
        "responses": report.responses,
        **(_usefulness_keys(report) if isinstance(report, Usefulness) else _agreement_keys(report)),
    }


def _images(report: Report | Usefulness) -> int:
    return report.images if isinstance(report, Usefulness) else len(report.images)


def _usefulness_keys(report: Usefulness) -> dict[str, Any]:
    parts = ("explained", "unexplained", "gain")
    return {
        **_keys(**{f"{name}_{part}": getattr(getattr(report, name), part) for name in EFFECTS for part in parts}),
        "right_verdicts": asdict(report.right_verdicts),
        "wrong_verdicts": asdict(report.wrong_verdicts),
    }


def _agreement_keys(report: Report) -> dict[str, Any]:
    return {
        **_recall_keys(report.top),
        **_keys(
            kendall_tau=report.tau,
            people_tau=report.people_tau,
            fixed_tau=report.fixed_tau,
            gain_over_fixed=report.gain_over_fixed,
            mean_rating=report.rating,
            shuffled_rating=report.shuffled_rating,
            rating_gap=report.rating_gap,
        ),
        "by_k": [_recall_keys(recall) for recall in report.recalls],
        "by_concept": [
            {
                "concept": result.concept,
                **_keys(people_rank=result.people_rank),
                "model_rank": result.model_rank,
                "model_weight": result.model_weight,
            }
            for result in report.concepts
        ],
        "by_image": [asdict(result) for result in report.images],
        **dict.fromkeys(ALTERNATIVES),
        **{shown: _alternative_keys(shown, agreement) for shown, agreement in report.alternatives.items()},
    }


def _alternative_keys(shown: Shown, agreement: Agreement) -> dict[str, Any]:
    return {
        **_recall_keys(agreement.top),
        **_keys(
            kendall_tau=agreement.tau,
            fixed_tau=agreement.fixed_tau,
            gain_over_fixed=agreement.gain_over_fixed,
            gain_over_gate=agreement.gain_over_gate,
        ),
        "by_k": [_recall_keys(recall) for recall in agreement.recalls],
        "by_concept": [
            {"concept": result.concept, "model_rank": result.model_rank, f"model_{shown}": result.model_weight}
            for result in agreement.concepts
        ],
    }


def _keys(**estimates: Estimate) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, estimate in estimates.items():
        keys |= {name: estimate.value, f"{name}_interval": estimate.interval}
    return keys


def _recall_keys(recall: Recall) -> dict[str, Any]:
    return {
        "k": recall.k,
        "chance_recall": recall.chance,
        **_keys(top_k_recall=recall.model, fixed_recall=recall.fixed, people_recall=recall.people),
    }


def sample_size(report: Report | Usefulness) -> str:
    sample = f"Participants: {report.participants}, and {report.excluded} excluded. Images: {_images(report)}."
    if isinstance(report, Report):
        return f"{sample} Rankings: {report.responses}."
    right, wrong = report.right_verdicts, report.wrong_verdicts
    return (
        f"{sample} Judgements: {report.responses}. Shown with their explanation: {right.explained} of {right.judged} "
        f"right verdicts, and {wrong.explained} of {wrong.judged} wrong ones."
    )


def line(measure: str, estimate: Estimate, style: str = ".2f") -> Line:
    value = MISSING if estimate.value is None else format(estimate.value, style)
    interval = " to ".join(format(end, style) for end in estimate.interval or ())
    return Line(measure, value, interval or MISSING)


def as_lines(report: Report | Usefulness) -> list[Line]:
    if isinstance(report, Usefulness):
        return [each for name, measure in EFFECTS.items() for each in _effect_lines(measure, getattr(report, name))]
    others = [_alternative_lines(ALTERNATIVES[shown], agreement) for shown, agreement in report.alternatives.items()]
    return list(chain(_gate_lines(report), *others))


def _effect_lines(measure: str, effect: Effect) -> list[Line]:
    return [
        line(f"{measure}, unexplained", effect.unexplained, ".1%"),
        line(f"{measure}, explained", effect.explained, ".1%"),
        line(f"{measure}, gain", effect.gain, POINTS),
    ]


def _alternative_lines(name: str, agreement: Agreement) -> list[Line]:
    return [
        *(line(f"Top-{r.k} recall, {name} (chance {r.chance:.1%})", r.model, ".1%") for r in agreement.recalls),
        line(f"Kendall's tau, {name}", agreement.tau),
        line(f"{name.capitalize()} less its own fixed ranking", agreement.gain_over_fixed, "+.2f"),
        line(f"{name.capitalize()} less gate", agreement.gain_over_gate, "+.2f"),
    ]


def _gate_lines(report: Report) -> list[Line]:
    return [
        line("Mean rating, real explanations", report.rating),
        line("Mean rating, shuffled explanations", report.shuffled_rating),
        line("Real less shuffled", report.rating_gap, "+.2f"),
        *(line(f"Top-{r.k} recall, gate (chance {r.chance:.1%})", r.model, ".1%") for r in report.recalls),
        line("Kendall's tau, gate", report.tau),
        line("Kendall's tau, other people (ceiling)", report.people_tau),
        line("Kendall's tau, one fixed ranking (baseline)", report.fixed_tau),
        line("Gate less fixed ranking", report.gain_over_fixed, "+.2f"),
    ]


def _headline(report: Report | Usefulness) -> str:
    if isinstance(report, Usefulness):
        accuracy, trust = (line("", effect.gain, POINTS).value for effect in (report.accuracy, report.trust))
        return f"With explanations, accuracy changes by {accuracy}, and trust by {trust} (in points)."
    top = line("", report.top.model, ".1%").value
    return f"Top-{report.top.k} recall is {top}, where chance is {report.top.chance:.1%}."


def as_text(report: Report | Usefulness) -> str:
    lines = [Line("", "Estimate", "95% interval"), *as_lines(report)]
    table = [f"{each.measure:<44}{each.value:>8}   {each.interval}" for each in lines]
    return "\n".join([sample_size(report), _headline(report), "", *table])
