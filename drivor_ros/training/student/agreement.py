"""How closely a student follows its teacher, and how much faster it is."""

import statistics
import time
from collections.abc import Iterable

import numpy as np
import torch

from drivor_ros.core.records import Plan
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.network import DrivoR
from drivor_ros.planning import Planner
from drivor_ros.planning.fidelity import synthetic_observation
from drivor_ros.training.student.network import encoder_work
from drivor_ros.training.validation import PROFILE, Measurement

_TIMED_PLANS = 3


class AgainstTheTeacher:
    error_name = "distance from the teacher's choice"

    def measure(self, planner: Planner, samples: Iterable[Sample]) -> Measurement:
        rows = [_agreement(planner, sample) for sample in samples]
        metrics = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
        return Measurement(np.array([row["choice_metres"] for row in rows]), metrics)


@torch.inference_mode()
def _agreement(planner: Planner, sample: Sample) -> dict[str, float]:
    """The student's decoders are the teacher's."""
    seen, decoders = sample.observation, planner.network
    own, tensor = planner.plan(seen, PROFILE), decoders.queries.new_tensor
    scene, ego = tensor(sample.registers)[None], tensor(seen.ego.vector(seen.command))[None]
    poses, logits = (output[0].cpu().numpy() for output in decoders.decode(scene, ego))
    taught = Plan(poses, logits, PROFILE)
    judged = decoders.score(scene, ego, tensor(own.poses)[None])[0].cpu().numpy()
    return {
        "choice_metres": np.hypot(*(own.trajectory - taught.trajectory).T[:2]).mean(),
        "candidates_metres": np.hypot(*(own.poses - taught.poses).T[:2]).mean(),
        "subscores": np.abs(own.subscores - taught.subscores).mean(),
        "score_of_its_choice": Plan(own.poses, judged, PROFILE).scores[own.chosen],
        "teachers_own_score": taught.scores[taught.chosen],
    }


def speed_report(teacher: DrivoR, student: DrivoR) -> str:
    """With the backend that the node would choose on this machine."""
    planners = [Planner(network) for network in (teacher, student)]
    before, after = (_plan_seconds(planner) for planner in planners)
    cheaper = encoder_work(teacher.config) / encoder_work(student.config)
    return (
        f"The student's encoder does {cheaper:.1f} times less work. A plan takes "
        f"{1000 * after:.1f} ms and the teacher's {1000 * before:.1f} ms "
        f"({planners[1].description})."
    )


def _plan_seconds(planner: Planner) -> float:
    seen, times = synthetic_observation(size=planner.config.image_size), []
    for _ in range(1 + _TIMED_PLANS):
        began = time.perf_counter()
        planner.plan(seen)
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])
