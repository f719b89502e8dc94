import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from drivor_ros.analysis.open_loop import Tally
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import EP, NC, PROFILES
from drivor_ros.core.records import EgoState, Observation, Plan
from drivor_ros.datasets.sample import Past, Sample
from drivor_ros.oracle import Scene
from drivor_ros.oracle.scene import PACIFICA

TIMES = 0.5 * np.arange(1, 9)
STEADY = np.outer(TIMES, [5.0, 0, 0])
BRAKING = np.outer(5 * TIMES - 0.625 * TIMES**2, [1.0, 0, 0])  # 10 m


def straight_road(car_at):
    scene = Scene(
        ego_state=[0, 0, 0, 5, *[0] * 7],
        ego_dims=PACIFICA,
        agent_type=["vehicle"],
        agent_size=[(4, 2)],
        agent_pose=np.tile([car_at, 0, 0], (1, 51, 1)),
        agent_velocity=np.zeros((1, 51, 2)),
        agent_valid=np.ones((1, 51)),
        map_layer=["roadblock", "lane"],
        map_on_route=[False, True],
        map_vertices=[(-9, -3), (99, -3), (99, 3), (-9, 3)] * 2,
        map_offsets=[0, 4, 8],
        centerline=[(-9, 0), (99, 0)],
    )
    return Sample(Observation({}, EgoState((5, 0))), STEADY[None], scene, reference_progress=0.0)


def test_the_figures_are_those_worked_out_by_hand():
    """The steady plan is perfect on an open road and crashes on a blocked one. Braking is safe."""
    believed = np.full((2, 6), 0.95)
    believed[0, NC], believed[1, EP] = 0.85, 0.25
    plan = Plan(np.array([STEADY, BRAKING]), logit(believed), PROFILES["balanced"])
    tally = Tally([PROFILES["balanced"], PROFILES["safe"]])
    for car_at in (90, 90, 90, 22):
        tally.add(straight_road(car_at), plan)
    result = tally.result()

    balanced, safe = result.profiles.values()
    assert (balanced.pdm_score, balanced.subscores["nc"], balanced.ade) == (0.75, 0.75, 0)
    assert (safe.pdm_score, safe.fde) == (1, 10)
    assert (result.best_pdm_score, result.best_fixed_pdm_score) == (1, 1)
    assert (result.random_pdm_score, result.driver_pdm_score, result.best_ade) == (0.875, 0.75, 0)
    assert balanced.calibration["nc"].error == pytest.approx(0.85 - 0.75)
    assert balanced.calibration["nc"].brier == pytest.approx((3 * 0.15**2 + 0.85**2) / 4)
    assert result.calibration["nc"].error == pytest.approx((0.10 + 0.05) / 2)
    assert result.calibration["nc"].observed == 0.875


def test_the_extended_score_and_the_jerk_are_those_worked_out_by_hand():
    """Braking after a steady plan covers under 70 % of the way, and feels different."""
    cruise = np.array([[5 * time, 0, 0, 5, *[0] * 7] for time in (-1.5, -1.0, -0.5)])
    sample = straight_road(90)
    sample = replace(sample, past=Past(cruise, sample.observation))
    profiles = [PROFILES["balanced"], PROFILES["safe"]]
    both = Plan(np.array([STEADY, BRAKING]), np.zeros((2, 6)), profiles[0])
    braking = Plan(both.poses, np.outer([0, 1], np.ones(6)), profiles[1], refined=1)
    tally = Tally(profiles)
    tally.add(sample, both, [both, braking], [both, both])
    tally.add(straight_road(90), both, [both, both])  # no past, so no part in the EPDMS
    steady, slower = tally.result().profiles.values()

    assert (steady.epdms, steady.jerk, steady.refined) == pytest.approx((1, 0, 0), abs=1e-3)
    progress = slower.extended_subscores["ep"]
    assert 0.4 < progress < 0.7
    assert slower.epdms == pytest.approx((5 * progress + 5 + 2 + 2 + 0) / 16)
    assert (slower.refined, slower.jerk > 0.1) == (0.5, True)


def test_no_samples_is_an_error():
    with pytest.raises(DrivorError, match="no samples"):
        Tally([PROFILES["safe"]]).result()


@pytest.mark.slow
def test_the_command_reports_every_profile(drivor, tiny_checkpoint):
    model = ("--checkpoint", tiny_checkpoint, "--device", "cpu", "--backend", "eager")
    report = json.loads(drivor("evaluate", *model, "--episodes", 1, "--json"))
    assert list(report["profiles"]) == ["balanced", "safe", "comfort", "aggressive"]
    assert report["driver_pdm_score"] > 0.85 > report["random_pdm_score"]
    assert 0 < report["profiles"]["safe"]["epdms"] < 1
    assert "need --closed-loop" in drivor("evaluate", "--policy", "expert")


@pytest.mark.slow
def test_a_bag_is_judged_without_a_map(drivor, tiny_checkpoint, tmp_path):
    model = ("--checkpoint", tiny_checkpoint, "--device", "cpu", "--backend", "eager")
    for name, seconds in (("long", 7), ("short", 2)):
        drivor("record", tmp_path / name, "--seconds", seconds, "--camera-size", "224x126")
    table = drivor("evaluate", *model, "--bag", tmp_path / "long").splitlines()
    balanced = next(line.split() for line in table if line.startswith("balanced"))
    assert balanced[1:7] == ["-"] * 6
    assert float(balanced[8]) > 0
    assert "5 seconds" in drivor("evaluate", *model, "--bag", tmp_path / "short")
