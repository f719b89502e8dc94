"""Profiles: six weights that turn a candidate's sub-scores into one score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array

SUBSCORES = ("nc", "dac", "ddc", "ttc", "ep", "comfort")
NC, DAC, DDC, TTC, EP, COMFORT = range(len(SUBSCORES))
CUSTOM = "custom"
MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class Profile:
    """Exponents for nc, dac and ddc, then the shares of ttc, ep and comfort in their mean."""

    name: str
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        weights = self.weights
        problem = None
        if len(weights) != len(SUBSCORES):
            problem = f"needs six weights ({', '.join(SUBSCORES)}), not {len(weights)}"
        elif not all(isinstance(w, Real) and not isinstance(w, bool) for w in weights):
            problem = "needs weights that are numbers"
        elif not all(0 <= w <= MAX_WEIGHT for w in weights):
            problem = f"needs finite weights from 0 to {MAX_WEIGHT:g}"
        elif not any(weights[TTC:]):
            problem = "needs a weight above 0 for one of ttc, ep and comfort"
        if problem:
            raise DrivorError(f"profile '{self.name}' {problem}; got {list(weights)}")
        object.__setattr__(self, "weights", tuple(float(w) for w in weights))

    def log_scores(self, logits: Array) -> Array:
        """The logarithm of the published score, for logits (..., 6). Ranks as the authors' does."""
        log_p = -np.logaddexp(0.0, -np.asarray(logits, np.float64))
        exponents, shares = self.weights[:TTC], self.weights[TTC:]
        log_shares = [math.log(s) - math.log(sum(shares)) if s else -math.inf for s in shares]
        log_mean = np.logaddexp.reduce(log_p[..., TTC:] + log_shares, axis=-1)
        return (log_p[..., :TTC] @ exponents + log_mean) / (sum(exponents) + 1)


PROFILES: Mapping[str, Profile] = {
    name: Profile(name, weights)
    for name, weights in {
        "balanced": (1, 1, 1, 5, 5, 2),
        "safe": (10, 13, 6, 14, 15, 2),
        "comfort": (2, 2, 4, 5, 5, 6),
        "aggressive": (1, 1, 1, 2, 12, 1),
        "navsim_v1": (1, 1, 0, 5, 5, 2),
        "navsim_v2": (10, 13, 6, 14, 15, 2),
    }.items()
}


def find_profile(
    name: str, weights: Sequence[float] = (), profiles: Mapping[str, Profile] = PROFILES
) -> Profile:
    """The profile of that name; `custom` takes `weights`."""
    if name == CUSTOM:
        return Profile(CUSTOM, tuple(weights))
    if name not in profiles:
        raise DrivorError(f"unknown profile '{name}'; choose from {', '.join([*profiles, CUSTOM])}")
    return profiles[name]
