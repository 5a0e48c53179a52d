import pytest
import timm.optim
import torch

from railzoo.tasks import Muon


@pytest.mark.parametrize("shape", [(16, 8, 3, 3), (32, 32, 3, 3), (48, 8), (16,), (16, 1, 3, 3)])
def test_muon_moves_weights_as_timms_does_but_for_its_rounding(shape):
    ends = []
    for kind in (Muon, timm.optim.Muon):
        torch.manual_seed(0)
        weight = torch.zeros(shape, requires_grad=True)
        optimizer = kind([weight], lr=0.1, weight_decay=0.5)
        for _ in range(4):
            weight.grad = gradient = torch.randn(shape)
            optimizer.step()
        assert weight.grad is gradient
        ends.append(weight.detach())
    assert (ends[0] - ends[1]).norm() < 0.03 * ends[1].norm()
