"""An expert depends on its own patches alone."""

import pytest
import torch
from torch import nn

import partwise
from partwise.model.framing import BACKGROUND, Crop
from partwise.model.pretrained import from_published
from partwise.recipes.schema import PATCH
from support import tiny


@pytest.fixture(scope="module", params=["toy_folder", "tuned_folder", "birds", "faces"])
def network(request):
    name = request.param
    return partwise.load(request.getfixturevalue(name) if name.endswith("folder") else name).network


def test_changing_every_patch_outside_a_concept_leaves_its_expert_unchanged(network):
    torch.manual_seed(0)
    concepts, patch = network.recipe.partition.concepts, network.framing.patch
    assignment = (torch.randperm(6 * 7) % (concepts + 1) + BACKGROUND).view(6, 7)
    pixels = torch.randn(3, 6 * patch, 7 * patch)

    def logits(of):
        return network.head.experts(network.encoder([Crop(None, of, assignment)], None).features.double())[0]

    before = logits(pixels)
    for concept in range(concepts):
        inside = (assignment == concept).repeat_interleave(patch, 0).repeat_interleave(patch, 1)
        after = logits(torch.where(inside, pixels, 3 * torch.randn_like(pixels)))
        assert [torch.equal(a, b) for a, b in zip(before, after, strict=True)] == [
            k == concept for k in range(concepts)
        ]


def test_the_transformer_matches_torch_s_own_layers():
    weights, pixels = tiny.vit_weights(), torch.randn(1, 3, 4 * PATCH, 4 * PATCH)
    projection = [weights[f"embeddings.patch_embeddings.projection.{kind}"] for kind in ("weight", "bias")]
    patches = nn.functional.conv2d(pixels, *projection, stride=PATCH).flatten(2).mT
    x = torch.cat([weights["embeddings.cls_token"], patches], dim=1) + weights["embeddings.position_embeddings"]
    for index in range(tiny.DEPTH):
        own = {name.removeprefix(f"encoder.layer.{index}."): value for name, value in weights.items()}
        layer = nn.TransformerEncoderLayer(tiny.WIDTH, 1, 4 * tiny.WIDTH, 0, "gelu", 1e-6, True, True)
        state = {}
        for kind in ("weight", "bias"):
            first, second = (own[f"layer_scale{n}.lambda1"].view((-1, 1) if kind == "weight" else -1) for n in (1, 2))
            joined = torch.cat([own[f"attention.attention.{part}.{kind}"] for part in ("query", "key", "value")])
            state |= {
                f"self_attn.in_proj_{kind}": joined,
                f"self_attn.out_proj.{kind}": first * own[f"attention.output.dense.{kind}"],
                f"linear1.{kind}": own[f"mlp.fc1.{kind}"],
                f"linear2.{kind}": second * own[f"mlp.fc2.{kind}"],
            } | {f"norm{n}.{kind}": own[f"norm{n}.{kind}"] for n in (1, 2)}
        layer.load_state_dict(state)
        x = layer(x)
    expected = nn.functional.layer_norm(x, [tiny.WIDTH], weights["layernorm.weight"], weights["layernorm.bias"], 1e-6)

    ours = from_published(weights)
    tokens, summary = ours(pixels)
    as_one = ours.isolated(pixels, torch.zeros(1, 4, 4, dtype=torch.long), 1)
    torch.testing.assert_close(tokens.flatten(1, 2), expected[:, 1:], atol=1e-4, rtol=0)
    torch.testing.assert_close(summary, expected[:, 0], atol=1e-4, rtol=0)
    torch.testing.assert_close(as_one[:, 0], expected[:, 0], atol=1e-4, rtol=0)
