"""A verdict with its reasons. Only `Explanation.spot` runs the backbone."""

import difflib
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Protocol

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from partwise.checkpoint.card import Card
from partwise.checkpoint.weights import Network
from partwise.errors import PartwiseError
from partwise.explain import ablation
from partwise.explain.bars import notebook_view
from partwise.explain.evidence import Evidence
from partwise.explain.overlay import painted
from partwise.explain.results import Ablation, Change, Concept, Contest, Step
from partwise.explain.spot import Erasure, Spot, SpotQuestion, erase_spot
from partwise.explain.story import Story, listed
from partwise.hierarchy.tree import Tree
from partwise.images import Box, data_url
from partwise.model.head import Verdict

Order = Literal["share", "weight"]


class Classifier(Protocol):
    """What an explanation needs of its model."""

    card: Card
    tree: Tree
    network: Network

    @property
    def node_names(self) -> tuple[str, ...]: ...


def concept_indices(card: Card, names: Iterable[str]) -> frozenset[int]:
    known = [name.casefold() for name in card.concepts]
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if name.strip().casefold() not in known:
            raise PartwiseError(f"There is no concept {name!r}. This model has: {', '.join(card.concepts)}.")
    return frozenset(known.index(name.strip().casefold()) for name in wanted)


def class_index(card: Card, name: str) -> int:
    for known in (card.classes, card.labels):
        if name in known:
            return known.index(name)
    folded = [label.casefold() for label in card.labels]
    if (wanted := str(name).strip().casefold()) in folded:
        return folded.index(wanted)
    near = [card.labels[folded.index(match)] for match in difflib.get_close_matches(wanted, folded)]
    raise PartwiseError(f"There is no class {name!r}." + f" Did you mean {listed(near, 'or')}?" * bool(near))


