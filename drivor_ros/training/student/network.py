"""Cuts a student out of its teacher. The decoders see only the registers, so they stay whole."""

from dataclasses import replace

import numpy as np
from timm.layers import resample_abs_pos_embed

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import PATCH, ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.training.recipe import Student

_DINOV2_TOKENS = 5  # the class token and four registers
_BLOCKS = "encoder.vit.blocks."


def student_of(teacher: DrivoR, sizes: Student) -> DrivoR:
    """It takes evenly spaced blocks, the first and the last among them."""
    taught = teacher.config
    config = replace(
        taught, image_size=sizes.image_size, vit_depth=sizes.vit_depth or taught.vit_depth
    )
    if config.vit_depth > taught.vit_depth or encoder_work(config) >= encoder_work(taught):
        raise DrivorError(
            f"the student must be smaller than its teacher, which has image_size "
            f"{list(taught.image_size)} and vit_depth {taught.vit_depth}; lower student.image_size "
            "or student.vit_depth"
        )
    student = DrivoR(config)
    weights = {k: v for k, v in teacher.state_dict().items() if not k.startswith(_BLOCKS)}
    weights["encoder.vit.pos_embed"] = resample_abs_pos_embed(
        weights["encoder.vit.pos_embed"], list(config.grid), list(taught.grid), num_prefix_tokens=0
    )
    sources = np.linspace(0, taught.vit_depth - 1, config.vit_depth).round().astype(int)
    for index, source in enumerate(sources.tolist()):
        weights |= teacher.encoder.vit.blocks[source].state_dict(prefix=f"{_BLOCKS}{index}.")
    student.load_state_dict(weights)
    return student.eval()


def encoder_work(config: ModelConfig) -> float:
    """The operations in the encoder's matrix products, for one plan."""
    width, patches = config.vit_width, config.grid[0] * config.grid[1]
    tokens = patches + config.registers + _DINOV2_TOKENS
    projections = 3 * width**2  # for each token: the query, the key and the value
    rest = 2 * tokens * width + 9 * width**2  # attention, its output and the MLP
    # Only the registers leave the last block.
    whole_rows = (config.vit_depth - 1) * tokens + config.registers
    blocks = config.vit_depth * tokens * projections + whole_rows * rest
    return 2.0 * len(CAMERAS) * (patches * 3 * PATCH**2 * width + blocks)
