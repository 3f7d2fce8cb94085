"""partwise evaluate"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from partwise.checkpoint.card import Card
    from partwise.evaluation.report import Scores


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("evaluate", help="measure a model on a data set")
    parser.add_argument("--model", required=True, help="birds, faces, or a model's folder")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--split", choices=("train", "val", "test"), default="test")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.checkpoint.card import find_model
    from partwise.checkpoint.names import named_card
    from partwise.cli.bars import progress_bars

    folder = find_model(args.model)
    card = named_card(folder)

    from partwise.evaluation.measuring import evaluate

    with progress_bars():
        scores = evaluate(folder, card, args.data, args.split)
    print(scores.model_dump_json() if args.json else describe(card, scores))
    return 0


def describe(card: "Card", scores: "Scores") -> str:
    width = max(map(len, card.concepts))
    lines = [f"{card.title}: {scores.accuracy:.2%} right on {scores.images:,} {scores.split} images."]
    if scores.refitted:
        lines.append("The model was refitted on these images, so they flatter it. Use --split test.")
    if scores.equal_weights_accuracy is not None:
        lines.append(f"With equal weights in place of the gate's: {scores.equal_weights_accuracy:.2%}.")
    if scores.duplicates and scores.accuracy_without_duplicates is not None:
        lines.append(
            f"Without the {scores.duplicates} copies of training images: {scores.accuracy_without_duplicates:.2%}."
        )
    for name, concept in zip(card.concepts, scores.concepts, strict=True):
        alone = "never present" if concept.accuracy is None else f"{concept.accuracy:.1%} right alone"
        lines.append(f"  {name:{width}}  mean weight {concept.mean_weight:.2f}  {alone}")
    lines.append("Tree rules: " + ", ".join(f"{rule} {right:.1%}" for rule, right in scores.rules.items()) + ".")
    lines.append(
        f"Calibration error {scores.calibration.error:.1%}; {scores.unfamiliar_rate:.1%} drew the unfamiliar warning."
    )
    if parts := scores.parts:
        lines.append(
            f"Keypoints: NMI {100 * parts.nmi:.1f}, ARI {100 * parts.ari:.1f}, error {100 * parts.keypoint_error:.1f}."
        )
    return "\n".join(lines)
