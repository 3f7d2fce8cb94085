"""Backbones of a few thousand random weights, and pictures simple enough for them to tell apart."""

import random
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from partwise.data import open_dataset
from partwise.recipes.loader import load_recipe
from partwise.training.run import train

WIDTH, DEPTH = 64, 3
TRICKY = "=é <b>x *y* $z$ :red[w]"
# Each class is a head of one colour on a body of another.
TOYS = {
    "red toy": ("red", "navy"),
    "green toy": ("lime", "navy"),
    "gold doll": ("gold", "purple"),
    TRICKY: ("cyan", "purple"),
}

FROZEN = """
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 112
[experts]
size = 84
layers = 2
refit = true
[gate]
folds = 2
[hierarchy]
weights = [1.0]
"""

QUICK = """
version = 4
base = "quick"
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
spots = false
size = 112
[experts]
size = 84
layers = 2
[gate]
folds = 2
"""

# For what random weights cannot see. It reads the same small images with the real backbone.
PRETRAINED = QUICK.replace("[backbone]\nname = '{backbones}/vit'\n", "").replace("spots = false\n", "")

TUNED = """
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 84
background = "cluster"
epochs = 1
batch = 8
[experts]
size = 70
layers = 1
crop = false
mirror = true
[tuning]
depth = 2
epochs = 3
batch = 8
learning_rate = 1e-3
sizes = [56, 70]
patch_share = 0.8
[black_box]
epochs = 2
batch = 8
"""

STRETCHES = """
version = 2
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 112
[experts]
size = 70
layers = 1
[teacher]
name = '{backbones}/vit'
size = 56
[black_box]
like_experts = true
[tuning]
start = "fitted"
batch = 8
layer_decay = 0.8
drop_path = 0.1
tree_weight = 0.5
[[tuning.stretches]]
epochs = 1
sizes = [56]
[[tuning.stretches]]
epochs = 1
frozen_blocks = 1
"""

CONVOLUTIONAL = """
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 112
[experts]
size = 28
layers = 1
crop = false
[tuning]
network = "convolutional"
epochs = 8
batch = 8
learning_rate = 5e-4
augment = 0.0
[black_box]
epochs = 0.5
"""

PAPER = """
base = "paper-birds"
dataset = "auto"
[backbone]
name = '{backbones}/resnet'
[partition]
concepts = 3
size = 64
epochs = 1
batch = 8
[experts]
epochs = 5
learning_rate = 0.01
[gate]
epochs = 5
[hierarchy]
epochs = 1
weights = []
[black_box]
epochs = 1
batch = 8
"""

POOLED = """
version = 4
base = "birds-pooled"
dataset = "auto"
[backbone]
name = '{backbones}/vit'
[partition]
concepts = 3
size = 84
start = "cluster"
names = []
[tuning]
epochs = 3
batch = 8
frozen_blocks = 2
"""


def vit_weights():
    generator = torch.Generator().manual_seed(0)
    shapes = {
        "embeddings.cls_token": (1, 1, WIDTH),
        "embeddings.position_embeddings": (1, 17, WIDTH),
        "embeddings.patch_embeddings.projection.weight": (WIDTH, 3, 14, 14),
        "embeddings.patch_embeddings.projection.bias": (WIDTH,),
        "layernorm.bias": (WIDTH,),
    }
    ones = ["layernorm.weight"]
    linear = {f"attention.attention.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")}
    linear |= {"attention.output.dense": (WIDTH, WIDTH), "mlp.fc1": (4 * WIDTH, WIDTH), "mlp.fc2": (WIDTH, 4 * WIDTH)}
    for layer in (f"encoder.layer.{index}" for index in range(DEPTH)):
        for name, shape in linear.items():
            shapes |= {f"{layer}.{name}.weight": shape, f"{layer}.{name}.bias": shape[:1]}
        for n in (1, 2):
            shapes[f"{layer}.norm{n}.bias"] = (WIDTH,)
            ones += [f"{layer}.norm{n}.weight", f"{layer}.layer_scale{n}.lambda1"]
    weights = {name: 0.06 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    return weights | {name: 1 + 0.1 * torch.randn(WIDTH, generator=generator) for name in ones}


def write_backbones(folder: Path) -> Path:
    from torchvision.models.resnet import BasicBlock, ResNet

    torch.manual_seed(0)
    for name, weights in {"vit": vit_weights(), "resnet": ResNet(BasicBlock, [1] * 4, 2).state_dict()}.items():
        (folder / name).mkdir(parents=True)
        save_file(weights, folder / name / "model.safetensors")
    return folder


def toy(name: str, seed: int) -> Image.Image:
    chance, (head, body) = random.Random(f"{name}{seed}"), TOYS[name]
    image = Image.new("RGB", (160, 128), (chance.randint(200, 230),) * 3)
    x, y, draw = chance.randint(72, 88), chance.randint(54, 62), ImageDraw.Draw(image)
    draw.rectangle((x - 36, y - 4, x + 36, y + 28), body)
    draw.ellipse((x - 30, y - 40, x + 30, y), head)
    draw.rectangle((x - 26, y + 28, x + 26, y + 46), (chance.randint(60, 90), 50, 20))
    return image


def write_toys(folder: Path, each: int = 12) -> Path:
    for name in TOYS:
        (folder / name).mkdir(parents=True)
        for seed in range(each):
            toy(name, seed).save(folder / name / f"{seed}.png")
    return folder


def write_recipe(text: str, backbones: Path, path: Path) -> Path:
    path.write_text(text.format(backbones=backbones), encoding="utf-8")
    return path


def trained(text: str, backbones: Path, data: Path, out: Path) -> Path:
    train(load_recipe(str(write_recipe(text, backbones, out.with_suffix(".toml")))), open_dataset(data), out)
    return out
