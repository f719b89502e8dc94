"""Grades a planner's candidates, and its choice among them, on recorded moments."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES, Profile
from drivor_ros.core.records import POSES, Plan
from drivor_ros.datasets.labels import as_labels, judge
from drivor_ros.datasets.sample import Sample
from drivor_ros.oracle.comfort import rms_jerk
from drivor_ros.oracle.extended import PENALTIES, WEIGHTS, grade_extended
from drivor_ros.oracle.grades import checked_plans, tracker_state
from drivor_ros.oracle.tracking import track
from drivor_ros.planning import Planner

_BINS = 10


@dataclass(frozen=True)
class Calibration:
    predicted: float  # the mean probability
    observed: float  # the mean label
    error: float  # the expected calibration error, over ten equal bins
    brier: float


@dataclass(frozen=True)
class ProfileResult:
    """Means for the candidates that one profile chose. None is what needs a map that is absent."""

    pdm_score: float | None
    subscores: dict[str, float | None]
    ade: float  # metres from the driven path, over the eight poses
    fde: float  # the same at 4 s
    calibration: dict[str, Calibration | None]
    epdms: float | None  # NAVSIM v2's single-stage score, over the samples that have a past
    extended_subscores: dict[str, float | None]
    jerk: float  # root mean square, forward and sideways together, as the tracker drives the plan
    refined: float  # the share of the choices that came from the search


@dataclass(frozen=True)
class OpenLoop:
    samples: int
    profiles: dict[str, ProfileResult]
    best_pdm_score: float | None  # of the best candidate in each sample
    random_pdm_score: float | None
    best_fixed_pdm_score: float | None  # of the one candidate that does best over all samples
    driver_pdm_score: float | None  # of the path that was really driven
    best_ade: float
    best_fde: float
    calibration: dict[str, Calibration | None]  # over all candidates


def evaluate(
    planner: Planner, samples: Iterable[Sample], profiles: Sequence[Profile], refine: int = 0
) -> OpenLoop:
    """Keeps only sums, so any number of samples fits in memory."""
    tally = Tally(profiles)
    for sample in samples:
        add_planned(tally, planner, sample, refine)
    return tally.result()


def add_planned(tally: "Tally", planner: Planner, sample: Sample, refine: int) -> dict[str, float]:
    """Plans for the sample, and returns as `Tally.add` does."""

    def under_each_profile(plan: Plan) -> list[Plan]:
        return [planner.refine(plan, profile, refine) for profile in tally.profiles]

    plan = planner.plan(sample.observation)
    earlier = under_each_profile(planner.plan(sample.past.observation)) if sample.past else []
    return tally.add(sample, plan, under_each_profile(plan), earlier)


class Tally:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.profiles = profiles
        self._samples = 0
        self._overall = _Means()
        self._chosen = {profile.name: _Means() for profile in profiles}

    def add(
        self, sample: Sample, plan: Plan, choices: Sequence[Plan] = (), earlier: Sequence[Plan] = ()
    ) -> dict[str, float]:
        """`plan` has the decoder's own candidates. The others hold a plan for each profile:
        `choices`, unless they are `plan` reranked, and those made `earlier`, in the sample's past.

        Returns this sample's own metrics under the first profile, with NaN for the unknown.
        """
        self._samples += 1
        of_candidates = self._add_candidates(sample, plan)
        choices = choices or [plan.reranked(profile) for profile in self.profiles]
        return self._add_choices(sample, choices, earlier) | of_candidates

    def _add_candidates(self, sample: Sample, plan: Plan) -> dict[str, float]:
        subscores, totals = judge(sample, np.concatenate([plan.poses, sample.futures[:1, :POSES]]))
        subscores, totals, driver = subscores[:-1], totals[:-1], totals[-1]
        ade, fde = _displacement_errors(sample, plan.poses)
        self._overall.add(totals=totals, best=totals.max(), driver=driver)
        self._overall.add(ade=ade.min(), fde=fde.min())
        self._overall.add(bins=_binned(plan.subscores, as_labels(subscores)))
        return {"best_pdm_score": float(totals.max()), "best_ade": float(ade.min())}

    def _add_choices(
        self, sample: Sample, plans: Sequence[Plan], earlier: Sequence[Plan]
    ) -> dict[str, float]:
        poses = np.array([plan.trajectory for plan in plans])
        subscores, totals = judge(sample, poses)
        ade, fde = _displacement_errors(sample, poses)
        metrics = {"total": totals, "subscores": subscores, "ade": ade, "fde": fde}
        metrics |= {"jerk": _jerks(sample, poses), **_extended(sample, poses, earlier)}
        for row, (plan, profile) in enumerate(zip(plans, self.profiles, strict=True)):
            means = self._chosen[profile.name]
            means.add(**{name: values[row] for name, values in metrics.items()})
            means.add(refined=float(plan.chosen == plan.refined))
            means.add(bins=_binned(plan.subscores[[plan.chosen]], as_labels(subscores[[row]])))
        return {
            "pdm_score": float(totals[0]),
            **dict(zip(SUBSCORES, subscores[0].tolist(), strict=True)),
            "epdms": float(metrics["epdms"][0]) if "epdms" in metrics else np.nan,
            **{name: float(metrics[name][0]) for name in ("ade", "fde", "jerk")},
        }

    def result(self) -> OpenLoop:
        if not self._samples:
            raise DrivorError("there are no samples to evaluate")
        overall = self._overall
        return OpenLoop(
            self._samples,
            {name: _choice(means) for name, means in self._chosen.items()},
            _known(overall["best"]),
            _known(overall["totals"].mean()),
            _known(overall["totals"].max()),
            _known(overall["driver"]),
            float(overall["ade"]),
            float(overall["fde"]),
            _calibration(overall["bins"]),
        )


def _displacement_errors(sample: Sample, poses: Array) -> tuple[Array, Array]:
    errors = np.linalg.norm((poses - sample.futures[0, :POSES])[..., :2], axis=-1)
    return errors.mean(1), errors[:, -1]


def _jerks(sample: Sample, poses: Array) -> Array:
    ego = sample.observation.ego
    start = np.array([0, 0, 0, ego.velocity[0], ego.acceleration[0], 0])
    if sample.scene:
        start = tracker_state(sample.scene.ego_state)
    return rms_jerk(track(start, checked_plans(poses), vehicle.WHEELBASE), vehicle.WHEELBASE)


def _extended(sample: Sample, poses: Array, earlier: Sequence[Plan]) -> dict[str, Array]:
    """The EPDMS and, each under `v2_` and its name, its parts. Nothing without a map and a past."""
    if not (sample.scene and sample.past):
        return {}
    grades = grade_extended(
        sample.scene,
        poses,
        reference=sample.futures[-1, :POSES],
        driver=sample.futures[0, :POSES],
        past=sample.past.ego_states,
        earlier_plans=[plan.trajectory for plan in earlier] or None,
    )
    return {"epdms": grades.total} | {f"v2_{name}": part for name, part in grades.subscores.items()}


class _Means:
    """Running means, element by element, that pass over NaN."""

    def __init__(self) -> None:
        self._sums: dict[str, Array] = defaultdict(lambda: np.zeros(()))
        self._counts: dict[str, Array] = defaultdict(lambda: np.zeros(()))

    def add(self, **values: ArrayLike) -> None:
        for name, value in values.items():
            self._sums[name] = self._sums[name] + np.nan_to_num(value)
            self._counts[name] = self._counts[name] + np.where(np.isnan(value), 0, 1)

    def __getitem__(self, name: str) -> Array:
        return self._sums[name] / np.where(self._counts[name], self._counts[name], np.nan)


def _binned(probabilities: Array, labels: Array) -> Array:
    """(3, heads, bins): each bin's part of the mean probability, label and squared error."""
    member = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)[..., None] == np.arange(_BINS)
    values = np.stack([probabilities + 0 * labels, labels, (probabilities - labels) ** 2])
    return (values[..., None] * member).mean(1)


def _calibration(bins: Array) -> dict[str, Calibration | None]:
    predicted, observed, squared = bins
    metrics = np.stack([predicted, observed, np.abs(predicted - observed), squared], 1).sum(-1)
    return {
        name: None if np.isnan(row).any() else Calibration(*row.tolist())
        for name, row in zip(SUBSCORES, metrics, strict=True)
    }


def _choice(means: _Means) -> ProfileResult:
    return ProfileResult(
        _known(means["total"]),
        dict(zip(SUBSCORES, map(_known, means["subscores"]), strict=True)),
        float(means["ade"]),
        float(means["fde"]),
        _calibration(means["bins"]),
        _known(means["epdms"]),
        {name: _known(means[f"v2_{name}"]) for name in (*PENALTIES, *WEIGHTS)},
        float(means["jerk"]),
        float(means["refined"]),
    )


def _known(value: Array | float) -> float | None:
    return None if np.isnan(value) else float(value)
