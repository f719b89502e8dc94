import numpy as np
import pytest

from drivor_ros.analysis.choices import offers_a_stop, offers_another_path
from drivor_ros.analysis.closed_loop import evaluate_drive
from drivor_ros.core.errors import DrivorError
from drivor_ros.planning import Planner
from drivor_ros.sim.chain import Setup
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import expert_plan
from drivor_ros.sim.policies import FixedCandidate, ModelPolicy

TRUCK_ON_AN_AVENUE = 5  # a seed


def bend(metres, shift=0.0):
    turn = np.linspace(0, metres, 9)[1:] / 30
    radius = 30 - shift * np.minimum(turn * 3, 1)
    return np.stack([radius * np.sin(turn), 30 - radius * np.cos(turn), turn], 1)


def test_another_pace_in_a_bend_is_no_other_path():
    paces = np.array([bend(40), bend(25), bend(21)])
    assert not offers_another_path(paces, 0)
    assert not offers_a_stop(paces)
    assert offers_another_path(np.array([bend(40), bend(25, shift=3.7)]), 0)
    assert offers_a_stop(np.array([bend(40), bend(19)]))


@pytest.mark.slow
def test_a_driver_who_follows_the_truck_has_not_overtaken_it():
    drive = evaluate_drive(expert_plan, TRUCK_ON_AN_AVENUE, Setup(direct=True))
    assert (drive.overtook, drive.other_path) == (False, None)


def test_a_fixed_candidate_is_driven_whatever_its_score(tiny_checkpoint):
    model, episode = ModelPolicy(Planner.load(tiny_checkpoint, "cpu", "eager")), Episode(0)
    plan = model(episode)
    worst = int(plan.ranking[-1])
    np.testing.assert_equal(FixedCandidate(model, worst)(episode), plan.poses[worst])
    with pytest.raises(DrivorError, match="candidates are 0 to"):
        FixedCandidate(model, len(plan.poses))
