"""The API of docs/python.md."""

import csv
from pathlib import Path

import numpy as np
import pytest
from bag_fixtures import arc, drive_messages, write_bag

from drivor_ros.bags.demonstrations import read_bag
from drivor_ros.core.errors import DrivorError
from drivor_ros.planning import Command, Planner
from drivor_ros.replay.results import read_replay


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(
        tmp_path_factory.mktemp("scripting") / "bag", drive_messages(5.0, yaw_rate=0.1)
    )


def test_a_script_gets_the_frames_and_the_plans_of_a_replay(bag, drivor, tiny_checkpoint, tmp_path):
    model = ("--checkpoint", tiny_checkpoint, "--device", "cpu", "--backend", "eager")
    drivor("replay", bag, "--out", tmp_path, "--profile", "safe", "--rate", 1, *model)
    planner = Planner.load(tiny_checkpoint, "cpu", "eager")
    replayed = {frame.stamp: frame for frame in read_replay(str(tmp_path))}
    frames = list(read_bag(str(bag), rate=1))
    assert 0 < len(frames) < len(replayed)  # the last four seconds have no future
    for frame in frames:
        stored, plan = replayed[frame.stamp], planner.plan(frame.observation, "safe")
        assert (stored.time, stored.ego, stored.input_fault) == (
            frame.time,
            frame.observation.ego,
            "",
        )
        assert (stored.plan.poses.shape, stored.plan.profile) == ((64, 8, 3), plan.profile)
        np.testing.assert_allclose(stored.plan.poses, plan.poses, atol=1e-4)
        np.testing.assert_allclose(stored.plan.scores, plan.scores, atol=1e-4)
        np.testing.assert_array_equal(stored.driven, frame.driven)
        np.testing.assert_allclose(frame.driven[-1], arc(10, 0.1, 4), atol=1e-6)


def test_parameters_outrank_the_file_and_a_misspelt_one_is_refused(bag, tmp_path):
    (file := tmp_path / "car.yaml").write_text("/**: {ros__parameters: {cameras: [front]}}")
    assert list(next(read_bag(bag, params_file=file)).observation.images) == ["front"]
    seen = next(read_bag(bag, params_file=file, cameras=["front", "left"], command="right"))
    assert (len(seen.observation.images), seen.observation.command) == (2, Command.RIGHT)
    with pytest.raises(DrivorError, match="odom_topik"):
        read_bag(bag, odom_topik="/odom")
    with pytest.raises(DrivorError, match="4 seconds of odometry"):
        next(read_bag(bag, start=3.0))


def test_a_replay_of_the_first_release_is_read():
    folder = Path(__file__).parents[1] / "released" / "replay"
    with (folder / "plans.csv").open() as file:
        stamps = [int(row["stamp_ns"]) for row in csv.DictReader(file)]
    assert [frame.stamp for frame in read_replay(folder)] == stamps
