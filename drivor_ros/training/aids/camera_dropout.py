"""Shows some samples with three cameras or one, as a vehicle that lacks the others would."""

from dataclasses import replace

import numpy as np

from drivor_ros.core.rig import CAMERAS
from drivor_ros.training.batches import Batch

_FRONT = CAMERAS.index("front")
_OTHERS = [index for index in range(len(CAMERAS)) if index != _FRONT]
_ONLY_THE_FRONT = 0.6  # of the samples that lose any camera; the rest lose one


def drop_cameras(batch: Batch, chance: float, rngs: list[np.random.Generator]) -> Batch:
    """A missing camera is black, as it is for the planner, and has no auxiliary targets."""
    images, samples = batch.images.clone(), list(batch.samples)
    for row, rng in enumerate(rngs):
        if rng.random() >= chance:
            continue
        missing = _OTHERS if rng.random() < _ONLY_THE_FRONT else [int(rng.choice(_OTHERS))]
        images[row, missing] = 0
        if (targets := samples[row].patch_targets) is not None:
            targets = targets.copy()
            targets[missing] = np.nan
            samples[row] = replace(samples[row], patch_targets=targets)
    return replace(batch, images=images, samples=samples)
