"""The integer product stays near float32's, and no token's result depends on another."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from partwise.runtime import hardware
from partwise.runtime.hardware import supports
from partwise.runtime.kernels import IntegerLinear

pytestmark = pytest.mark.skipif(not supports("avx2"), reason="the integer path is for x86")


def rounded(weight, bias):
    layer = torch.nn.Linear(*weight.T.shape).requires_grad_(False)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return IntegerLinear(layer)


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1e-4, 1.0, 1e4]))
def test_it_is_near_float32_and_each_token_stands_alone(seed, tokens, size):
    torch.manual_seed(seed)
    weight, bias, x = torch.randn(48, 64), size * torch.randn(48), size * (torch.randn(2, tokens, 64) + 1)
    product, exact = rounded(weight, bias), F.linear(x, weight, bias)
    assert (product(x) - exact).norm() < 0.03 * exact.norm()
    others = torch.cat([x[:1], 1000 * torch.randn_like(x[1:])])
    assert torch.equal(product(others)[0], product(x)[0])


def test_the_largest_products_do_not_overflow_and_flat_tokens_are_exact():
    weight, x = torch.ones(16, 64), torch.ones(3, 64)
    x[0, 0], x[2], weight[-1] = 0, 0, 0
    torch.testing.assert_close(rounded(weight, torch.zeros(16))(x), x @ weight.T)


@pytest.mark.parametrize(("name", "integers"), [("int8", True), ("float32", False), ("bfloat16", False)])
def test_the_precision_can_be_chosen(monkeypatch, name, integers):
    monkeypatch.setenv("PARTWISE_DEVICE", "cpu")
    monkeypatch.setenv("PARTWISE_PRECISION", name)
    assert hardware.explains_in_integers() == integers
