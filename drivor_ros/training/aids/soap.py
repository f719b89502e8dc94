"""SOAP (Vyas et al., 2024): AdamW in the eigenbases of each matrix's gradient covariances.

For a small network the extra work is slight, and each step achieves much more.
"""

from collections.abc import Iterable
from typing import TypedDict

import torch
from torch import Tensor

_MOMENTUM, _SCALE_MEMORY, _COVARIANCE_MEMORY = 0.9, 0.99, 0.96
_COVARIANCE_EVERY, _REFRESH_EVERY = 4, 32  # steps
_LARGEST_SIDE = 640  # a longer one keeps its own axes, as in plain AdamW


class _State(TypedDict):
    """Of one matrix. A side is 0 for its rows and 1 for its columns."""

    steps: int
    mean: Tensor
    square: Tensor  # in the bases
    covariances: dict[int, Tensor]
    bases: dict[int, Tensor]


class Soap(torch.optim.Optimizer):
    def __init__(
        self, parameters: Iterable[Tensor], lr: float, weight_decay: float, bf16: bool = False
    ) -> None:
        """With `bf16`, a CPU rotates the gradients in that precision, several times faster."""
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})
        self._bf16 = bf16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                gradient, state = _as_matrix(parameter.grad), self.state[parameter]
                if not state:
                    state.update(_first_state(gradient))
                with torch.autocast("cpu", torch.bfloat16, enabled=self._bf16):
                    direction = _direction(gradient, state)
                if state["steps"] % _COVARIANCE_EVERY == 0:
                    _update_bases(gradient, state)
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(direction.view(parameter.shape), alpha=group["lr"])


def _as_matrix(gradient: Tensor) -> Tensor:
    """A convolution's rows are its filters; a stack of tokens' rows are its tokens."""
    return gradient.flatten(1) if gradient.ndim == 4 else gradient.reshape(-1, gradient.shape[-1])


def _first_state(gradient: Tensor) -> _State:
    sides = [n for n in (0, 1) if min(gradient.shape) > 1 and gradient.shape[n] <= _LARGEST_SIDE]
    covariances = {side: _covariance(gradient, side) for side in sides}
    bases = {
        side: torch.linalg.eigh(covariance.double())[1].flip(1).to(gradient)
        for side, covariance in covariances.items()
    }
    mean, square = torch.zeros_like(gradient), torch.zeros_like(gradient)
    return _State(steps=0, mean=mean, square=square, covariances=covariances, bases=bases)


def _direction(gradient: Tensor, state: _State) -> Tensor:
    state["steps"] += 1
    steps, bases = state["steps"], state["bases"]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_(_rotate(gradient, bases).square(), 1 - _SCALE_MEMORY)
    scale = (state["square"] / (1 - _SCALE_MEMORY**steps)).sqrt_().add_(1e-8)
    step = _rotate(state["mean"], bases) / scale / (1 - _MOMENTUM**steps)
    return _rotate(step, {side: basis.T for side, basis in bases.items()})


def _update_bases(gradient: Tensor, state: _State) -> None:
    steps, bases = state["steps"], state["bases"]
    for side, covariance in state["covariances"].items():
        covariance.lerp_(_covariance(gradient, side), 1 - _COVARIANCE_MEMORY)
        if steps % _REFRESH_EVERY == 0:  # one step of power iteration, strongest direction first
            stretched = covariance @ bases[side]
            order = (bases[side] * stretched).sum(0).argsort(descending=True)
            state["square"] = state["square"].index_select(side, order)
            bases[side] = torch.linalg.qr(stretched[:, order])[0].contiguous()


def _covariance(gradient: Tensor, side: int) -> Tensor:
    return gradient.T @ gradient if side else gradient @ gradient.T


def _rotate(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for side, basis in bases.items():
        matrix = matrix @ basis if side else basis.T @ matrix
    return matrix.float()
