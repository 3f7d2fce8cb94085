"""Runs the Partwise model in this folder, and prints a line of JSON for each photo.

pip install onnxruntime numpy pillow
python predict.py PHOTO...
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

LONGEST = 1024  # pixels on a photo's longer side, once it is loaded


class Model:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.settings = json.loads((folder / "model.json").read_bytes())
        self.partition = onnxruntime.InferenceSession(folder / "partition.onnx")
        self.experts = onnxruntime.InferenceSession(folder / "experts.onnx")

    def run(self, image: Image.Image) -> dict[str, np.ndarray]:
        """Every output of both graphs, by name. The first finds the parts, and the second reads a crop around them."""
        image, size = prepare(image, **self.settings["preparation"]), self.settings["size"]
        aspect = np.array([image.width / image.height])
        found = outputs(self.partition, square=pixels(image, size, size), aspect=aspect)
        height, width = found["grid"] * self.settings["patch"]
        crop = pixels(image, width, height, tuple(found["box"] * (image.size * 2)))
        return found | outputs(self.experts, crop=crop, **found)

    def predict(self, image: Image.Image) -> dict[str, Any]:
        result = self.run(image)
        probabilities, weights = result["probabilities"][0], result["weights"][0].tolist()
        best, names = probabilities.argmax(), self.settings
        verdict = {"class": names["classes"][best], "label": names["labels"][best]}
        verdict["probability"] = float(probabilities[best])
        concepts = [{"name": name, "weight": weight} for name, weight in zip(names["concepts"], weights, strict=True)]
        return (verdict if any(weights) else dict.fromkeys(verdict)) | {"concepts": concepts}  # no part, no verdict


def outputs(graph: onnxruntime.InferenceSession, **known: np.ndarray) -> dict[str, np.ndarray]:
    values = graph.run(None, {each.name: known[each.name] for each in graph.get_inputs()})
    return {each.name: value for each, value in zip(graph.get_outputs(), values, strict=True)}


def load(path: str) -> Image.Image:
    """Upright, in RGB, and on white where it is transparent."""
    with Image.open(path) as image:
        if image.mode[0] in "IF":
            raise ValueError("The photo has more than 8 bits a pixel: save it with 8.")
        scale = min(1, LONGEST / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        draft = image.draft(None, size)  # a JPEG decodes at a fraction of its size
        colours, flat = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        flat.paste(colours, mask=colours)
        small = flat.resize(size, Image.Resampling.BICUBIC, draft[1] if draft else None, reducing_gap=2)
        small.getexif().update(image.getexif())
        return ImageOps.exif_transpose(small)


def prepare(image: Image.Image, grey: bool, size: int | None, equalise: bool | str) -> Image.Image:
    if grey:
        image = image.convert("L").convert("RGB")
    if size:
        image = image.resize((size, size), Image.Resampling.LANCZOS)
    return ImageOps.equalize(image) if equalise is True else image


def pixels(image: Image.Image, width: int, height: int, box: Any = None) -> np.ndarray:
    """(1, 3, height, width), from 0 to 1."""
    resized = image.resize((width, height), Image.Resampling.BICUBIC, box)
    return np.asarray(resized, np.float32).transpose(2, 0, 1)[None] / 255


def main(paths: list[str]) -> int:
    model, status = Model(), 0
    for path in paths:
        try:
            answer = model.predict(load(path))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            answer, status = {"error": str(error)}, 1
        print(json.dumps({"image": path} | answer), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
