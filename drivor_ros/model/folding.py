"""The network with its constant steps folded into the weights, for the fast backends.

The result is the same model: only layers are exchanged, and every `forward` stays as it is.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from drivor_ros.model.config import PATCH
from drivor_ros.model.encoder import MEAN, STD
from drivor_ros.model.network import DrivoR

# Near the mean pixel. Without it, the product and the bias would be large and cancel each other,
# which costs digits in 16 bits. Every pixel less this is still exact in bf16.
_GREY = 116


@torch.no_grad()
def fold(network: DrivoR, dtype: torch.dtype = torch.float32) -> DrivoR:
    """A copy for inference, whose encoder takes uint8 RGB (N, H, W, 3) as it is.

    The ViT's matrix products run in `dtype`. Its norms and residuals, and all else, stay fp32.
    """
    network = copy.deepcopy(network).requires_grad_(False).eval()
    vit: Any = network.encoder.vit  # timm's layers have no types
    vit.patch_embed = _PixelEmbedding(vit.patch_embed.proj).to(dtype)
    for block in vit.blocks:
        _scale_outputs(block.attn.proj, block.ls1.gamma)
        _scale_outputs(block.mlp.fc2, block.ls2.gamma)
        block.ls1 = block.ls2 = nn.Identity()
        block.attn.to(dtype)
        block.mlp.to(dtype)
        block.norm1 = nn.Sequential(block.norm1, _Cast(dtype))
        block.norm2 = nn.Sequential(block.norm2, _Cast(dtype))
    network.score_heads = nn.ModuleDict({"all": _side_by_side(network.score_heads)})
    return network


class _PixelEmbedding(nn.Module):
    """The normalisation and the patch convolution as one matrix product."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        assert convolution.bias is not None
        weight = convolution.weight.permute(0, 2, 3, 1)  # (width, rows, columns, colours)
        mean, std = weight.new_tensor(MEAN), weight.new_tensor(STD)
        normalised_grey = (_GREY / 255 - mean) / std
        self.product = _linear(
            (weight / (255 * std)).flatten(1),
            convolution.bias + (weight * normalised_grey).sum((1, 2, 3)),
        )

    def forward(self, images: Tensor) -> Tensor:
        count, height, width, _ = images.shape
        # The cast comes first, because TensorRT can do nothing else with uint8.
        pixels = images.to(self.product.weight.dtype) - _GREY
        patches = pixels.reshape(count, height // PATCH, PATCH, width // PATCH, PATCH * 3)
        return self.product(patches.transpose(2, 3).reshape(count, -1, PATCH * PATCH * 3))


class _Cast(nn.Module):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.to(self.dtype)


def _scale_outputs(layer: nn.Linear, scale: Tensor) -> None:
    layer.weight.mul_(scale[:, None])
    layer.bias.mul_(scale)


def _side_by_side(heads: nn.ModuleDict) -> nn.Sequential:
    """Perceptrons that read the same input, as one whose outputs are theirs in order."""
    first, _, last = zip(*(head.children() for head in heads.values()), strict=True)
    return nn.Sequential(
        _linear(torch.cat([f.weight for f in first]), torch.cat([f.bias for f in first])),
        nn.ReLU(),
        _linear(torch.block_diag(*(f.weight for f in last)), torch.cat([f.bias for f in last])),
    )


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight = nn.Parameter(weight.contiguous(), requires_grad=False)
    layer.bias = nn.Parameter(bias, requires_grad=False)
    return layer
