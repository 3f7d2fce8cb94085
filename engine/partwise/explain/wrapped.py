"""Someone else's classifier as a `Model`. Every figure comes from painting parts grey, and asking it again."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from partwise.checkpoint.card import Card
from partwise.classifier import BATCH, Classifier
from partwise.disk.folders import user_folder
from partwise.explain.evidence import Evidence
from partwise.explain.model import Model
from partwise.explain.spot import Loss, SpotQuestion
from partwise.hierarchy.tree import Tree
from partwise.images import Box, Enlarge
from partwise.model.framing import BACKGROUND, Frame, presence
from partwise.model.pixels import WHOLE

REST = "background"  # the last part: all that the others leave
GREY = 117  # near ImageNet's mean
PATCHES = 48  # along the photo's longer side
REMOVAL = "A part is taken out by painting it grey, and the classifier is then asked again."


class WrappedModel(Model):
    """`parts` lends its partition."""

    additive, usual_rule = True, "exact"

    def __init__(self, classifier: Classifier, parts: Model, card: Card) -> None:
        self.classifier, self.parts, self.card = classifier, parts, card
        self.tree, self.network = Tree(card.merges), parts.network
        self.folder = user_folder().resolve() / "wrapped" / card.weights_sha256[:16]  # the dashboard keeps names there

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return WrappedModel, (self.classifier, self.parts, self.card)

    def judge(self, evidence: Evidence, kept: Tensor) -> "Answers":
        return Answers(self, evidence, kept)

    def repaint(self, evidence: Evidence, assignment: np.ndarray) -> Evidence:
        """A patch that belongs to no part is always painted grey."""
        present = presence(torch.tensor(assignment), len(self.card.concepts))
        return dataclasses.replace(evidence, assignment=assignment, present=present)

    def spot_loss(self, evidence: Evidence, question: SpotQuestion) -> Loss:
        gone = np.isin(evidence.assignment, [BACKGROUND, *question.hidden])

        def lead(groups: np.ndarray) -> np.ndarray:
            return question.lead(self.ask(evidence, gone | groups)).numpy()

        whole, without_concept = lead(np.stack([gone, evidence.assignment == question.concept]))
        return lambda groups: (whole - lead(groups)) / (whole - without_concept)

    def ask(self, evidence: Evidence, removed: np.ndarray) -> Tensor:
        """(trials, classes): centred logits without each set of patches (trials, rows, columns). Each is asked once."""
        keys = [np.packbits(patches).tobytes() for patches in removed]
        new = list(
            {key: patches for key, patches in zip(keys, removed, strict=True) if key not in evidence.answers}.items()
        )
        for start in range(0, len(new), BATCH):
            batch = dict(new[start : start + BATCH])
            scores = self.classifier.scores([_painted_grey(evidence.pixels, patches) for patches in batch.values()])
            evidence.answers.update(zip(batch, scores, strict=True))
        logits = self.classifier.log_probabilities(torch.stack([evidence.answers[key] for key in keys]))
        return logits - logits.mean(dim=1, keepdim=True)

    def _read(self, image: Image.Image, face: Box | None, box: Box | None, enlarge: Enlarge | None) -> Evidence:
        """The classifier is given the whole photo, or the box, so the patches are laid over all of that."""
        region = Box(*map(round, box or (0, 0, *image.size)))
        lent, seen, names = self.parts._read(image, face, region, enlarge), image.crop(region), self.card.concepts
        columns, rows = (max(round(side * min(PATCHES / max(seen.size), 1)), 1) for side in seen.size)
        lent_mask = Image.fromarray(lent.mask().astype(np.int32)).crop(region)
        indices = np.array([names.index(name) for name in (*self.parts.card.concepts, REST)])  # so -1 is the last
        assignment = indices[np.asarray(lent_mask.resize((columns, rows), Image.Resampling.NEAREST))]
        unlike = (
            f"This photo is unlike any {self.card.recipe.about.subject} that the parts were found on, so check them."
        )
        evidence = dataclasses.replace(
            lent,
            face=None,
            region=region,
            frame=Frame(WHOLE, rows, columns),
            angle=0.0,
            seen=seen,
            pixels=torch.from_numpy(np.array(seen)).permute(2, 0, 1),
            background=names.index(REST),
            unfamiliar=False,
            notes=(REMOVAL,),
            warnings=(unlike,) * lent.unfamiliar,
        )
        return self.repaint(evidence, assignment)


@dataclass(frozen=True, eq=False)
class Answers:
    """The classifier's verdict with each set of parts. It is asked only for what is read."""

    model: WrappedModel
    evidence: Evidence
    kept: Tensor  # (sets, concepts)
    weights = None

    @cached_property
    def logits(self) -> Tensor:
        return self._with(self.kept)

    @cached_property
    def terms(self) -> Tensor:
        """(sets, concepts, classes): what each logit loses without each part. They do not add up to it."""
        without = self.kept[:, None] & ~torch.eye(self.kept.shape[1], dtype=torch.bool)
        return self.logits[:, None] - self._with(without.flatten(0, 1)).unflatten(0, self.kept.shape)

    @property
    def tree_terms(self) -> Tensor:
        return self.logits[:, None]

    def _with(self, kept: Tensor) -> Tensor:
        assignment = self.evidence.assignment
        return self.model.ask(self.evidence, ~kept.numpy()[:, assignment] | (assignment == BACKGROUND))


def _painted_grey(pixels: Tensor, patches: np.ndarray) -> Image.Image:
    image = Image.fromarray(pixels.permute(1, 2, 0).numpy())
    image.paste((GREY,) * 3, mask=Image.fromarray(patches).resize(image.size, Image.Resampling.NEAREST))
    return image
