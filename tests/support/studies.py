"""Synthetic studies and simulated participants, for tests and benchmarks."""

import io
import subprocess
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.stats import norm

from partwise.images import encode
from partwise.study.arms import picture_panel
from partwise.study.design import Design, FrozenStudy, Item, Kind, Pictures, Protocol
from partwise.study.plan import Answer, Role, Step, Task, make_plan
from partwise.study.responses import Judgement, Response
from partwise.study.storage import password, studies, visits
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Status, Study
from partwise.study.storage.tokens import new_token
from partwise.study.storage.visits import Visit

CONCEPTS = ("head", "wing", "breast", "back", "tail", "legs")
PASSWORD = "a long test password"
RELEASED = Path(__file__).parents[1] / "fixtures" / "v1" / "study"

# A simulated judge accepts a verdict when a sum of normal terms is above zero. These are their means and spreads.
BIAS, SKILL = 0.2, 0.4
SPREADS = {"bias": 0.4, "skill": 0.2, "insight": 0.2, "persuasion": 0.3, "image": 0.5, "explanation": 0.3, "noise": 1}


def traces(folder: Path, *secrets: str) -> list[str]:
    """The files in a folder that hold any of these.

    Another process reads them: closing a database's file here would drop the locks of this process's connections.
    """
    search = ["grep", "--recursive", "--files-with-matches", "--fixed-strings", "--file=-", folder]
    found = subprocess.run(search, input="\n".join(secrets), capture_output=True, text=True)
    return sorted(Path(line).name for line in found.stdout.splitlines())


