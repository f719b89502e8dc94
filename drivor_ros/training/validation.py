"""How a run judges its network on samples that it does not learn from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from drivor_ros.analysis.open_loop import Tally, add_planned
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import PROFILES
from drivor_ros.datasets.sample import Sample
from drivor_ros.planning import Planner

PROFILE = PROFILES["balanced"]


@dataclass(frozen=True, eq=False)
class Measurement:
    errors: Array  # metres for each sample. The network with the lowest mean is the best
    metrics: dict[str, float]


class Validation(Protocol):
    error_name: str  # for the report

    def measure(self, planner: Planner, samples: Iterable[Sample]) -> Measurement: ...


class AgainstTheDriver:
    error_name = "ADE from the driven path"

    def measure(self, planner: Planner, samples: Iterable[Sample]) -> Measurement:
        tally = Tally([PROFILE])
        errors = [add_planned(tally, planner, sample, refine=0)["ade"] for sample in samples]
        result = tally.result()
        chosen = result.profiles[PROFILE.name]
        metrics = {
            "pdm_score": chosen.pdm_score,
            "best_pdm_score": result.best_pdm_score,
            "best_fixed_pdm_score": result.best_fixed_pdm_score,
            "ade": chosen.ade,
            "best_ade": result.best_ade,
            **chosen.subscores,
        }
        known = {name: value for name, value in metrics.items() if value is not None}
        return Measurement(np.array(errors), known)
