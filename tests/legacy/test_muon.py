import pytest
import torch

from partwise.legacy.muon import Muon


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_takes_the_steps_of_torch_s_own(shape):
    torch.manual_seed(0)
    start, gradients = torch.randn(shape), torch.randn(3, *shape)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    optimisers = [
        Muon([{"params": [ours], "lr": 0.1}], weight_decay=0.05),
        torch.optim.Muon([theirs], lr=0.1, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    ]
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
