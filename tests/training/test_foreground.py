"""How training chooses what is foreground."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from partwise.model.partition import Partition, at_least, with_background
from partwise.recipes.schema import PartitionSettings
from partwise.training.foreground import choose_foreground, shows_subjects
from partwise.training.seeding import fit_partition


def test_a_tiny_or_speckled_foreground_is_no_subject():
    def shows(inside):
        return shows_subjects(with_background(inside.float().expand(3, 1, 16, 16)))

    rows, columns = torch.meshgrid(torch.arange(16), torch.arange(16), indexing="ij")
    assert shows((rows < 8) & (columns < 8))
    assert not shows((rows < 2) & (columns < 2)) and not shows((rows + columns) % 2 == 0)


def tokens_of(inside):
    """Tokens and summaries of images whose subject lies there."""
    torch.manual_seed(0)
    subject, other = torch.eye(32)[:2]
    tokens = torch.where(inside[..., None], subject, other)
    return 8 * tokens + 0.3 * torch.randn(12, 16, 16, 32), subject.expand(12, -1)


def test_the_foreground_is_an_object_or_a_subject_up_to_the_edges_or_all_of_a_surface():
    rows, columns = (torch.meshgrid(*[torch.arange(16) - 7.5] * 2, indexing="ij")[axis].abs() for axis in (0, 1))
    assert choose_foreground(*tokens_of((rows < 4) & (columns < 5))) == "probe"
    assert choose_foreground(*tokens_of(rows < 8)) == "none"

    # The rim of a leaf that fills the frame touches the edge, and looks a little unlike its middle.
    tokens, summaries = tokens_of(rows < 6)
    tokens[:, (rows < 3) & (columns < 4), 2] += 12
    assert choose_foreground(tokens, summaries) == "salient"
    settings = PartitionSettings(background="salient", concepts=2)
    partition = fit_partition(Partition(32, settings), tokens, summaries, torch.Generator())
    assert ((partition.foreground(tokens)[..., 0] > 0.5) == (rows < 6)).all()


@given(st.integers(0, 999), st.floats(-12, 4))
def test_every_image_keeps_some_foreground_and_a_clear_one_is_left_alone(seed, offset):
    torch.manual_seed(seed)
    foreground = (torch.randn(2, 1, 16, 16) + offset).sigmoid()
    occurrence = with_background(torch.randn(2, 3, 16, 16).softmax(dim=1) * foreground)
    raised = at_least(occurrence, 0.05)
    assert ((raised[:, -1] < 0.5).float().mean(dim=(1, 2)) >= 0.045).all()
    if ((foreground > 0.5).float().mean(dim=(1, 2, 3)) > 0.06).all():
        torch.testing.assert_close(raised, occurrence, atol=1e-4, rtol=0)
