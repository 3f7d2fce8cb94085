"""The CPU back end gives the reference transformer's answers. Each trick is forced on, whatever the processor."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from partwise.model.pretrained import from_published
from partwise.runtime import hardware, kernels
from support import tiny


@pytest.fixture(scope="module", params=[3, 2], ids=["whole", "truncated"])
def pair(request):
    reference, fast = (from_published(tiny.vit_weights(), request.param).requires_grad_(False) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "packing_pays", lambda weight: True)
        fast.infer_on_cpu()
    if torch.backends.mkldnn.is_available():
        assert fast.blocks[0].mlp.fc1.activation == "gelu"
    return reference, fast


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 6), st.integers(1, 6))
def test_it_matches_the_reference_and_no_answer_depends_on_its_batch(pair, seed, images, rows, columns):
    torch.manual_seed(seed)
    pixels, assignment = torch.randn(images, 3, 14 * rows, 14 * columns), torch.randint(-1, 3, (images, rows, columns))
    reference, fast = pair
    alone = torch.cat([reference.isolated(pixels[[n]], assignment[[n]], 3, layers=2) for n in range(images)])
    for network in (reference, fast):
        torch.testing.assert_close(network.isolated(pixels, assignment, 3, layers=2), alone, atol=1e-4, rtol=0)


@given(st.integers(0, 999), st.integers(1, 20), st.booleans())
def test_plain_products_give_the_fused_kernels_answers_and_gradients(seed, tokens, masked):
    torch.manual_seed(seed)
    qkv, groups = torch.randn(3, 2, 2, tokens, 64).bfloat16(), torch.randint(0, 3, (2, 1, tokens))
    mask = groups[..., None] == groups[..., None, :] if masked else None
    results = []
    for kernel, inputs in ((kernels.attend, qkv.clone()), (F.scaled_dot_product_attention, qkv.float())):
        answer = kernel(*inputs.requires_grad_(), mask).float()
        answer[..., 0].sum().backward()
        results.append((answer, inputs.grad.float()))
    torch.testing.assert_close(*results, atol=0.05, rtol=0.02)


def test_a_private_call_that_is_gone_leaves_the_plain_layers(monkeypatch):
    class Gone(kernels.PackedLinear):
        def forward(self, x):
            return torch.ops.mkldnn.no_such_call(x)

    monkeypatch.setattr(kernels, "PackedLinear", Gone)
    monkeypatch.setattr(kernels, "packing_pays", lambda weight: True)
    monkeypatch.delattr(torch.cpu, "_is_avx2_supported")
    kernels.replace_linear_layers(network := torch.nn.Sequential(torch.nn.Linear(4, 4)), integers=False)
    assert type(network[0]) is torch.nn.Linear and not hardware.supports("avx2")


def test_a_gpu_that_fails_its_trial_gives_way_to_the_processor(monkeypatch, caplog):
    def no_kernel(*args):
        raise RuntimeError("no kernel image is available")

    monkeypatch.delenv("PARTWISE_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "to", no_kernel)
    monkeypatch.setattr(hardware, "passes_trial", hardware.passes_trial.__wrapped__)
    assert hardware.device().type == "cpu" and "no kernel image" in caplog.text
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: tensor)
    assert hardware.device().type == "cuda"


@pytest.mark.parametrize(
    ("name", "instructions", "expected"),
    [
        ("Intel Xeon", ["avx512_bf16", "amx_tile"], torch.bfloat16),
        ("Intel Xeon", ["avx512_bf16"], torch.float32),
        ("AMD EPYC", ["avx512_bf16"], torch.bfloat16),
        ("AMD EPYC", ["avx2"], torch.float32),
    ],
)
def test_bfloat16_is_the_default_only_where_it_is_faster(monkeypatch, name, instructions, expected):
    monkeypatch.delenv("PARTWISE_PRECISION", raising=False)
    monkeypatch.setenv("PARTWISE_DEVICE", "cpu")
    monkeypatch.setattr(hardware, "supports", instructions.__contains__)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name}, raising=False)
    assert hardware.precision() == expected
