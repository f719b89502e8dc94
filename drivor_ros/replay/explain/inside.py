"""The paper's three views, read off the one network with hooks that last for one plan."""

import contextlib
import functools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import Observation, Plan
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning import Planner
from drivor_ros.viz.overlay import as_images


@dataclass(frozen=True, eq=False)
class Inside:
    """Cameras are the planner's. Slots are all of CAMERAS: the decoders see a missing one too."""

    plan: Plan
    images: dict[str, Array]  # what the network saw
    attention: Array  # (cameras, registers, rows, columns) in the last block, mean of heads
    similarity: Array  # (cameras, registers, registers) cosines, as the decoders get the registers
    generator: Array  # (candidates, slots) shares of cross-attention, mean of layers
    scorer: Array  # the same, with the refined candidate if there is one


def look_inside(
    planner: Planner, observation: Observation, profile: Profile, refine: int = 0
) -> Inside:
    if planner.backend.name != "eager":
        raise DrivorError(f"only the eager backend can be looked into, not {planner.backend.name}")
    network, config = planner.network, planner.config
    last_qkv = network.encoder.vit.blocks[-1].get_submodule("attn.qkv")
    outputs: dict[str, Tensor] = {}
    shares: dict[str, list[Tensor]] = {"generator": [], "scorer": []}

    def keep(name: str, _module: nn.Module, _inputs: tuple[Tensor], output: Tensor) -> None:
        outputs[name] = output

    def weigh(
        name: str, attention: nn.Module, inputs: tuple[Tensor, ...], _output: tuple[Tensor, None]
    ) -> None:
        weights = attention.forward(*inputs, need_weights=True)[1][0]
        shares[name].append(weights.unflatten(-1, (len(CAMERAS), -1)).sum(-1))

    hooks = [(last_qkv, functools.partial(keep, "qkv"))]
    decoders = (network.trajectory_decoder, network.scoring_decoder)
    for name, decoder in zip(shares, decoders, strict=True):
        hooks += [
            (layer.get_submodule("cross_attention"), functools.partial(weigh, name))
            for layer in decoder.layers
        ]
    images = planner.prepare(observation)
    with contextlib.ExitStack() as stack:
        for module, hook in hooks:
            stack.enter_context(module.register_forward_hook(hook))
        plan = planner.plan_prepared(images, observation, profile, refine)

    assert plan.encoding
    slots = [CAMERAS.index(name) for name in planner.cameras]
    scene = torch.tensor(plan.encoding.scene).unflatten(0, (len(CAMERAS), -1))
    registers = functional.normalize(scene[slots], dim=-1)
    # A search runs the scorer many times, and its last pass gives the plan's scores.
    last_passes = (torch.stack(layers[-config.decoder_depth :]) for layers in shares.values())
    views = (
        _attention(outputs["qkv"], config),
        registers @ registers.mT,
        *(layers.mean(0) for layers in last_passes),
    )
    arrays = (view.float().cpu().numpy() for view in views)
    return Inside(plan, as_images(images, planner.cameras), *arrays)


def _attention(qkv: Tensor, config: ModelConfig) -> Tensor:
    """A map sums to under 1: the rest goes to tokens that have no place in the image."""
    query, key, _ = qkv.unflatten(-1, (3, config.vit_heads, -1)).permute(2, 0, 3, 1, 4)
    logits = query[:, :, : config.registers] @ key.mT / key.shape[-1] ** 0.5
    rows, columns = config.grid
    return logits.softmax(-1).mean(1)[..., -rows * columns :].unflatten(-1, config.grid)
