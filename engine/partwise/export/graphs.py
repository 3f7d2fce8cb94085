"""`Network.forward`, cut in two where Pillow crops the photo, and traced to ONNX."""

import json
import logging
import warnings
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from partwise.checkpoint.names import named_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network
from partwise.errors import PartwiseError
from partwise.model.framing import Crop, Frame
from partwise.model.partitioner import Tokens
from partwise.model.pixels import normalise

VERSION = 1
FILES = ("partition.onnx", "experts.onnx", "model.json", "predict.py")


class PartitionGraph(nn.Module):
    outputs = ("occurrence", "pooled", "box", "grid")

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.partitioner, self.framing = network.partitioner, network.framing

    def forward(self, square: Tensor, aspect: Tensor) -> tuple[Tensor, ...]:
        tokens, summary = self.partitioner.backbone(normalise(square))
        locations = self.partitioner.visible(self.partitioner(Tokens(tokens, summary, aspect)))
        box, grid = self.framing.bounds(locations.occurrence[0], aspect[0]).split([4, 2])
        return locations.occurrence, locations.pooled, box, grid.long()


class ExpertsGraph(nn.Module):
    outputs = ("probabilities", "weights", "expert_logits", "patches")

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.encoder, self.framing, self.head = network.encoder, network.framing, network.head

    def forward(self, crop: Tensor, occurrence: Tensor, pooled: Tensor, box: Any) -> tuple[Tensor, ...]:
        frame = Frame(box, *(length // round(self.framing.patch) for length in crop.shape[2:]))
        patches = self.framing.assign(occurrence[0], frame)
        verdict = self.head(*self.encoder([Crop(frame, crop[0], patches)], pooled))
        return verdict.logits.softmax(dim=-1), verdict.weights, verdict.expert_logits, patches[None]


def export(folder: Path) -> dict[str, bytes]:
    """The contents of `FILES`."""
    card = named_card(folder)
    if card.wrapped:
        raise PartwiseError("A wrapped model only asks your classifier, so it has no network to export.")
    network = read_network(folder, card).eval()
    size, framing = card.recipe.partition.size, network.framing
    patch, first = round(framing.patch), PartitionGraph(network)
    square = torch.rand(1, 3, size, size), torch.ones(1, dtype=torch.float64)
    occurrence, pooled, box, _ = first(*square)
    rows, columns, sides = framing.side, framing.side, None
    if framing.around_object:
        rows, columns = rows + 1, columns + 2  # equal lengths would be taken for one
        sides = {2: patch * torch.export.Dim("rows"), 3: patch * torch.export.Dim("columns")}
    crop = torch.rand(1, 3, patch * rows, patch * columns), occurrence, pooled, box
    settings: dict[str, Any] = {"version": VERSION, "size": size, "patch": patch}
    settings |= card.model_dump(include={"classes", "labels", "concepts", "weights_sha256"})
    settings |= {"preparation": card.recipe.preparation.model_dump(), "notice": card.recipe.about.notice}
    contents = (
        _onnx(first, square),
        _onnx(ExpertsGraph(network), crop, (sides, None, None, None)),
        json.dumps(settings, indent=2).encode(),
        resources.files("partwise.export").joinpath("predict.py").read_bytes(),
    )
    return dict(zip(FILES, contents, strict=True))


def _onnx(graph: PartitionGraph | ExpertsGraph, example: tuple[Tensor, ...], shapes: Any = None) -> bytes:
    for talkative in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph, example, output_names=graph.outputs, dynamic_shapes=shapes, opset_version=20, verbose=False
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # tracebacks, with this machine's paths
    return program.model_proto.SerializeToString()
