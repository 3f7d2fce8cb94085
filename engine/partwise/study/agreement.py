"""The statistics of a study of agreement: do people order the parts as the model does?

A higher score means more important. The fields of the results are the keys of `study report --json`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from partwise.errors import PartwiseError
from partwise.study.design import BarKind
from partwise.study.intervals import Estimate, Sample, tidy
from partwise.study.responses import Counts, Response, included

PAPER_TOP = 4
SHARE, TAU, RATING = (0, 1), (-1, 1), (1, 5)

Scores = Sequence[Sequence[float]]
"""For each response, a score for each concept, in the person's order."""


@dataclass(frozen=True)
class Recall:
    k: int
    chance_recall: float
    top_k_recall: Estimate
    fixed_recall: Estimate  # of one ranking for every image
    people_recall: Estimate  # of the other people who saw the image


@dataclass(frozen=True)
class ConceptResult:
    concept: str
    people_rank: Estimate
    model_rank: float
    score: float  # the mean of the model's figure, which the JSON calls model_weight, model_share or model_margin


@dataclass(frozen=True)
class ImageResult:
    image: str
    answers: int
    kendall_tau: float | None
    people_tau: float | None
    mean_rating: float | None
    people_first: str
    model_first: str


@dataclass(frozen=True)
class Predictor:
    """How well one figure of the model's foretells people's orders."""

    top: Recall  # the headline, which is one of `by_k`
    by_k: list[Recall]
    kendall_tau: Estimate
    fixed_tau: Estimate
    gain_over_fixed: Estimate
    gain_over_gate: Estimate
    by_concept: list[ConceptResult]  # the highest score first, which is the fixed ranking


@dataclass(frozen=True)
class Agreement:
    counts: Counts
    mean_rating: Estimate
    shuffled_rating: Estimate
    rating_gap: Estimate
    people_tau: Estimate
    by_image: list[ImageResult]
    predictors: dict[BarKind, Predictor]  # the gate's weights, and shares and margins if the study froze them

    @property
    def gate(self) -> Predictor:
        return self.predictors[BarKind.WEIGHT]


def analyse(responses: Sequence[Response], top: int | None = None) -> Agreement:
    """top: the k of the headline recall. By default the paper's 4, or K - 1 with fewer than 5 concepts."""
    kept, counts = included(responses)
    sample = Sample([r.participant for r in kept], [r.image for r in kept])
    ranks = _table(kept, [range(1, len(r.concepts) + 1) for r in kept])
    people, weights = _scores_of_others(kept, ranks), [r.weights for r in kept]
    gate_tau, people_tau = _taus(weights), _taus(people)

    def predictor(model: Scores) -> Predictor:
        table = _table(kept, model)
        model_ranks = table.rank(axis="columns", ascending=False).mean().map(tidy).to_dict()
        means = table.groupby(level="image").mean().mean().map(tidy).to_dict()  # every image counts once
        fixed = [[means[concept] for concept in r.concepts] for r in kept]
        recalls = [_recall(sample, k, model, fixed, people) for k in range(1, max(map(len, model)))]
        tau, fixed_tau = _taus(model), _taus(fixed)
        return Predictor(
            top=_headline(recalls, top),
            by_k=recalls,
            kendall_tau=sample.mean(tau, TAU),
            fixed_tau=sample.mean(fixed_tau, TAU),
            gain_over_fixed=sample.mean(tau - fixed_tau, (-2, 2)),
            gain_over_gate=sample.mean(tau - gate_tau, (-2, 2)),
            by_concept=[
                ConceptResult(name, sample.mean(ranks[name], (1, len(means))), model_ranks[name], means[name])
                for name in sorted(means, key=means.get, reverse=True)
            ],
        )

    figures = zip(BarKind, (weights, [r.shares for r in kept], [r.margins for r in kept]), strict=True)
    real, shuffled = _ratings(kept, shuffled=False), _ratings(kept, shuffled=True)
    return Agreement(
        counts=counts,
        mean_rating=sample.mean(real, RATING),
        shuffled_rating=sample.mean(shuffled, RATING),
        rating_gap=sample.contrast([(1, real), (-1, shuffled)], (-4, 4)),
        people_tau=sample.mean(people_tau, TAU),
        by_image=_by_image(ranks, _table(kept, weights), gate_tau, people_tau, real),
        predictors={kind: predictor(scores) for kind, scores in figures if all(scores)},
    )


