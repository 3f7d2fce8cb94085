"""Filters over sites are torch's dense ones, with everything outside the concept held at nothing."""

import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from partwise.model.convnet import ConvNet, Sites
from partwise.model.framing import BACKGROUND

layouts = given(seed=st.integers(0, 999), rows=st.integers(1, 7), columns=st.integers(1, 7))


def scattered(seed, rows, columns):
    """Two images of two concepts, which may share places. Returns the sites and their features."""
    torch.manual_seed(seed)
    sites = Sites(torch.rand(2, 2, rows, columns) < 0.6)
    return sites, torch.randn(len(sites.places), 3, dtype=torch.float64, requires_grad=True)


def dense(sites, x, elsewhere=0.0):
    """(images * concepts, channels, rows, columns)."""
    maps = x.new_full((*sites.occupied.shape, x.shape[1]), elsewhere).index_put((sites.occupied,), x)
    return maps.flatten(0, 1).permute(0, 3, 1, 2)


def at(sites, maps):
    return maps.permute(0, 2, 3, 1)[sites.occupied.flatten(0, 1)]


@layouts
def test_a_filter_is_conv2d_s(seed, rows, columns):
    sites, x = scattered(seed, rows, columns)
    weight = torch.randn(5, 27, dtype=torch.float64)
    theirs = at(sites, F.conv2d(dense(sites, x), weight.view(5, 3, 3, 3).permute(0, 3, 1, 2), padding=1))
    torch.testing.assert_close(sites.convolve(x, weight), theirs)


@layouts
def test_halving_is_max_pooling(seed, rows, columns):
    sites, x = scattered(seed, rows, columns)
    coarse, ours = sites.halve(x)
    expected = F.max_pool2d(dense(sites, x, -torch.inf), 2, ceil_mode=True)
    assert torch.equal(dense(coarse, ours, -torch.inf), expected)


@layouts
def test_a_summary_is_each_concept_s_mean_and_maximum(seed, rows, columns):
    sites, x = scattered(seed, rows, columns)
    own = x.split(sites.occupied.flatten(2).sum(dim=2).flatten().tolist())
    expected = [torch.cat([some.mean(0), some.amax(0)]) if len(some) else x.new_zeros(6) for some in own]
    torch.testing.assert_close(sites.summarise(x).flatten(0, 1), torch.stack(expected), atol=1e-5, rtol=0)


def test_an_image_that_is_all_background_is_read_as_absent_concepts_are():
    network, pixels, nothing = ConvNet(), torch.randn(1, 3, 16, 16), torch.full((1, 4, 4), BACKGROUND)
    absent = network.isolated(pixels, torch.zeros_like(nothing), 2)[0, 1]
    torch.testing.assert_close(network.isolated(pixels, nothing, 2)[0], absent.expand(2, -1))
