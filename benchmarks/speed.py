"""A whole explanation, beside the paper's network and the usual saliency methods, and beside the limit.

python benchmarks/speed.py --data DIR
"""

import copy
import io
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import common
import torch
from captum.attr import LayerGradCam, Occlusion
from common import PARTWISE, SAMPLES, median_seconds, seconds, show
from PIL import Image
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models import resnet101

import partwise
from partwise.images import load_photo
from partwise.model import vit
from partwise.model.pixels import crop, normalise
from partwise.runtime import hardware
from partwise.runtime.hardware import is_fast_in_bfloat16
from partwise.runtime.kernels import replace_linear_layers

ROUNDS = 3  # the two sides take turns, so that a busy moment hits both
PAPER_SIZE = 448


def fastest_resnet(network: torch.nn.Module, pixels: list[torch.Tensor]) -> dict[str, Callable[[], float]]:
    """Seconds per photo, with channels last: one by one, in a batch, and a photo to a core.

    It runs in Partwise's precision. Beside integers, it runs in the fastest that the processor has.
    """
    is_rounded = hardware.explains_in_integers() and is_fast_in_bfloat16()
    kind = {"dtype": torch.bfloat16 if is_rounded else hardware.precision(), "memory_format": torch.channels_last}
    run, inputs = torch.no_grad()(copy.deepcopy(network).to(**kind)), [each.to(**kind) for each in pixels]
    run(batch := torch.cat(inputs))
    return {
        "one by one": lambda: median_seconds(run, inputs),
        "in a batch": lambda: seconds(partial(run, batch)) / len(batch),
        "a photo to a core": lambda: seconds(lambda: list(hardware.on_every_core(run, inputs))) / len(inputs),
    }


def matrix_rate() -> float:
    """Operations a second, at the precision that Partwise picks, by the faster of torch's layer and the back end's."""
    matrix = torch.randn(2048, 2048).to(hardware.precision())
    plain = torch.nn.Sequential(torch.nn.Linear(2048, 2048)).to(matrix.dtype).requires_grad_(False)
    replace_linear_layers(packed := copy.deepcopy(plain), integers=False)
    return 2 * 2048**3 / min(seconds(partial(layer, matrix)) for layer in [plain, packed] * 30)


def enlarged(photo: Path, width: int, height: int) -> bytes:
    """A JPEG with a camera's grain, so that it is as slow to decode as a real one."""
    image = load_photo(photo).resize((width, height))
    grain = Image.effect_noise((width, height), 40).convert("RGB")
    Image.blend(image, grain, 0.1).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--photos", type=int, default=100)
    args = options.parse_args()
    photos, model, network = common.bird_photos(args.data, args.photos), partwise.load("birds"), resnet101().eval()
    hardware.keep_freed_memory(256)  # for both sides, as the command does for itself
    pixels = [normalise(crop(load_photo(photo), PAPER_SIZE, PAPER_SIZE))[None] for photo in photos[:8]]
    precision = "int8" if hardware.explains_in_integers() else hardware.precision()
    print(f"{torch.get_num_threads()} threads, {precision}, torch {torch.__version__}")

    def many() -> float:
        return seconds(lambda: model.explain_many(photos).to_frame()) / len(photos)

    model.explain_many(photos[:10])
    timers = fastest_resnet(network, pixels) | {"ours": many}
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in timers}
    streaming = medians.pop("ours")
    bare, single = min(medians.values()), median_seconds(lambda photo: model.explain(photo).to_json(), photos[:30])
    for name, median in medians.items():
        show(f"ResNet-101 at 448 px, {name}", median, "s")
    show("The same in float32, as it comes", median_seconds(torch.no_grad()(network), pixels), "s")
    show(
        "Grad-CAM on that", median_seconds(lambda x: LayerGradCam(network, network.layer4).attribute(x, 0), pixels), "s"
    )
    occlude = Occlusion(network).attribute
    show(
        "Occlusion on that (64 px, stride 64)",
        seconds(lambda: occlude(pixels[0], (3, 64, 64), (3, 64, 64), target=0)),
        "s",
    )
    show("Partwise, one photo, warm", single, "s", under=0.4)
    show(f"Partwise, per photo of {len(photos)}, by explain_many", streaming, "s")
    show("Times faster than the ResNet at its fastest: one photo", bare / single)
    show("Times faster than the ResNet at its fastest: many photos", bare / streaming, over=2.5)

    with mock.patch.object(vit, "replace_linear_layers"):  # the counter only knows torch's plain layers
        plain = partwise.load("birds")
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        for photo in photos[:10]:
            plain.explain(photo).to_json()
    operations, rate = counter.get_total_flops() / 10, matrix_rate()
    show(f"The limit: {operations / 1e9:.1f} G operations at {rate / 1e9:.0f} G a second", operations / rate, "s")
    show("Share of the limit reached: one photo", operations / rate / single)
    show("Share of the limit reached: many photos", operations / rate / streaming)

    def command(arguments: list[object]) -> None:
        subprocess.run([*PARTWISE, *arguments], check=True, capture_output=True)

    show("partwise --help", median_seconds(command, [["--help"]] * 6), "s", under=0.3)
    show("A first explanation, from a new process", median_seconds(command, [["explain", photos[0]]] * 4), "s", under=6)
    portrait, faces = enlarged(SAMPLES / "faces" / "grace-hopper.jpg", 3000, 4000), partwise.load("faces")
    show("A 12-megapixel portrait", median_seconds(lambda p: faces.explain(p).to_json(), [portrait] * 6), "s", under=1)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
