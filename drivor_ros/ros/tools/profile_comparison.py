"""What each profile would have chosen among the very same candidates."""

import numpy as np
from scipy.special import logit

from drivor_ros.core.profiles import NC, PROFILES, SUBSCORES, TTC
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.inputs.protocols import Candidates
from drivor_ros.inputs.stamps import stamp_of

_COMPARED = ("balanced", "safe", "comfort", "aggressive")


class ProfileComparison:
    def __init__(self) -> None:
        # By stamp, for each profile: its choice, that plan's speed, and its nc and ttc.
        self._choices: dict[int, list[tuple[float, ...]]] = {}

    def add(self, message: Candidates) -> None:
        """Takes a drivor_ros/Candidates."""
        subscores = np.array([[getattr(c, name) for name in SUBSCORES] for c in message.candidates])
        logits, rows = logit(subscores.clip(1e-9, 1 - 1e-9)), []
        for name in _COMPARED:
            chosen = int(PROFILES[name].log_scores(logits).argmax())
            points = [
                (p.pose.position.x, p.pose.position.y)
                for p in message.candidates[chosen].path.poses
            ]
            speed = np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / (POSES * POSE_INTERVAL)
            rows.append((chosen, speed, *subscores[chosen, [NC, TTC]]))
        self._choices[stamp_of(message)] = rows

    def table(self) -> str:
        choices = np.array(list(self._choices.values())).reshape(-1, len(_COMPARED), 4)
        lines = [
            f"Each profile's choice in the same {len(choices)} plans, by the model's own scores:",
            " " * 12 + " speed (m/s)  no collision  safe gap  unlike balanced",
        ]
        for name, rows in zip(_COMPARED, choices.swapaxes(0, 1), strict=True):
            _, speed, nc, ttc = rows.mean(0)
            unlike = (rows[:, 0] != choices[:, 0, 0]).mean()
            lines.append(f"{name:<12}{speed:>12.1f}{nc:>14.1%}{ttc:>10.1%}{unlike:>17.0%}")
        return "\n".join(lines)
