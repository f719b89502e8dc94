"""Fits a profile's six weights to a driver, by re-ranking candidates that are planned already.

The choice of a winner has no gradient, so every profile on a grid is tried.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from drivor_ros.analysis import paired
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import PROFILES, TTC, Profile

BASE = PROFILES["balanced"]
# The winners' mean predicted risks, 1 - NC, 1 - DAC and 1 - DDC, may each be this many times those
# of BASE's winners. The slack keeps a risk that is next to nothing from ruling every profile out.
MAX_RISK_RATIO, RISK_SLACK = 1.25, 0.001
# No exponent is below BASE's. Progress keeps BASE's share, as only the ratios between the shares
# count; at the far end of the grid it is still 3 % of them, so the vehicle has a reason to move.
_EXPONENTS = np.array(list(itertools.product((1.0, 2.0, 4.0, 8.0, 16.0), repeat=3)))
_SHARES = np.array(
    list(itertools.product(5 * 2.0 ** np.arange(-3, 5), [5], 2.0 ** np.arange(-2, 7)))
)
GRID = np.array([(*exponents, *shares) for shares in _SHARES for exponents in _EXPONENTS])
_BASE_INDEX = GRID.tolist().index(list(BASE.weights))
# A weight is doubled or halved only if that takes this share off the error. Weights on which the
# drives say nothing then stay as they are in BASE.
_LEAST_GAIN = 0.002
_DOUBLINGS = np.abs(np.log2(GRID / BASE.weights)).sum(1)
_CHUNK = 32  # frames ranked at a time, so that their scores stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Frames:
    """All that the fit needs. Distances are in metres, and speeds are means over the 4 s."""

    logits: Array  # (frames, candidates, 6)
    ade: Array  # (frames, candidates) from the driver
    fde: Array
    speed: Array
    driver_speed: Array  # (frames,)
    stretch: Array  # (frames,) numbers the stretches, whose frames are not independent
    fold: Array  # (frames,) from 0; the frames that are held out together

    def winners(self, profile: Profile) -> Array:
        return profile.log_scores(self.logits).argmax(1)


@dataclass(frozen=True)
class Driving:
    """Means over one winner in each frame. The sub-scores are the network's predictions."""

    ade: float
    fde: float
    speed: float
    nc: float
    dac: float
    ddc: float

    @classmethod
    def of(cls, frames: Frames, winners: Array) -> "Driving":
        metrics = (frames.ade, frames.fde, frames.speed)
        means = [float(_of_winners(metric, winners).mean()) for metric in metrics]
        safety = np.exp(log_expit(_of_winners(frames.logits, winners)[:, :TTC])).mean(0)
        return cls(*means, *safety.tolist())


@dataclass(frozen=True)
class Fit:
    weights: tuple[float, ...]  # fitted to all frames; BASE's unless the fit `helps`
    held_out: Driving  # each fold under the weights that were fitted to the others
    ade: paired.Difference  # from BASE to those

    @property
    def helps(self) -> bool:
        return self.ade.difference < 0


def fit(frames: Frames) -> Fit:
    """It needs two folds or more."""
    sums = np.array([_sums(frames, frames.fold == fold) for fold in range(frames.fold.max() + 1)])
    base = frames.winners(BASE)
    held_out = np.empty_like(base)
    for fold, own in enumerate(sums):
        inside = frames.fold == fold
        profile = _best(sums.sum(0) - own, int(np.count_nonzero(~inside)))
        held_out[inside] = profile.log_scores(frames.logits[inside]).argmax(1)
    before, after = (_of_winners(frames.ade, winners) for winners in (base, held_out))
    ade = paired.of_means(before, after, frames.stretch)
    assert ade
    profile = _best(sums.sum(0), len(base)) if ade.difference < 0 else BASE
    return Fit(profile.weights, Driving.of(frames, held_out), ade)


def winners_on_grid(logits: Array) -> Array:
    """(profiles of GRID, frames). It ranks as `Profile.log_scores` does, but far faster.

    A score's logarithm is a term of the exponents plus a term of the shares, so each is made once.
    """
    log_p = log_expit(logits.astype(np.float64))
    gates = np.einsum("ek,fck->efc", _EXPONENTS, log_p[..., :TTC], order="C")
    means = np.einsum("sk,fck->sfc", _SHARES, np.exp(log_p[..., TTC:]), order="C")
    with np.errstate(divide="ignore"):
        return np.concatenate([(gates + term).argmax(-1) for term in np.log(means)])


def _sums(frames: Frames, inside: Array) -> Array:
    """(profiles of GRID, 4): the sums of the winners' ADE, NC, DAC and DDC in those frames."""
    logits = frames.logits[inside]
    values = np.dstack([frames.ade[inside], np.exp(log_expit(logits[..., :TTC]))])
    sums = np.zeros((len(GRID), values.shape[-1]))
    for start in range(0, len(logits), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        for of_frame, winners in zip(values[chunk], winners_on_grid(logits[chunk]).T, strict=True):
            sums += of_frame.take(winners, axis=0)
    return sums


def _best(sums: Array, frames: int) -> Profile:
    ade, risks = sums[:, 0] / frames, 1 - sums[:, 1:] / frames
    allowed = (risks <= MAX_RISK_RATIO * risks[_BASE_INDEX] + RISK_SLACK).all(1)
    costs = ade + _LEAST_GAIN * ade[_BASE_INDEX] * _DOUBLINGS
    return Profile("fitted", tuple(GRID[np.where(allowed, costs, np.inf).argmin()]))


def _of_winners(values: Array, winners: Array) -> Array:
    return values[np.arange(len(winners)), winners]
