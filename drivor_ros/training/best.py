"""A run's best network so far, beside the one that it started from."""

from dataclasses import dataclass, replace

import numpy as np

from drivor_ros.analysis import paired
from drivor_ros.core.geometry import Array
from drivor_ros.training.validation import Measurement


@dataclass(frozen=True)
class Best:
    """Plain values, as state.pt stores them. The errors are those of each held-out sample."""

    step: int
    errors: list[float]
    metrics: dict[str, float]
    first_errors: list[float]
    first_metrics: dict[str, float]

    @classmethod
    def at_the_start(cls, measured: Measurement) -> "Best":
        errors = measured.errors.tolist()
        return cls(0, errors, measured.metrics, errors, measured.metrics)

    def after(self, step: int, measured: Measurement) -> "Best":
        if not measured.errors.mean() < np.mean(self.errors):
            return self
        return replace(self, step=step, errors=measured.errors.tolist(), metrics=measured.metrics)

    def report(self, error_name: str, groups: Array) -> str:
        """Only samples of different `groups` count as independent."""
        change = paired.of_means(self.first_errors, self.errors, groups)
        assert change
        head = f"On {change.pairs} held-out samples"
        if self.step == 0:
            return (
                f"{head}, nothing beat the start, whose {error_name} is {change.first:.3f} m. "
                "The saved checkpoint has the start's weights. Try more drives or a lower rate."
            )
        lines = [f"{head}, step {self.step} was the best:", f"{'':<22}{'start':>8}{'best':>8}"]
        for name, value in self.metrics.items():
            lines.append(f"{name:<22}{self.first_metrics[name]:>8.3f}{value:>8.3f}")
        gain = f"The {error_name} fell by {-change.difference:.3f} m"
        if change.interval is None:
            lines.append(f"{gain}. The held-out part is too short to rule out chance.")
        else:
            low, high = change.interval
            doubt = "" if change.is_clear else ", which may be chance"
            lines.append(f"{gain} (95% interval {-high:.3f} to {-low:.3f}){doubt}.")
        return "\n".join(lines)
