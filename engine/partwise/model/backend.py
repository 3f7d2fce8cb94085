"""Making trained modules ready to answer, on this machine's best device and precision."""

import copy
from typing import TypeVar

from torch import nn

from partwise.model.backbone import Backbone
from partwise.model.vit import VisionTransformer
from partwise.runtime import attention, hardware
from partwise.runtime.linear import replace_linear_layers

Module = TypeVar("Module", bound=nn.Module)


def for_inference(module: Module, integers: bool = False) -> Module:
    """In place. It rounds the backbones' weights, so the module can be neither trained nor saved afterwards."""
    module.requires_grad_(False).to(hardware.device())
    for backbone in [part for part in module.modules() if isinstance(part, Backbone)]:
        backbone.to(hardware.precision())
        if isinstance(backbone, VisionTransformer) and hardware.device().type == "cpu":
            use_cpu_backend(backbone, integers)
    return module


def inference_copy(module: Module) -> Module:
    return for_inference(copy.deepcopy(module))


def use_cpu_backend(transformer: VisionTransformer, integers: bool = False) -> None:
    transformer.attention = attention.attend
    transformer.grouped_attention = attention.block_diagonal_attention
    transformer.length_step = attention.LENGTH_STEP
    replace_linear_layers(transformer, integers)
