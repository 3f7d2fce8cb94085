"""The usual heat map, to compare with (Zeiler and Fergus, 2014). It asks the whole model, so it suits any kind."""

from itertools import product

import numpy as np
from PIL import Image

from partwise.explain.explanation import Explanation
from partwise.explain.model import Model

CELLS = 7  # along each side of the subject, as in a ResNet's Grad-CAM
GREY = (128, 128, 128)


def heat_map(model: Model, explanation: Explanation) -> Image.Image:
    """The photo, in the usual colours: red where covering it costs the verdict most.

    A grey window of 2 × 2 cells moves over the subject. The fall in log-odds is drawn at its centre.
    """
    photo, evidence = explanation.photo, explanation.evidence

    def log_odds(image: Image.Image) -> float:
        probabilities = Explanation(model, model.look(image, evidence.face)).probabilities + 1e-30
        return np.log(probabilities[explanation.index] / np.delete(probabilities, explanation.index).sum())

    left, top, right, bottom = np.clip(evidence.box, 0, photo.size * 2)
    xs, ys = (np.linspace(start, end, CELLS + 1).round().astype(int) for start, end in ((left, right), (top, bottom)))
    whole, drops = log_odds(photo), np.zeros((CELLS + 1, CELLS + 1), np.float32)
    for row, column in product(range(1, CELLS), repeat=2):
        covered = photo.copy()
        covered.paste(GREY, (xs[column - 1], ys[row - 1], xs[column + 1], ys[row + 1]))
        drops[row, column] = max(whole - log_odds(covered), 0)
    heat, corners = Image.new("F", photo.size), Image.fromarray(drops / (drops.max() or 1))
    size, inside = (xs[-1] - xs[0], ys[-1] - ys[0]), (0.5, 0.5, CELLS + 0.5, CELLS + 0.5)
    heat.paste(corners.resize(size, Image.Resampling.BICUBIC, inside), (xs[0], ys[0]))
    jet = (1.5 - abs(4 * np.asarray(heat).clip(0, 1)[..., None] - (3, 2, 1))).clip(0, 1)
    return Image.blend(photo, Image.fromarray((255 * jet).astype(np.uint8)), 0.45)
