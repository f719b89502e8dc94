"""How far a faster path's plan is from the reference path's."""

from dataclasses import dataclass

import numpy as np

from drivor_ros.core.records import Command, EgoState, Observation, Plan
from drivor_ros.core.rig import CAMERAS

# How far a default path may be from the reference path: metres, and in a sub-score.
DEFAULT_PATH_LIMITS = (0.05, 0.005)


@dataclass(frozen=True)
class Deviation:
    metres: float  # the largest of any pose
    subscore: float  # the largest of any sub-score
    same_winner: bool

    @classmethod
    def between(cls, plan: Plan, reference: Plan) -> "Deviation":
        return cls(
            float(np.linalg.norm((plan.poses - reference.poses)[..., :2], axis=-1).max()),
            float(np.abs(plan.subscores - reference.subscores).max()),
            plan.chosen == reference.chosen,
        )

    def within(self, metres: float, subscore: float) -> bool:
        return self.metres <= metres and self.subscore <= subscore

    def __str__(self) -> str:
        return f"{self.metres:.3f} m and {self.subscore:.4f} in a sub-score"


def synthetic_observation(seed: int = 0, size: tuple[int, int] = (1920, 1080)) -> Observation:
    """Coloured blocks under noise: edges and fine texture, for checks and for timing."""
    random, (width, height), block = np.random.default_rng(seed), size, 60
    images = {}
    for name in CAMERAS:
        colours = random.integers(0, 232, (height // block + 1, width // block + 1, 3), np.uint8)
        blocks = colours.repeat(block, 0).repeat(block, 1)[:height, :width]
        images[name] = blocks + random.integers(0, 24, blocks.shape, np.uint8)
    return Observation(images, EgoState((8.0, 0.0), (0.3, 0.0)), Command.STRAIGHT)
