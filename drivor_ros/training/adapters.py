"""Forms that linear layers take only while they are trained, and their folding back."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.model.network import DrivoR

_EGO_UNITS = (1, 1, 1, 3.0, 1, 2.0, 2.0, 0.5, 0.5, 0.5, 0.5)


class _SplitProjection(nn.Module):
    """timm's fused qkv as three layers, since LoRA on the whole would be another model."""

    def __init__(self, fused: nn.Linear) -> None:
        super().__init__()
        self.q, self.k, self.v = map(_linear, fused.weight.chunk(3), fused.bias.chunk(3))

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([part(tokens) for part in self.children()], -1)

    def folded(self) -> nn.Linear:
        query, _, value = parts = list[Any](self.children())
        query.merge()
        value.merge()
        return _linear(torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))


class _InUnits(nn.Module):
    """A layer that reads and writes multiples of typical sizes."""

    inputs: Tensor
    outputs: Tensor

    def __init__(self, layer: Any, inputs: Any = 1.0, outputs: Any = 1.0) -> None:
        super().__init__()
        self.layer = layer
        self.register_buffer("inputs", torch.as_tensor(inputs))
        self.register_buffer("outputs", torch.as_tensor(outputs))

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(values / self.inputs) * self.outputs

    def folded(self) -> nn.Linear:
        weight = self.outputs[..., None] * self.layer.weight / self.inputs
        return _linear(weight, self.outputs * self.layer.bias)


def add_lora(network: DrivoR, rank: int) -> None:
    """On q and v, at scale 1. The rest of the ViT is frozen."""
    import peft  # takes seconds, and the other backbones do without

    vit: Any = network.encoder.vit
    for block in vit.blocks:
        block.attn.qkv = _SplitProjection(block.attn.qkv)
    config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=["q", "v"])
    peft.inject_adapter_in_model(config, vit)


def add_units(network: DrivoR) -> None:
    """For new decoders: 40 m ahead and 0.02 rad of heading are then learned at the same pace."""
    times = POSE_INTERVAL * torch.arange(1, POSES + 1)
    poses = torch.stack([3 * times, 0.2 + 0.2 * times**2, 0.03 + 0.07 * times], 1).flatten()
    head, embedding = network.trajectory_head, network.trajectory_embedding
    head[-1] = _InUnits(head[-1], outputs=poses)
    embedding[0] = _InUnits(embedding[0], inputs=poses)
    network.add_module("ego_embedding", _InUnits(network.ego_embedding, inputs=_EGO_UNITS))


@torch.no_grad()
def folded(network: DrivoR) -> DrivoR:
    """A plain copy, ready to save or to plan with."""
    plain = copy.deepcopy(network)
    for name, module in list(plain.named_modules()):
        if isinstance(module, _SplitProjection | _InUnits):
            plain.set_submodule(name, module.folded())
    return plain.requires_grad_(False).eval()


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = (nn.Parameter(t.detach().clone()) for t in (weight, bias))
    return layer