def top_k_recall(ranked_scores: Sequence[float], k: int) -> float:
    """The share of a person's first k concepts that are among the k with the highest scores.

    ranked_scores: in the person's order. Concepts that tie for the last places share them, which gives the
    mean over all ways to break the tie, and keeps the chance level at k / K.
    """
    best = sorted(ranked_scores)[-k:]
    return sum(best.count(score) / ranked_scores.count(score) for score in ranked_scores[:k]) / k


def kendall_tau(ranked_scores: Sequence[float]) -> float:
    """Kendall's τ-b between a person's order and scores given in that order.

    Scores that all tie prefer no order. τ-b is undefined for them, and counts as zero here.
    """
    signs = [(earlier > later) - (earlier < later) for earlier, later in combinations(ranked_scores, 2)]
    untied = len(signs) - signs.count(0)
    return sum(signs) / math.sqrt(len(signs) * untied) if untied else 0.0


def _headline(recalls: list[Recall], top: int | None) -> Recall:
    if top is not None and not 1 <= top <= len(recalls):
        raise PartwiseError(f"Top-{top} recall says nothing about {len(recalls) + 1} parts: try 1 to {len(recalls)}.")
    return recalls[(top or min(PAPER_TOP, len(recalls))) - 1]


def _table(responses: Sequence[Response], scores: Scores) -> pd.DataFrame:
    """A row for each response, under its image, and a column for each concept, by name. NaN where it is absent."""
    rows = [dict(zip(r.concepts, own, strict=True)) for r, own in zip(responses, scores, strict=True)]
    return pd.DataFrame(rows, pd.Index([r.image for r in responses], name="image")).sort_index(axis="columns")


def _scores_of_others(responses: Sequence[Response], ranks: pd.DataFrame) -> Scores:
    """How everyone else ranked the same image. Empty where nobody else saw it."""
    rows = (ranks - ranks.groupby(level="image").transform("sum")).to_dict("records")
    scores = [[row[concept] for concept in r.concepts] for r, row in zip(responses, rows, strict=True)]
    return [others if any(others) else [] for others in scores]


def _taus(scores: Scores) -> NDArray[np.float64]:
    return np.array([kendall_tau(each) if each else math.nan for each in scores])


def _ratings(responses: Sequence[Response], shuffled: bool) -> NDArray[np.float64]:
    return np.array([r.rating if r.shuffled == shuffled else None for r in responses], dtype=float)


def _recall(sample: Sample, k: int, *predictors: Scores) -> Recall:
    """Leaves out images with k concepts or fewer, where any order is a full match."""
    model, fixed, people = (
        sample.mean([top_k_recall(each, k) if len(each) > k else math.nan for each in scores], SHARE)
        for scores in predictors
    )
    chance = fmean(k / len(each) for each in predictors[0] if len(each) > k)
    return Recall(k, tidy(chance), model, fixed, people)


def _by_image(ranks: pd.DataFrame, weights: pd.DataFrame, *measures: NDArray[np.float64]) -> list[ImageResult]:
    people_first = ranks.groupby(level="image").mean().idxmin(axis="columns")
    model_first = weights.groupby(level="image").first().idxmax(axis="columns")
    results = []
    for image, own in pd.DataFrame(np.column_stack(measures), ranks.index).groupby(level="image"):
        tau, people_tau, rating = (None if math.isnan(mean) else tidy(mean) for mean in own.mean())
        results.append(ImageResult(image, len(own), tau, people_tau, rating, people_first[image], model_first[image]))
    return results
