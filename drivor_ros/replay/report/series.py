"""A few numbers for every frame: enough for the totals, and to pick the page's frames."""

import array
import math

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.json_value import Json
from drivor_ros.replay.moments import HORIZONS, Moment
from drivor_ros.replay.page_data import peaks
from drivor_ros.viz.pages.page import rounded

_FIELDS = np.dtype(
    [("time", "f8"), ("speed", "f8"), ("shifts", "f8", 2), ("errors", "f8", len(HORIZONS))]
)


class Series:
    def __init__(self) -> None:
        self._values = array.array("d")
        self._withheld = 0

    def add(self, moment: Moment) -> None:
        decision = moment.decision
        speed = decision.context.motion.ego.velocity[0]
        shifts = (decision.longitudinal_shift, decision.lateral_shift)
        self._values.extend((moment.time, speed, *shifts, *moment.errors))
        if not moment.verdict.passed:
            self._withheld += 1

    @property
    def rows(self) -> Array:
        return np.frombuffer(self._values, _FIELDS)

    def mean_errors(self) -> list[float]:
        """From the driver, at each horizon; NaN where it is never known."""
        known = [errors[np.isfinite(errors)] for errors in self.rows["errors"].T]
        return [errors.mean() if len(errors) else math.nan for errors in known]

    def totals(self) -> dict[str, Json]:
        errors = rounded(self.mean_errors())
        return {"frames": len(self.rows), "withheld": self._withheld, "errors": errors}

    def worst(self) -> set[int]:
        """The rows where the plan is furthest from the driver, at any of the horizons."""
        rows = self.rows
        return {row for errors in rows["errors"].T for row in peaks(rows["time"], errors)}
