"""What the score heads should say about candidates."""

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import COMFORT, DDC, NC, SUBSCORES
from drivor_ros.datasets.sample import Sample
from drivor_ros.oracle import grade
from drivor_ros.oracle.comfort import comfort_checks
from drivor_ros.oracle.grades import checked_plans
from drivor_ros.oracle.tracking import track


def judge(sample: Sample, plans: Array) -> tuple[Array, Array]:
    """Sub-scores (N, 6) and PDM scores (N,) of plans. NaN is what cannot be told without a map."""
    if sample.scene:
        grades = grade(sample.scene, plans, sample.reference_progress)
        return grades.subscores, grades.total
    ego = sample.observation.ego
    start = np.array([0, 0, 0, ego.velocity[0], ego.acceleration[0], 0])
    states = track(start, checked_plans(plans), vehicle.WHEELBASE)
    subscores = np.full((len(plans), len(SUBSCORES)), np.nan)
    subscores[:, COMFORT] = comfort_checks(states, ego.acceleration[1]).all(1)
    return subscores, np.full(len(plans), np.nan)


def official_labels(sample: Sample, plans: Array) -> Array:
    """The paper's labels (N, 6)."""
    return as_labels(judge(sample, plans)[0])


def as_labels(subscores: Array) -> Array:
    """Half marks, for hitting a cone or briefly leaving the route, count as failures."""
    labels = subscores.copy()
    labels[..., [NC, DDC]] = np.floor(labels[..., [NC, DDC]])
    return labels
