"""Muon at a speed that suits a CPU."""

import math
from collections.abc import Callable
from typing import Any

import timm.optim
import torch
from torch import Tensor

# Of the five Newton-Schulz steps that timm calls `quintic`.
COEFFICIENTS = (
    (4.0848, -6.8946, 2.9270),
    (3.9505, -6.3029, 2.6377),
    (3.7418, -5.5913, 2.3037),
    (2.8769, -3.1427, 1.2046),
    (2.8366, -3.0525, 1.2012),
)
LARGE_SIDE, MAX_ASPECT = 32, 128  # timm leaves a thinner matrix to AdamW
USUAL_SETTINGS = {
    "use_fallback": False,
    "use_muon": True,
    "algo": "muon",
    "ns_coefficients": "quintic",
    "ns_steps": len(COEFFICIENTS),
    "adjust_lr_fn": "match_rms_adamw",
    "conv_mode": "flatten",
    "nesterov": False,
    "safety_factor": 1,
    "scale_eps": False,
}


class Muon(timm.optim.Muon):
    """timm's Muon, with the same arguments and state, but in float32 on a CPU.

    timm's works in bfloat16, which a CPU with only AVX2 emulates so slowly that the optimiser takes
    most of a training step. Other devices, and unusual settings, are left to it.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        done = {}
        for group in self.param_groups:
            if all(group.get(name, usual) == usual for name, usual in USUAL_SETTINGS.items()):
                for weight in filter(self._is_cpu_matrix, group["params"]):
                    self._step_matrix(weight, group)
                    done[weight], weight.grad = weight.grad, None
        super().step()
        for weight, gradient in done.items():
            weight.grad = gradient
        return loss

    def _is_cpu_matrix(self, weight: Tensor) -> bool:
        """timm's first step sorts out which weights it leaves to AdamW, but for the plain cases."""
        if not weight.is_cpu or weight.grad is None:
            return False
        if not self.state[weight] and weight.ndim > 1 and min(weight.shape[:2]) >= LARGE_SIDE:
            short, long = sorted(weight.flatten(1).shape)
            if long <= MAX_ASPECT * short:
                self.state[weight].update(use_muon=True, momentum_buffer=torch.zeros_like(weight))
        return "momentum_buffer" in self.state[weight]

    def _step_matrix(self, weight: Tensor, group: dict[str, Any]) -> None:
        momentum = self.state[weight]["momentum_buffer"].lerp_(weight.grad, 1 - group["momentum"])
        update = orthogonalised(momentum.flatten(1).float(), group["eps"])
        rate = group["lr"] * 0.2 * math.sqrt(max(update.shape))
        weight.mul_(1 - group["lr"] * group["weight_decay"]).add_(
            update.view_as(weight), alpha=-rate
        )


def orthogonalised(matrix: Tensor, eps: float) -> Tensor:
    """`matrix` with its singular values brought near 1.

    The steps work on the small Gram matrix, so only two products are as large as `matrix`.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, eps).T.contiguous()
    matrix = matrix / matrix.norm().clamp(min=eps)
    gram = whole = matrix @ matrix.T
    for number, (a, b, c) in enumerate(COEFFICIENTS, 1):
        step = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        step.diagonal().add_(a)
        whole = step if number == 1 else step @ whole
        if number < len(COEFFICIENTS):
            gram = step @ gram @ step
    return whole @ matrix
