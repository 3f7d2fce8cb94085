"""Taking out of a model's files whatever shows its photos, so that its folder and its zip can be shared."""

import base64
import json

import numpy as np
import safetensors.numpy

from partwise.data.fingerprints import folded, sketches


def without_thumbnails(split_table: bytes) -> bytes:
    """splits.json, with a sketch in each thumbnail's place."""
    saved = json.loads(split_table)
    if "thumbnails" not in saved:
        return split_table
    pixels = {split: np.frombuffer(base64.b64decode(text), np.uint8) for split, text in saved.pop("thumbnails").items()}
    saved["sketches"] = {split: base64.b64encode(sketches(own).tobytes()).decode() for split, own in pixels.items()}
    return json.dumps(saved, indent=1).encode()


def with_folded_hashes(image_table: bytes) -> bytes:
    arrays = safetensors.numpy.load(image_table)
    return safetensors.numpy.save(arrays | {"perceptual_hash": folded(arrays["perceptual_hash"])})
