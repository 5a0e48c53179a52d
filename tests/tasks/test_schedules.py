import pytest
import torch

from railzoo.tasks import BudgetCosine, PaperPlateau


@pytest.fixture
def optimizer():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1e-3)
    optimizer.step()
    return optimizer


def test_the_papers_rule_looks_every_second_epoch(optimizer):
    schedule, rates = PaperPlateau(optimizer), []
    for loss in (1, 0.9, 0.9, 0.90005, 0.8, 0.8002):
        schedule.step(loss)
        rates.append(optimizer.param_groups[0]["lr"])
    assert rates == pytest.approx([1e-3] * 3 + [1e-4] * 3)


@pytest.mark.parametrize(("spent", "share"), [(0, 0.01), (0.5, 0.505), (1, 0.01)])
def test_the_cosine_follows_the_budget(optimizer, spent, share):
    schedule = BudgetCosine(optimizer)
    schedule.spent = spent
    schedule.step()
    assert optimizer.param_groups[0]["lr"] == pytest.approx(1e-3 * share)
