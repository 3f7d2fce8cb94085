"""The statistics of a study of agreement: do people order the parts as the model does?

A higher score means more important. The fields of the results are the keys of `study report --json`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np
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
    people, weights = _scores_of_others(kept), [r.weights for r in kept]
    gate_tau, people_tau = _taus(weights), _taus(people)

    def predictor(model: Scores) -> Predictor:
        means = _mean_scores(kept, model)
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
            by_concept=_by_concept(kept, model, sample, means),
        )

    figures = zip(BarKind, (weights, [r.shares for r in kept], [r.margins for r in kept]), strict=True)
    real, shuffled = _ratings(kept, shuffled=False), _ratings(kept, shuffled=True)
    return Agreement(
        counts=counts,
        mean_rating=sample.mean(real, RATING),
        shuffled_rating=sample.mean(shuffled, RATING),
        rating_gap=sample.contrast([(1, real), (-1, shuffled)], (-4, 4)),
        people_tau=sample.mean(people_tau, TAU),
        by_image=_by_image(kept, gate_tau, people_tau, real),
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


def ranks(scores: Sequence[float]) -> list[float]:
    """1 for the highest. Ties share their mean rank."""
    descending = sorted(scores, reverse=True)
    return [descending.index(score) + (scores.count(score) + 1) / 2 for score in scores]


def _headline(recalls: list[Recall], top: int | None) -> Recall:
    if top is not None and not 1 <= top <= len(recalls):
        raise PartwiseError(f"Top-{top} recall says nothing about {len(recalls) + 1} parts: try 1 to {len(recalls)}.")
    return recalls[(top or min(PAPER_TOP, len(recalls))) - 1]


def _mean_scores(responses: Sequence[Response], scores: Scores) -> dict[str, float]:
    """Each concept's score over the images that show it, the highest first. Every image counts once."""
    by_image: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for response, own in zip(responses, scores, strict=True):
        for concept, score in zip(response.concepts, own, strict=True):
            by_image[concept][response.image].append(score)
    means = {concept: tidy(fmean(map(fmean, images.values()))) for concept, images in by_image.items()}
    return dict(sorted(means.items(), key=lambda pair: (-pair[1], pair[0])))


def _rank_sums(responses: Sequence[Response]) -> dict[str, dict[str, int]]:
    """By image and concept, with ranks counted from zero."""
    sums: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for response in responses:
        for rank, concept in enumerate(response.concepts):
            sums[response.image][concept] += rank
    return sums


def _scores_of_others(responses: Sequence[Response]) -> Scores:
    """How everyone else ranked the same image. Empty where nobody else saw it."""
    sums = _rank_sums(responses)
    scores = [[rank - sums[r.image][concept] for rank, concept in enumerate(r.concepts)] for r in responses]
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


def _by_concept(kept: list[Response], scores: Scores, sample: Sample, means: dict[str, float]) -> list[ConceptResult]:
    model_ranks = [dict(zip(r.concepts, ranks(own), strict=True)) for r, own in zip(kept, scores, strict=True)]
    results = []
    for concept, mean in means.items():
        people_ranks = [r.concepts.index(concept) + 1 if concept in r.concepts else math.nan for r in kept]
        model_rank = tidy(fmean(each[concept] for each in model_ranks if concept in each))
        results.append(ConceptResult(concept, sample.mean(people_ranks, (1, len(means))), model_rank, mean))
    return results


def _by_image(responses: Sequence[Response], *measures: NDArray[np.float64]) -> list[ImageResult]:
    images = np.array([r.image for r in responses])
    results = []
    for image, rank_sums in sorted(_rank_sums(responses).items()):
        rows = np.flatnonzero(images == image)
        tau, people_tau, rating = (_known_mean(values[rows]) for values in measures)
        example = responses[rows[0]]
        people_first = min((total, concept) for concept, total in rank_sums.items())[1]
        model_first = min((-w, concept) for concept, w in zip(example.concepts, example.weights, strict=True))[1]
        results.append(ImageResult(image, len(rows), tau, people_tau, rating, people_first, model_first))
    return results


def _known_mean(values: NDArray[np.float64]) -> float | None:
    known = values[~np.isnan(values)]
    return tidy(known.mean()) if len(known) else None
