"""Saves time by encoding only a share of each row of patches, as the sky teaches little."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import PATCH
from drivor_ros.model.network import DrivoR

# Whole images must be no surprise when the model drives.
_WHOLE_EVERY = 20  # steps
_WHOLE_FROM = 0.96  # of the run


class PatchDropping:
    def __init__(self, network: DrivoR, shares: tuple[float, ...]) -> None:
        """Without shares, every patch is kept."""
        self._rows, self._columns = network.config.grid
        if shares and (len(shares) != self._rows or max(shares) < 1):
            raise DrivorError(f"aids.patch_shares needs {self._rows} shares, one of which is 1")
        self._shares = shares
        self._encoder: Any = network.encoder  # timm's layers have no types
        self._encoder.vit.patch_embed.strict_img_size = False

    def choose(self, step: int, steps: int, rng: np.random.Generator) -> Array:
        """The indices of the patches to keep, counted row by row."""
        columns = self._columns
        if not self._shares or step % _WHOLE_EVERY == 0 or step >= _WHOLE_FROM * steps:
            return np.arange(self._rows * columns)
        by_row = [
            row * columns + rng.permutation(columns)[: round(share * columns)]
            for row, share in enumerate(self._shares)
        ]
        return np.concatenate(by_row)

    def encode(self, strips: Tensor, kept: Array) -> tuple[Tensor, Tensor]:
        """Scene tokens, and the patches (B, cameras, kept, width) that the last block reads."""
        vit, block_inputs = self._encoder.vit, []
        positions = {"vit.pos_embed": vit.pos_embed[:, kept]}
        # The encoder calls the last block's layers itself, and this is the first of them.
        with vit.blocks[-1].norm1.register_forward_pre_hook(
            lambda _, arguments: block_inputs.append(arguments[0])
        ):
            scene = torch.func.functional_call(self._encoder, positions, strips)
        patches = block_inputs[0][:, -len(kept) :]  # they follow the registers
        return scene, patches.unflatten(0, (-1, len(CAMERAS)))


def strip(images: Tensor, kept: Array) -> Tensor:
    """Images (..., H, W) cut down to the kept patches, one above the other."""
    patches = images.unfold(-2, PATCH, PATCH).unfold(-2, PATCH, PATCH)
    rows, columns = np.divmod(kept, patches.shape[-3])
    return patches[..., rows, columns, :, :].flatten(-3, -2)
