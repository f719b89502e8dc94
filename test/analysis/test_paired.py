import json
from dataclasses import replace

import numpy as np
import pytest
from bag_fixtures import drive_messages, write_bag
from conftest import steady_network
from scipy import stats

from drivor_ros.analysis import open_loop_cases, paired
from drivor_ros.analysis.closed_loop import DriveResult
from drivor_ros.analysis.open_loop_cases import Place
from drivor_ros.analysis.paired_drives import compare_drives
from drivor_ros.analysis.paired_samples import compare_samples, measure
from drivor_ros.core.profiles import PROFILES
from drivor_ros.datasets import navsim
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.checkpoint import save_network
from drivor_ros.planning import Planner
from drivor_ros.planning.fidelity import synthetic_observation

TRIALS = 600


@pytest.fixture
def both(steady_checkpoint, tmp_path):
    """Options for two checkpoints that drive straight on, at 10 and at 8 m/s."""
    save_network(steady_network(8.0), slower := tmp_path / "slower.safetensors")
    return ("--checkpoint", steady_checkpoint, "--checkpoint", slower, "--backend", "eager")


def test_single_pairs_get_the_paired_t_tests_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    difference = paired.of_means([*a, np.nan], [*b, 5.0], range(13))
    assert difference.interval == pytest.approx(stats.ttest_rel(b, a).confidence_interval())
    assert (difference.pairs, difference.second) == (12, pytest.approx(b.mean()))
    assert paired.of_means(a, a, range(12)).interval is None


def test_the_interval_holds_where_the_samples_of_a_drive_are_alike():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(6), [10, 20, 30, 30, 40, 50])
    false_alarms = 0
    for _ in range(TRIALS):
        second = rng.normal(size=6)[groups] + rng.normal(size=len(groups))
        false_alarms += paired.of_means(np.zeros(len(groups)), second, groups).is_clear
    assert 0.02 < false_alarms / TRIALS < 0.08


@pytest.mark.parametrize(
    ("drives", "gained", "lost"), [(10, 0.1, 0), (100, 0.03, 0.01), (50, 0.4, 0.1)]
)
def test_a_rates_interval_holds_the_true_difference(drives, gained, lost):
    rng, held = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        change = rng.choice([1, -1, 0], drives, p=[gained, lost, 1 - gained - lost])
        low, high = paired.of_rates(change < 0, change > 0).interval
        held += low <= gained - lost <= high
    assert held / TRIALS > 0.93


def test_drives_are_paired_by_their_seeds():
    drive = DriveResult(0, (), "arrived", 1.0, 60.0, 0, 0, 6.0, 1.0, 1.0, None)
    first = [replace(drive, seed=seed, mean_speed=3.0 + seed) for seed in range(10)]
    second = [replace(d, mean_speed=d.mean_speed + 0.1 + 0.01 * (d.seed % 2)) for d in first]
    second[0] = replace(second[0], outcome="timeout", time_gap=2.0)
    metrics = compare_drives(first, second)
    assert metrics["mean_speed"].interval == pytest.approx((0.1012, 0.1088), abs=1e-4)
    assert metrics["route_completion"].difference == -0.1
    assert not metrics["route_completion"].is_clear
    assert metrics["collision_rate"].interval == pytest.approx((-0.231, 0.231), abs=1e-3)
    assert "time_gap" not in metrics


def test_only_the_samples_that_both_checkpoints_got_are_compared(steady_checkpoint):
    planner, seen = Planner.load(steady_checkpoint, "cpu", "eager"), synthetic_observation()
    cases = [(Place(str(n), 0), Sample(seen, np.full((1, 8, 3), 10.0 * n))) for n in range(3)]
    first, second = (measure(planner, c, PROFILES["safe"], 0) for c in (cases, cases[1:]))
    ade = compare_samples(first, second)["ade"]
    assert (ade.pairs, ade.difference) == (2, 0)


def test_two_checkpoints_on_bags(drivor, both, tmp_path):
    bags = [write_bag(tmp_path / name, drive_messages(6.0, yaw_rate=0.0)) for name in "ab"]
    report = json.loads(drivor("evaluate", *both, "--bag", bags[0], "--bag", bags[1], "--json"))
    (comparison,) = report["comparisons"]
    ade = comparison["metrics"]["ade"]
    assert ade["difference"] == pytest.approx(2 * 2.25, abs=0.1)  # 2 m/s for 0.5 to 4 s
    assert ade["interval"][0] > 0
    assert ade["second"] == pytest.approx(report["results"][1]["profiles"]["balanced"]["ade"])
    assert "pdm_score" not in comparison["metrics"]
    assert "An interval needs two" in drivor("evaluate", *both, "--bag", bags[0])


def test_navsims_samples_are_grouped_by_their_logs(monkeypatch):
    def list_scenes(samples, _):
        samples._scenes = ["monday/unknown/a", "monday/unknown/b", "tuesday/unknown/c"]

    monkeypatch.setattr(navsim.NavsimSamples, "__init__", list_scenes)
    monkeypatch.setattr(navsim.NavsimSamples, "__getitem__", lambda _, index: index)
    cases = [(place.group, sample) for place, sample in open_loop_cases.from_navsim("cache")]
    assert cases == [("monday", 0), ("monday", 1), ("tuesday", 2)]


@pytest.mark.slow
def test_two_checkpoints_in_closed_loop(drivor, both):
    options = ("--closed-loop", "--direct", "--episodes", 2, "--seed", 2, "--jobs", 1)
    table = drivor("evaluate", *both, *options).splitlines()
    first, second, difference = next(row for row in table if "Mean speed" in row).split()[3:6]
    assert float(difference) == pytest.approx(float(second) - float(first), abs=0.011)
    assert float(difference) < -0.5


def test_a_mistake_is_found_before_the_first_checkpoint_drives(drivor, both):
    options = ("evaluate", "--closed-loop", "--episodes", 100_000, *both)
    assert "'missing' is neither a file" in drivor(*options, "--checkpoint", "missing")
    assert "--video films one" in drivor(*options, "--video", "drive.mp4")
