"""Making trained modules ready to answer, on this machine's best device and precision."""

from typing import TypeVar

from torch import nn

from partwise.model.backbone import Backbone
from partwise.runtime import hardware

Module = TypeVar("Module", bound=nn.Module)


def for_inference(module: Module, integers: bool = False) -> Module:
    """In place. It rounds the backbones' weights, so the module can be neither trained nor saved afterwards."""
    module.requires_grad_(False).to(hardware.device())
    for backbone in [part for part in module.modules() if isinstance(part, Backbone)]:
        backbone.to(hardware.precision())
        if hardware.device().type == "cpu":
            backbone.infer_on_cpu(integers)
    return module
