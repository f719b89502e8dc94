"""Compresses each camera's image into a few registers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import PATCH, ModelConfig

DINOV2 = "vit_small_patch14_reg4_dinov2.lvd142m"
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def normalise(images: Tensor) -> Tensor:
    """uint8 RGB (..., 3, H, W) to the encoder's input."""
    # Channel by channel with plain numbers: a CUDA graph cannot capture a copy from the host.
    channels = zip((images.float() / 255).unbind(-3), MEAN, STD, strict=True)
    return torch.stack([(channel - mean) / std for channel, mean, std in channels], -3)


class Encoder(nn.Module):
    """DINOv2, shared by the cameras, with each camera's own registers put before its tokens."""

    def __init__(self, config: ModelConfig) -> None:
        from timm.models import VisionTransformer  # see Checkpoint for why this waits

        super().__init__()
        width, height = config.image_size
        self.vit = VisionTransformer(
            img_size=(height, width),
            patch_size=PATCH,
            embed_dim=config.vit_width,
            depth=config.vit_depth,
            num_heads=config.vit_heads,
            init_values=1e-5,
            reg_tokens=4,
            no_embed_class=True,
            num_classes=0,
        )
        shape = (len(CAMERAS), config.registers, config.vit_width)
        self.registers = nn.Parameter(torch.randn(shape) * 1e-6)
        self.neck = nn.Linear(config.vit_width, config.decoder_width)

    def forward(self, images: Tensor, prune: bool = True) -> Tensor:
        """Normalised (B, cameras, 3, H, W) to scene tokens (B, cameras x registers, width)."""
        batch = images.shape[0]
        tokens = self.compress(images.flatten(0, 1), self.registers.repeat(batch, 1, 1), prune)
        return tokens.reshape(batch, -1, tokens.shape[-1])

    def compress(self, images: Tensor, registers: Tensor, prune: bool = True) -> Tensor:
        """Images (N, 3, H, W), each with its camera's registers, to (N, registers, width).

        Only the registers leave the last block, so `prune` computes no other row of it.
        """
        vit, count = self.vit, registers.shape[1]
        tokens = torch.cat([registers, vit._pos_embed(vit.patch_embed(images))], 1)
        *early_blocks, last_block = vit.blocks
        for block in early_blocks:
            tokens = block(tokens)
        kept = _first_rows(last_block, tokens, count) if prune else last_block(tokens)[:, :count]
        return self.neck(vit.norm(kept))


def _first_rows(block: Any, tokens: Tensor, count: int) -> Tensor:
    attention = block.attn
    packed = attention.qkv(block.norm1(tokens)).unflatten(-1, (3, attention.num_heads, -1))
    query, key, value = packed.permute(2, 0, 3, 1, 4).unbind(0)
    mixed = functional.scaled_dot_product_attention(query[:, :, :count], key, value)
    rows = tokens[:, :count] + block.ls1(attention.proj(mixed.transpose(1, 2).flatten(2)))
    return rows + block.ls2(block.mlp(block.norm2(rows)))
