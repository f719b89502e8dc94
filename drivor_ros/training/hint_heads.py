"""Linear heads that read the simulator's hints off the encoder. They are not saved with it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivor_ros.core.rig import CAMERAS
from drivor_ros.data.sample import PATCH_HINTS, SCENE_HINTS
from drivor_ros.model.config import ModelConfig

_PRESENCE = 8.0  # few patches show anybody, so their mean loss is small
_DETAILS = 3.0
_SCENE = 5.0


class HintHeads(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.vit_width
        self.patch = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(PATCH_HINTS)))
        self.scene = nn.Linear(len(CAMERAS) * config.registers * config.decoder_width, SCENE_HINTS)

    def forward(
        self, patches: Tensor, scene: Tensor, patch_hints: Tensor, scene_hints: Tensor
    ) -> dict[str, Tensor]:
        """`patches` is (B, cameras, patches, width). Hints that are NaN are left out."""
        guesses, present = self.patch(patches).float(), patch_hints[..., 0]
        presence = functional.binary_cross_entropy_with_logits(
            guesses[..., 0], present.nan_to_num(), reduction="none"
        )
        # Scaled down, or one optimiser step on so many inputs would swing the output by metres.
        layout = self.scene(scene.flatten(1) / scene.shape[1] ** 0.5).float()
        return {
            "presence": _PRESENCE * _known_mean(presence, present),
            "details": _DETAILS * _regression(guesses[..., 1:], patch_hints[..., 1:]),
            "layout": _SCENE * _regression(layout, scene_hints),
        }


def _regression(guesses: Tensor, hints: Tensor) -> Tensor:
    losses = functional.smooth_l1_loss(guesses, hints.nan_to_num(), reduction="none", beta=0.5)
    return _known_mean(losses, hints)


def _known_mean(losses: Tensor, hints: Tensor) -> Tensor:
    """Sample by sample, so that the result does not depend on how a batch is split."""
    known = torch.isfinite(hints).flatten(1)
    return ((losses.flatten(1) * known).sum(1) / known.sum(1).clamp(min=1)).mean()
