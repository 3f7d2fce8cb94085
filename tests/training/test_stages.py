"""Seeding, visibility and the warning, each on made-up data whose answer is known."""

import pytest
import torch
import torch.nn.functional as F

from partwise.model.familiarity import Familiarity
from partwise.model.framing import assign
from partwise.model.partition import Partition, occurrence_map
from partwise.model.partitioner import Locations, Partitioner
from partwise.model.pretrained import from_published
from partwise.recipes.schema import PartitionSettings
from partwise.training.seeding import fit_partition, smoothings
from support import tiny


@pytest.mark.parametrize("background", ["probe", "salient"])
def test_seeding_finds_the_planted_parts_from_top_to_bottom_whatever_each_object_s_own_look(background):
    torch.manual_seed(0)
    layout = torch.full((16, 16), -1)
    layout[3:7, 4:12], layout[7:10, 4:12], layout[10:13, 4:12] = 0, 1, 2
    looks, inside = 3 * torch.randn(4, 64), (layout >= 0)[..., None]
    tokens = looks[layout] + inside * 3 * (torch.randn(64) + torch.randn(40, 1, 1, 64)) + torch.randn(40, 16, 16, 64)
    partition = Partition(64, PartitionSettings(concepts=3, background=background))
    fit_partition(partition, tokens, tokens[:, 3:13, 4:12].mean(dim=(1, 2)), torch.Generator().manual_seed(0))
    assert (assign(partition(tokens).occurrence) == layout).float().mean() > 0.99


@pytest.mark.parametrize(("tightness", "nearest"), [(0, 0), (1, 1)])
def test_tightness_gives_a_token_between_two_clusters_to_the_looser_one(tightness, nearest):
    centres = torch.tensor([[0.8, 0.0], [0.0, 0.6]])  # of unit vectors, so their spreads are 0.6 and 0.8
    alphas = smoothings(centres, PartitionSettings(concepts=2, smoothing=0.28, tightness=tightness))
    assert alphas.tolist() == pytest.approx([0.24, 0.32] if tightness else [0.28, 0.28])
    between = torch.tensor([1.0, 1.0]).view(1, 1, 1, 2) / 2**0.5
    assert occurrence_map(between, centres, alphas).argmax() == nearest


def test_a_concept_that_shows_far_less_clearly_than_the_others_becomes_background():
    partitioner = Partitioner(from_published(tiny.vit_weights()), PartitionSettings(concepts=2, visibility=0.7))
    partitioner.usual_peak[:] = torch.tensor([0.8, 0.4])
    peaks = torch.tensor([[0.8, 0.4], [0.8, 0.2], [0.4, 0.2]])  # as usual; one faint; the whole photo faint
    occurrence = torch.eye(3).view(1, 3, 1, 3).expand(3, -1, -1, -1)
    visible = partitioner.visible(Locations(occurrence, peaks, None, None, None)).occurrence
    assert assign(visible)[:, 0].tolist() == [[0, 1, -1], [0, -1, -1], [0, 1, -1]]


def test_an_unknown_class_of_the_same_kind_draws_the_warning_though_it_is_not_far():
    torch.manual_seed(0)
    means = F.pad(1.5 * torch.randn(80, 12), (0, 244)) + 3  # classes differ in a few directions only

    def photos(labels):
        noise = torch.randn(len(labels), 256)
        noise[:, 12:] *= 0.3 * torch.randn(len(labels), 1).mul(0.25).exp()  # some photos are much noisier than others
        noise[:, :12] *= 0.3
        return means[labels] + noise

    known = torch.arange(3000) % 60
    warning = Familiarity(256, 60).fit(photos(known), known, photos(known))
    unknown = photos(torch.arange(400) % 20 + 60)
    assert warning.unfamiliar(photos(known)).float().mean() < 0.05
    assert warning.unfamiliar(unknown).float().mean() > 0.2 + (warning(unknown) > warning.threshold).float().mean()
