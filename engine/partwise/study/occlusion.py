"""The usual heat map, to compare with (Zeiler and Fergus, 2014). It asks the whole model, so it suits any kind."""

from itertools import product

import numpy as np
from PIL import Image

from partwise.explain.explanation import Explanation
from partwise.explain.model import Model

CELLS = 7  # along each side of the subject, as in a ResNet's Grad-CAM
WINDOW = 2  # cells
GREY = (128, 128, 128)


def heat_map(model: Model, explanation: Explanation) -> Image.Image:
    """The photo, in the usual colours: red where covering it costs the verdict most."""
    photo, evidence = explanation.photo, explanation.evidence

    def log_odds(image: Image.Image) -> float:
        probabilities = Explanation(model, model.look(image, evidence.face)).probabilities + 1e-30
        return np.log(probabilities[explanation.index] / np.delete(probabilities, explanation.index).sum())

    left, top, right, bottom = np.clip(evidence.box, 0, photo.size * 2)
    xs, ys = (np.linspace(start, end, CELLS + 1).round().astype(int) for start, end in ((left, right), (top, bottom)))
    whole, drops, covers = log_odds(photo), np.zeros((CELLS, CELLS)), np.zeros((CELLS, CELLS))
    for row, column in product(range(CELLS - WINDOW + 1), repeat=2):
        covered = photo.copy()
        covered.paste(GREY, (xs[column], ys[row], xs[column + WINDOW], ys[row + WINDOW]))
        drops[row : row + WINDOW, column : column + WINDOW] += whole - log_odds(covered)
        covers[row : row + WINDOW, column : column + WINDOW] += 1
    cells = (drops / covers).clip(min=0)
    heat = Image.new("F", photo.size)
    scaled = Image.fromarray((cells / max(cells.max(), 1e-9)).astype(np.float32))
    heat.paste(scaled.resize((xs[-1] - xs[0], ys[-1] - ys[0]), Image.Resampling.BICUBIC), (xs[0], ys[0]))
    jet = (1.5 - abs(4 * np.asarray(heat).clip(0, 1)[..., None] - (3, 2, 1))).clip(0, 1)
    return Image.blend(photo, Image.fromarray((255 * jet).astype(np.uint8)), 0.45)
