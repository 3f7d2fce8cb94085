"""On real test photos, do the sentence, the bars and the cards ever disagree?

    python benchmarks/one_story.py --data DIR [--photos 200] [--sheet FILE.jpg]

The check is the tests' own. `--sheet` saves the partitions of the first 40 photos, which are drawn at random.
"""

import sys
from collections import Counter
from pathlib import Path

import common
from common import show

import partwise
from partwise.charts import pictures
from partwise.charts.sheet import sheet
from support.explanations import assert_one_story

ON_SHEET = 40


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--photos", type=int, default=200)
    options.add_argument("--sheet", type=Path)
    args = options.parse_args()
    model, disagreements, painted = partwise.load("birds"), 0, []
    stances: Counter[str] = Counter()
    for photo in common.bird_photos(args.data, args.photos):
        explanation = model.explain(photo)
        story = explanation.story
        stances.update(story.stance(concept).removesuffix(f" {story.label}") for concept in story.concepts)
        try:
            assert_one_story(explanation)
        except AssertionError:
            disagreements += 1
            print(f"{photo.name}: {story.summary}")
        if len(painted) < ON_SHEET:
            painted.append(pictures.overlay(explanation, 360))
    show(f"Photos of {args.photos} whose sentence, bars and cards disagree", disagreements, under=0)
    for stance, cards in stances.most_common():
        show(f"Cards that say “{stance}”", 100 * cards / stances.total(), "%")
    if args.sheet:
        args.sheet.write_bytes(sheet(painted, model.card.concepts))
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
