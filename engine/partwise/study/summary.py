"""A study's statistics as JSON, and as the lines of a table that the terminal and the page both show."""

from dataclasses import is_dataclass
from typing import Any, NamedTuple

from partwise.errors import PartwiseError
from partwise.study import agreement, usefulness
from partwise.study.agreement import Agreement
from partwise.study.arms import arm_named
from partwise.study.design import BarKind, Kind
from partwise.study.intervals import Estimate
from partwise.study.responses import Answers, Judgement, Response
from partwise.study.usefulness import Usefulness

REPORT_VERSION = 1
MISSING = "n/a"
PREDICTOR_NAMES = {BarKind.WEIGHT: "gate", BarKind.SHARE: "evidence", BarKind.MARGIN: "margin"}
MEASURE_TITLES = {
    "wrong_caught": "Wrong verdicts caught",
    "right_kept": "Right verdicts kept",
    "accuracy": "Accuracy",
    "trust": "Trust (any verdict kept)",
}


class Line(NamedTuple):
    measure: str
    value: str
    interval: str


def analyse(answers: Answers, top: int | None = None) -> Agreement | Usefulness:
    if rankings := [each for each in answers if isinstance(each, Response)]:
        return agreement.analyse(rankings, top)
    if top is not None:
        raise PartwiseError("A study of usefulness has no top-k recall.")
    return usefulness.analyse([each for each in answers if isinstance(each, Judgement)])


def arm_titles(*names: str) -> str:
    """Of one arm, or of the difference of two."""
    return " − ".join(arm_named(name).title for name in names)


def as_json(report: Agreement | Usefulness) -> dict[str, Any]:
    common = {"version": REPORT_VERSION, **vars(report.counts)}
    if isinstance(report, Usefulness):
        arms = [{"arm": arm, "participants": report.people[arm], **each} for arm, each in report.arms.items()]
        differences = [{"arm": arm, "against": other, **each} for (arm, other), each in report.differences.items()]
        own = {"arms": arms, "differences": differences, **report.pooled, **report.verdicts}
        return {**common, "kind": Kind.USEFULNESS, **_plain(own)}
    keys = {**common, "kind": Kind.AGREEMENT, **_plain(report)}
    del keys["counts"]
    predictors = keys.pop("predictors")
    for kind, predictor in predictors.items():
        predictor.update(predictor.pop("top"))
        for result in predictor["by_concept"]:
            result[f"model_{kind}"] = result.pop("score")
    return keys | predictors[BarKind.WEIGHT] | {kind: predictors.get(kind) for kind in (BarKind.SHARE, BarKind.MARGIN)}


def _plain(value: Any) -> Any:
    """Dataclasses become dictionaries, in which each estimate is a number, with its interval under KEY_interval."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not (is_dataclass(value) or isinstance(value, dict)):
        return value
    keys: dict[str, Any] = {}
    for key, each in (value if isinstance(value, dict) else vars(value)).items():
        if isinstance(each, Estimate):
            keys |= {key: each.value, f"{key}_interval": each.interval}
        else:
            keys[key] = _plain(each)
    return keys


def sample_size(report: Agreement | Usefulness) -> str:
    sample = "Participants: {participants}, and {excluded} excluded. Photos: {images}. Answers: {responses}."
    if isinstance(report, Agreement):
        return sample.format(**vars(report.counts))
    people = ", ".join(f"{arm_titles(arm)} {count}" for arm, count in report.people.items())
    return f"{sample.format(**vars(report.counts))} People by arm: {people}."


def line(measure: str, estimate: Estimate, style: str = ".2f") -> Line:
    value = MISSING if estimate.value is None else format(estimate.value, style)
    interval = " to ".join(format(end, style) for end in estimate.interval or ())
    return Line(measure, value, interval or MISSING)


def headlines(report: Agreement | Usefulness) -> list[tuple[Line, str]]:
    """Each with what to compare it with."""
    if isinstance(report, Usefulness):
        accuracies = {arm_titles(arm): each["accuracy"] for arm, each in report.arms.items()}
        meaning = "The mean of wrong verdicts caught and right ones kept; chance is 50%"
        return [(line(f"{title}: accuracy", each, ".1%"), meaning) for title, each in accuracies.items()]
    top, ceiling = report.gate.top, f"Among people: {line('', report.people_tau).value}"
    taus = {PREDICTOR_NAMES[kind]: each.kendall_tau for kind, each in report.predictors.items()}
    return [
        (line("Mean rating", report.mean_rating), f"With shuffled bars: {line('', report.shuffled_rating).value}"),
        (line(f"Top-{top.k} recall, gate", top.top_k_recall, ".1%"), f"Chance: {top.chance_recall:.1%}"),
        *((line(f"Kendall's τ, {name}", tau), ceiling) for name, tau in taus.items()),
    ]


def as_lines(report: Agreement | Usefulness) -> list[Line]:
    if isinstance(report, Usefulness):
        groups = [(arm_titles(arm), each, ".1%") for arm, each in report.arms.items()]
        groups += [(arm_titles(*pair), each, "+.1%") for pair, each in report.differences.items()]
        return [
            line(f"{group}: {title.lower()}", each[key], style)
            for group, each, style in groups
            for key, title in MEASURE_TITLES.items()
        ]
    lines = [
        line("Mean rating, real explanations", report.mean_rating),
        line("Mean rating, shuffled explanations", report.shuffled_rating),
        line("Real less shuffled", report.rating_gap, "+.2f"),
        line("Kendall's tau, other people (ceiling)", report.people_tau),
        line("Kendall's tau, one fixed ranking (baseline)", report.gate.fixed_tau),
    ]
    for kind, each in report.predictors.items():
        name = PREDICTOR_NAMES[kind]
        for r in each.by_k:
            lines.append(line(f"Top-{r.k} recall, {name} (chance {r.chance_recall:.1%})", r.top_k_recall, ".1%"))
        lines.append(line(f"Kendall's tau, {name}", each.kendall_tau))
        lines.append(line(f"{name.capitalize()} less its own fixed ranking", each.gain_over_fixed, "+.2f"))
        if each is not report.gate:
            lines.append(line(f"{name.capitalize()} less gate", each.gain_over_gate, "+.2f"))
    return lines


def as_text(report: Agreement | Usefulness) -> str:
    lines = [Line("", "Estimate", "95% interval"), *as_lines(report)]
    width = max(len(each.measure) for each in lines)
    table = [f"{each.measure:<{width}} {each.value:>8}   {each.interval}" for each in lines]
    first = [f"{each.measure}: {each.value}. {comparison}." for each, comparison in headlines(report)]
    return "\n".join([sample_size(report), *first, "", *table])