class Explanation:
    """What `Model.explain` returns."""

    def __init__(self, model: Classifier, evidence: Evidence, hidden: Iterable[int] = ()) -> None:
        self.model, self.card, self.evidence, self.hidden = model, model.card, evidence, frozenset(hidden)
        shown = torch.tensor([index not in self.hidden for index in range(len(self.card.concepts))])
        self.kept = evidence.present & shown
        self.verdict = self._with(self.kept[None])
        self.probabilities = self.verdict.logits[0].softmax(dim=0).numpy()
        self.ranking: list[int] = (-self.probabilities).argsort(kind="stable").tolist()  # classes, likeliest first
        self.index = self.ranking[0]

    def hide(self, *concepts: str) -> "Explanation":
        """The same photo with these concepts, and only these, kept from the verdict."""
        return Explanation(self.model, self.evidence, concept_indices(self.card, concepts))

    @property
    def photo(self) -> Image.Image:
        return self.evidence.photo

    @property
    def additive(self) -> bool:
        """Whether the experts' logits are mixed, which is what lets log-odds be split among them."""
        return self.model.network.head.mixing.additive

    @property
    def decided(self) -> bool:
        return bool(self.kept.any())

    @property
    def class_name(self) -> str | None:
        return self.card.classes[self.index] if self.decided else None

    @property
    def label(self) -> str | None:
        return self.card.labels[self.index] if self.decided else None

    @property
    def probability(self) -> float | None:
        return float(self.probabilities[self.index]) if self.decided else None

    @property
    def rival(self) -> str | None:
        """The runner-up, by the data set's own name."""
        return self.card.classes[self.ranking[1]] if self.decided else None

    @property
    def features(self) -> np.ndarray:
        """(concepts, width): what each expert was given. The row of a concept that is not present means nothing."""
        return self.evidence.features[0].numpy().copy()

    @property
    def expert_logits(self) -> np.ndarray:
        """(concepts, classes): what each expert said, before the gate and calibration."""
        return self.evidence.logits[0].numpy().copy()

    @property
    def logit(self) -> float | None:
        return float(self.verdict.logits[0, self.index]) if self.additive else None

    @property
    def unfamiliar(self) -> bool:
        return self.evidence.unfamiliar or self.lacks_colour

    @property
    def lacks_colour(self) -> bool:
        """A grey or infrared photo, for a model that learnt from colour. Earlier cards do not say; CUB is in colour."""
        card = self.card
        learnt = card.dataset == "cub" if card.learnt_from_colour is None else card.learnt_from_colour
        return self.evidence.monochrome and learnt and not card.recipe.preparation.grey

    @property
    def warnings(self) -> tuple[str, ...]:
        unlike = f"This photo is unlike any {self.card.recipe.about.subject} the model was trained on"
        grey = "This photo is grey or infrared, and the model learnt from colour, so do not trust the verdict."
        warnings = {
            unlike + ", so do not trust the verdict" * self.decided + ".": self.evidence.unfamiliar,
            grey: self.lacks_colour and self.decided,
            "No concept is left to look at, so there is no verdict.": not self.decided,
        }
        return (*(sentence for sentence, applies in warnings.items() if applies), *self.evidence.warnings)

    @property
    def mask(self) -> np.ndarray:
        """Of the photo's height and width: the index of the concept whose expert read each pixel, or else -1."""
        return self.evidence.mask()

    @cached_property
    def concepts(self) -> tuple[Concept, ...]:
        guesses = self._with(torch.eye(len(self.kept), dtype=torch.bool)).logits.softmax(dim=-1).max(dim=-1)
        margins = self.against(self.ranking[1]).shares
        contributions = self.verdict.terms[0, :, self.index] + 0.0  # never -0.0
        shares = torch.nn.functional.normalize(contributions, p=1, dim=0)
        return tuple(
            Concept(
                name=name,
                weight=float(self.verdict.weights[0, k]),
                area=self.evidence.area(k),
                contribution=float(contributions[k]),
                present=bool(self.evidence.present[k]),
                hidden=k in self.hidden,
                guess=self.card.labels[guesses.indices[k]],
                guess_probability=float(guesses.values[k]),
                share=float(shares[k]),
                margin=margins[k],
            )
            for k, name in enumerate(self.card.concepts)
        )

    @cached_property
    def story(self) -> Story:
        return self.story_against(self.ranking[1])

    def story_against(self, rival: int) -> Story:
        margins = zip(self.concepts, self.against(rival).shares, strict=True)
        concepts = tuple(replace(concept, margin=margin) for concept, margin in margins)
        label, probability = self.card.labels[rival], float(self.probabilities[rival])
        known = f"the {len(self.card.classes)} {self.card.recipe.about.classes} that it knows"
        return Story(tuple(self.top(4)), label, probability, concepts, self.unfamiliar, known)

    def top(self, n: int = 5) -> list[tuple[str, float]]:
        """The `n` likeliest labels, each with its probability. With no verdict, there are none."""
        if n < 0:
            raise PartwiseError(f"top() needs a number of classes, not {n}.")
        leaders = self.ranking[:n] if self.decided else []
        return [(self.card.labels[index], float(self.probabilities[index])) for index in leaders]

    def why_not(self, label: str) -> dict[str, float]:
        """Each concept's part of the verdict's log-odds against a class, given by its label or its own name."""
        rival = class_index(self.card, label)
        if not self.additive:
            raise PartwiseError("This model mixes probabilities, so its log-odds cannot be split among concepts.")
        return dict(zip(self.card.concepts, self.against(rival).shares, strict=True))

    def spot(self, label: str | None = None) -> Spot | None:
        """The patches that do most for the verdict against that class, or the runner-up. None if none stand out."""
        return self.spot_against(self.ranking[1] if label is None else class_index(self.card, label))

    def spot_question(self, rival: int) -> SpotQuestion:
        """The spot is looked for in the concept of the largest margin."""
        return SpotQuestion(int(np.argmax(self.against(rival).shares)), self.index, rival)

    def spot_against(self, rival: int, known: dict[SpotQuestion, Erasure | None] | None = None) -> Spot | None:
        """`known` keeps this evidence's searches. They hold whatever is hidden, as an expert reads alone."""
        question, known = self.spot_question(rival), {} if known is None else known
        if (margin := self.against(rival).shares[question.concept]) <= 0:
            return None
        if question not in known:
            known[question] = erase_spot(self.model.network, self.evidence, question)
        if (erased := known[question]) is None:
            return None
        evidence = replace(self.evidence, features=erased.features, logits=erased.logits, present=erased.present)
        after = Explanation(self.model, evidence, self.hidden).verdict
        drop = float(question.lead(self.verdict.logits) - question.lead(after.logits))
        share = 1 - float(question.lead(after.terms[0, question.concept])) / margin
        name = self.card.concepts[question.concept]
        return Spot(name, drop, share, erased.patches, self.evidence) if min(drop, share) > 0 else None

    def overlay(self) -> Image.Image:
        """The whole photo, with each concept outlined, any that disagreed striped, and the rest dimmed."""
        return painted(self.evidence, self.photo, Box(0, 0, *self.photo.size), self.hidden, self.story.dissenting)

    @cached_property
    def ablation(self) -> Ablation:
        return self.curves("weight")

    def curves(self, by: Order) -> Ablation:
        """The verdict's probability as concepts are added or removed, the largest share or weight first."""
        figures = torch.tensor([getattr(concept, by) for concept in self.concepts], dtype=torch.float64)
        order = ablation.by_weight(figures.masked_fill(~self.kept, -torch.inf))
        top = ablation.growing(order)
        curves = self._with(torch.cat([top, ~top]) & self.kept).logits.softmax(dim=-1)[:, self.index].tolist()
        add, remove = curves[: len(top) - 1], curves[len(top) + 1 :]
        whole = float(self.probabilities[self.index])
        return Ablation(tuple(order.tolist()), (*add, whole), (whole, *remove))

    @cached_property
    def path(self) -> tuple[Step, ...]:
        if not self.decided:
            return ()
        tree, names = self.model.tree, self.model.node_names
        mass = {node: float(self.probabilities[tree.members[node]].sum()) for node in tree.path(self.index)}
        return tuple(Step(names[node], names[child], mass[child] / mass[node]) for node, child in pairwise(mass))

    def against(self, rival: int) -> Contest:
        """Each concept's share of the gap to a rival class: in logits, or in probability if not `additive`."""
        gap = self.verdict.terms[0, :, self.index] - self.verdict.terms[0, :, rival] + 0.0
        return Contest(self.index, rival, tuple(gap.tolist()), 0.0)

    @cached_property
    def smallest_sets(self) -> tuple[Change | None, Change | None]:
        """The fewest concepts that keep the verdict on their own, and the fewest whose removal flips it."""
        kept = ablation.subsets(self.kept)
        if not len(kept):
            return None, None
        sureness, winner = self._with(kept).logits.softmax(dim=-1).max(dim=-1)

        def smallest(sets: Tensor, eligible: Tensor) -> Change | None:
            if not eligible.any():
                return None
            best = int((sets.sum(dim=1) - sureness / 2).masked_fill(~eligible, torch.inf).argmin())
            names = tuple(name for name, inside in zip(self.card.concepts, sets[best], strict=True) if inside)
            return Change(names, self.card.labels[winner[best]], float(sureness[best]))

        return smallest(kept, winner == self.index), smallest(self.kept & ~kept, winner != self.index)

    def to_json(self) -> dict[str, Any]:
        """The line that `partwise explain --json` prints, less its `image`."""
        fields = ("name", "weight", "area", "contribution", "share", "margin")
        return {
            "class": self.class_name,
            "label": self.label,
            "probability": self.probability,
            "logit": self.logit,
            "rival": self.rival,
            "concepts": [{field: getattr(concept, field) for field in fields} for concept in self.concepts],
            "ablation": {"add": list(self.ablation.add), "remove": list(self.ablation.remove)},
            "path": [asdict(step) for step in self.path],
            "warnings": list(self.warnings),
            "unfamiliar": self.unfamiliar,
        }

    def __repr__(self) -> str:
        return f"<Explanation: {self.story.brief}>"

    def _repr_html_(self) -> str:
        remarks = (*self.evidence.notes, *self.warnings)
        return notebook_view(self.story, data_url(ImageOps.contain(self.overlay(), (380, 380))), remarks)

    def _with(self, kept: Tensor) -> Verdict:
        logits = self.evidence.logits.expand(len(kept), -1, -1)
        return self.model.network.head(self.evidence.features, kept, logits)
