"""partwise train"""

import argparse
from pathlib import Path


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("train", help="train a model; run it again to resume")
    parser.add_argument(
        "recipe", metavar="RECIPE", help="quick, birds, faces, paper-birds, paper-faces, or a TOML file"
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="class folders, a zip, CUB or FER-2013")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    parser.add_argument("--classes-from", metavar="ANSWER", help="where the classes are, if the data leaves a doubt")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.data import open_dataset
    from partwise.recipes.loading import load_recipe

    recipe = load_recipe(args.recipe)
    dataset = open_dataset(args.data, recipe.dataset, recipe.seed, args.classes_from)

    from partwise.cli.evaluate import describe
    from partwise.training.run import SHEET, train

    if (trained := train(recipe, dataset, args.out, args.overwrite)) is None:
        return 0  # under torchrun, the leader reports
    card, report = trained
    print(describe(card, report))
    print(report.black_box.sentence)
    for line in [f"Skipped {file}" for file in report.skipped] + [f"Warning: {text}" for text in report.warnings]:
        print(line)
    print(f"Partitions of random test images: {args.out / SHEET}")
    print(f"To explore it: partwise dashboard --model {args.out}")
    return 0
