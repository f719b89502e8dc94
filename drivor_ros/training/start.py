"""The network that a run starts from, and what training changes in its config."""

import math
from dataclasses import replace

import timm
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.model import encoder
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.training.recipe import DINOV2, Recipe, Sizes
from drivor_ros.training.speed_range import Range, covering, rounded

_MAX_PARAMETERS = 10**9  # the paper's model has 40 million


def starting_network(recipe: Recipe) -> DrivoR:
    torch.manual_seed(recipe.seed)
    if recipe.start == DINOV2:
        network = from_dinov2(ModelConfig(**dict(recipe.model or Sizes())))
    else:
        network = load_network(recipe.start, recipe.start_image_size)
    return network


def trained_config(recipe: Recipe, start: ModelConfig, speeds: Range) -> ModelConfig:
    """What a checkpoint says of itself, once it has been trained on samples at those speeds."""
    from_scratch = recipe.start == DINOV2 or start.untrained
    learned = covering(rounded(speeds), None if from_scratch else start.speed_range)
    notice = start.notice if recipe.notice is None else recipe.notice
    if recipe.student:  # it knows what its teacher knows, and no more
        return replace(start, speed_range=recipe.speed_range or start.speed_range, notice=notice)
    speed_range, long_target = recipe.speed_range or learned, uses_long_target(recipe, start)
    config = replace(start, speed_range=speed_range, long_target=long_target, notice=notice)
    return replace(config, notice="") if config.untrained else config


def uses_long_target(recipe: Recipe, start: ModelConfig) -> bool:
    return start.long_target if recipe.long_target is None else recipe.long_target


def from_dinov2(config: ModelConfig) -> DrivoR:
    """New decoders on DINOv2's first blocks. A narrower encoder takes evenly spaced channels."""
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in DrivoR(config).parameters())
    if count > _MAX_PARAMETERS:
        raise DrivorError(
            f"the recipe's model has {count:,} parameters, and the limit is {_MAX_PARAMETERS:,}"
        )
    network = DrivoR(config)
    try:
        dinov2 = timm.create_model(
            encoder.DINOV2, pretrained=True, img_size=config.image_size[::-1]
        )
    except (OSError, RuntimeError) as error:
        raise DrivorError(f"cannot get timm/{encoder.DINOV2} from Hugging Face: {error}") from None
    vit, weights = network.encoder.vit, dinov2.state_dict()
    vit.load_state_dict({k: _narrowed(weights[k], v.shape) for k, v in vit.state_dict().items()})
    return network


def _narrowed(tensor: Tensor, shape: torch.Size) -> Tensor:
    strides = [full // kept for full, kept in zip(tensor.shape, shape, strict=True)]
    # A linear layer with fewer inputs needs larger weights to keep its output's spread.
    gain = math.sqrt(strides[1]) if tensor.ndim == 2 else 1.0
    return gain * tensor[tuple(slice(None, None, stride) for stride in strides)]
