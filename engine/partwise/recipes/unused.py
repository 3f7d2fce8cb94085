"""Keys that a file sets, and that the rest of its recipe leaves without effect."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from partwise.faces.crops import FACE_SIDE
from partwise.recipes.schema import FineTuning, Fitting, Recipe, Schedule, TeacherSettings, TuningSettings

_JOINT = ("joint_ridges", "own_share")  # the keys of solving the experts together


def mismatches(recipe: Recipe, written: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each. `written` is the file's own table, without its base."""
    reasons: dict[str, str] = {}
    for section, keys, reason in _unused(recipe):
        for key in keys:
            if key in written.get(section, {}):
                reasons.setdefault(f"{section}.{key}", reason)
    yield from (f"{key} has no effect, as {reason}." for key, reason in reasons.items())
    preparation = recipe.preparation
    like_found_faces = (preparation.size, preparation.grey) == (FACE_SIDE, True)
    if recipe.finder == "faces" and preparation.equalise != "found faces" and not like_found_faces:
        yield f'finder = "faces" needs preparation.size = {FACE_SIDE} and grey = true, as faces are cut out that way.'


def _unused(recipe: Recipe) -> Iterator[tuple[str, Iterable[str], str]]:
    """Each section's idle keys, and why."""
    experts, tuning = recipe.experts, recipe.tuning
    if not recipe.partition.epochs:
        idle = _but_epochs(Schedule) + ["occurrence_weight"] * (not recipe.partition_tuning)
        yield "partition", idle, "partition.epochs is 0"
    if recipe.expert_kind == "pooled":
        yield "experts", ["size", "reach", "margin", "fewest_patches"], "the experts are not isolated"
        of_experts = ["network", "depth", "start", "patch_share", "reach_jitter", "expert_weight", "tree_weight"]
        yield "tuning", [*of_experts, "borrow_masks"], "the experts are not isolated"
        yield "teacher", TeacherSettings.model_fields, "the experts are not isolated"
        yield "partition", ["visibility", "one_object", "least_foreground"], "the experts are not isolated"
    elif not experts.crop:
        yield "experts", ["margin"], "experts.crop is false"
    if recipe.expert_kind == "convolutional":
        yield "tuning", ["depth", "drop_path"], "the network is convolutional"
        yield "black_box", ["drop_path"], "the network is convolutional"
    if recipe.keeps_tuned_head and tuning.start == "zero":
        fitting = [*Fitting.model_fields, "solver", *_JOINT, "balanced"]
        yield "experts", fitting, "the experts are tuned from zero"
        yield "gate", ["folds"], "the gate is tuned from zero"
    elif experts.solver == "discriminant":
        yield "experts", Fitting.model_fields, "the discriminant is solved in closed form"
        if recipe.keeps_tuned_head:
            yield "experts", _JOINT, "tuned experts are solved together only in a refit"
    else:
        yield "experts", _JOINT, "the experts are trained by descent"
    if not experts.joint_ridges:
        yield "experts", ["own_share"], "without experts.joint_ridges, each expert is solved by itself"
    if not tuning.schedules():
        yield "tuning", _but_epochs(TuningSettings), "tuning has neither epochs nor stretches"
        yield "teacher", TeacherSettings.model_fields, "only tuning has a teacher"
        yield "black_box", ["like_experts", "pretrained"], "the experts are not tuned"
    elif not recipe.teacher.name:
        yield "teacher", set(TeacherSettings.model_fields) - {"name"}, "teacher.name is empty"
    elif not recipe.teacher.epochs:
        yield "teacher", _but_epochs(FineTuning), "teacher.epochs is 0"
    if tuning.stretches:
        yield "tuning", ["epochs"], "each stretch has its own"
    if recipe.partition.seeded:
        yield "partition", ["start"], "partition.seeded is true"
    else:
        seeding = ["seed_images", "smoothing"] * (recipe.partition.start == "random")
        yield "partition", [*seeding, "blur", "position_directions", "tightness"], "partition.seeded is false"
    if recipe.black_box.like_experts or recipe.black_box.epochs:
        yield "black_box", ["crop"], "the black box is not a linear probe"
    if recipe.black_box.like_experts:
        yield "black_box", [*FineTuning.model_fields, "pretrained"], "black_box.like_experts is true"
    elif not recipe.black_box.epochs:
        yield "black_box", _but_epochs(FineTuning), "black_box.epochs is 0"


def _but_epochs(section: type[Schedule]) -> list[str]:
    return [key for key in section.model_fields if key not in ("epochs", "stretches")]