def blots(rng: np.random.Generator, side: int) -> bytes:
    """Smooth noise, which makes a JPEG about as large as a photo does."""
    coarse = rng.integers(256, size=(side // 10, side // 10, 3), dtype=np.uint8)
    return encode(Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC))


def synthetic_study(images: int = 4, concepts: Sequence[str] = CONCEPTS, side: int = 40, **choices: Any) -> FrozenStudy:
    rng = np.random.default_rng(0)
    design = Design.of(**{"images_per_person": images, **choices})
    items, pictures = [], []
    for number in range(images + 1):
        weights = rng.dirichlet(np.arange(len(concepts), 0, -1.0) + 1).round(6).tolist()
        evidence = rng.normal(1, 1, len(concepts))
        shares = (evidence / abs(evidence).sum()).round(6).tolist()
        figures = (dict(zip(concepts, values, strict=True)) for values in (weights, shares))
        margins = dict(zip(concepts, (3 * evidence[::-1] - 1).round(6).tolist(), strict=True))
        items.append(Item(number, f"bird-{number}.jpg", "Mallard", *figures, margins=margins, rival="Wigeon"))
        pictures.append(Pictures(blots(rng, side), {concept: blots(rng, side // 2) for concept in concepts}))
        if design.kind == Kind.USEFULNESS:
            truth = "Gadwall" if number % 2 else "Mallard"
            items[-1] = replace(items[-1], truth=truth, guesses=dict.fromkeys(concepts, "Mallard"))
            panels = {
                "tree": {"questions": [["Ducks or Gulls?", "Ducks", " (98%), by the head."]]},
                "heatmap": picture_panel(Image.open(io.BytesIO(blots(rng, side)))),
            }
            pictures[-1] = replace(
                pictures[-1],
                examples=[blots(rng, side // 2) for _ in range(3)],
                panels={arm: panels.get(arm, {}) for arm in design.arms or ()},
            )
    protocol = Protocol(
        design=design,
        model="Synthetic",
        checkpoint_sha256="ab" * 32,
        concepts=tuple(concepts),
        image_source="random blots",
    )
    return FrozenStudy(protocol, items, pictures)


def open_study(database: Database, frozen: FrozenStudy) -> Study:
    study = studies.save(database, frozen)
    if password.stored_hash(database) is None:
        password.set_password(database, PASSWORD)
    studies.set_status(database, study, Status.OPEN)
    return study


def attentive(step: Step) -> Answer:
    """Passes the checks, ranks as shown, tells the shuffled explanations apart, and believes any explained verdict."""
    if step.role in (Role.INSTRUCTIONS, Role.CHECK):
        return step.expected
    if step.task == Task.JUDGE:
        return 2 if step.arm == "none" else 4
    return step.concepts if step.task == Task.RANK else 2 if step.shuffled else 4


def careless(step: Step) -> Answer:
    return (
        None if step.role == Role.INSTRUCTIONS else {Task.RANK: step.concepts, Task.RATE: 5, Task.JUDGE: 4}[step.task]
    )


def take_part(
    database: Database,
    study: Study,
    respond: Callable[[Step], Answer] = attentive,
    steps: int | None = None,
    prolific: Mapping[str, str] | None = None,
) -> Visit:
    visit = visits.enrol(database, study, new_token(), prolific or {})
    while visit.step is not None and visit.position != steps:
        visits.answer(database, visit, visit.position, respond(visit.step), 1.5)
        visit = visits.find(database, study, visit.token, {})
    return visit


def simulated_responses(rng: np.random.Generator, people: int, images: int, per_person: int) -> list[Response]:
    """People and images both differ in how well they agree with the gate, and in the ratings they get."""
    concepts = np.array(CONCEPTS)
    logits = np.linspace(0.8, -0.8, len(concepts)) + rng.normal(0, 0.6, (images, len(concepts)))
    weights = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    salience, appeal = logits + rng.normal(0, 0.5, logits.shape), rng.normal(0, 0.4, images)
    responses = []
    for person in range(people):
        taste, leniency, discernment = (
            rng.normal(0, 0.4, len(concepts)),
            rng.normal(0, 0.5),
            rng.normal(1, 0.4),
        )
        for image in rng.choice(images, per_person, replace=False):
            order = np.argsort(-(salience[image] + taste + rng.normal(0, 0.6, len(concepts))))
            shuffled = bool(rng.random() < 0.25)
            rating = round(3.8 + leniency + appeal[image] - discernment * shuffled + rng.normal(0, 0.7))
            ranked = tuple(concepts[order].tolist()), tuple(weights[image, order].tolist())
            responses.append(Response(f"P{person}", f"image-{image}", *ranked, min(5, max(1, rating)), shuffled))
    return responses


def simulated_judgements(
    rng: np.random.Generator, people: int, images: int, per_person: int, insight: float = 0.4, persuasion: float = 0.5
) -> list[Judgement]:
    """Without arms. An explanation adds `persuasion` to any verdict's appeal, and `insight` to a person's skill."""
    looks, explanations = rng.normal(0, [[SPREADS["image"]], [SPREADS["explanation"]]], (2, images))
    means = {"bias": BIAS, "skill": SKILL, "insight": insight, "persuasion": persuasion}
    judgements = []
    for person in range(people):
        own = {name: rng.normal(mean, SPREADS[name]) for name, mean in means.items()}
        for right, sign in ((True, 1), (False, -1)):
            for turn, image in enumerate(2 * rng.choice(images // 2, per_person // 2, replace=False) + right):
                explained = (turn + right) % 2 == 0
                appeal = own["bias"] + sign * own["skill"] + looks[image] + rng.normal(0, SPREADS["noise"])
                appeal += explained * (own["persuasion"] + sign * own["insight"] + explanations[image])
                answer = 1 + sum(bool(appeal > cut) for cut in (-1, 0, 1))
                judgements.append(
                    Judgement(f"P{person}", f"image-{image}", right, ("none", "parts")[explained], answer)
                )
    return judgements


def true_usefulness(insight: float = 0.4, persuasion: float = 0.5) -> dict[str, float]:
    """The gains among all simulated judges and images, from the normal distribution."""
    plain = np.linalg.norm([SPREADS[name] for name in ("bias", "skill", "image", "noise")])
    explained = np.linalg.norm(list(SPREADS.values()))
    right, wrong = (
        norm.cdf((BIAS + persuasion + sign * (SKILL + insight)) / explained) - norm.cdf((BIAS + sign * SKILL) / plain)
        for sign in (1, -1)
    )
    return {"accuracy": (right - wrong) / 2, "trust": (right + wrong) / 2, "wrong_accepted": wrong}


def simulated_arms(
    rng: np.random.Generator, people: int, images: int, per_person: int, insights: Mapping[str, float]
) -> list[Judgement]:
    """Dealt by the study's own plan. Each arm adds its insight to a person's skill, and suits some images better."""
    design = Design.of(kind="usefulness", arms=list(insights), images_per_person=per_person, seed=rng.integers(2**31))
    items = [Item(number, f"image-{number}", "a", {}, truth="ab"[number % 2]) for number in range(images + 1)]
    looks = rng.normal(0, SPREADS["image"], len(items))
    suits = {arm: rng.normal(0, SPREADS["explanation"], len(items)) for arm in insights}
    judgements, load = [], Counter()
    for arrival in range(1, people + 1):
        bias, skill = rng.normal(BIAS, SPREADS["bias"]), rng.normal(SKILL, SPREADS["skill"])
        for step in (step for step in make_plan(design, items, arrival, load) if step.role == Role.TRIAL):
            item = items[step.item]
            appeal = bias + looks[step.item] + suits[step.arm][step.item] + rng.normal(0, SPREADS["noise"])
            appeal += (skill + insights[step.arm]) * (1 if item.right else -1)
            judgements.append(Judgement(f"P{arrival}", item.name, item.right, step.arm, 4 if appeal > 0 else 1))
            load[step.item, step.arm] += 1
    return judgements


def true_rates(insight: float) -> dict[str, float]:
    """Of such an arm, among all simulated judges and images."""
    spread = np.linalg.norm([SPREADS[name] for name in ("bias", "skill", "image", "explanation", "noise")])
    caught, kept = norm.cdf((SKILL + insight + np.array([-BIAS, BIAS])) / spread)
    return {"wrong_caught": caught, "right_kept": kept, "accuracy": (caught + kept) / 2}
