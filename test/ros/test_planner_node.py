"""The main job: the installed node, in a process of its own, over DDS."""

import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from car import ROS_TYPES, Car
from parity.make_inputs import make_images
from scipy.special import expit
from vehicle import acceleration, compressed, image, odometry, pattern

from drivor_ros.benchmark.node_process import installed
from drivor_ros.core.geometry import heading_of, to_local
from drivor_ros.core.profiles import PROFILES, SUBSCORES
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.images.raw import decode_raw
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.planning import Command, EgoState, Observation, Planner


def local_poses(path):
    turns = [p.pose.orientation for p in path.poses]
    poses = [
        (p.pose.position.x, p.pose.position.y, heading_of(q.x, q.y, q.z, q.w))
        for p, q in zip(path.poses, turns, strict=True)
    ]
    return to_local(poses[0], poses[1:])


def expected_plan(planner, message, car, convert=lambda rgb: rgb, **options):
    index = round((stamp_of(message) / 1e9 - car.drive.start) * car.drive.camera_rate)
    images = {name: convert(pattern(name, index)) for name in CAMERAS}
    ego = EgoState((10.0, 0.0), (0.0, 10 * car.drive.yaw_rate))
    return planner.plan(Observation(images, ego, Command.named(message.command)), **options)


def assert_same_poses(actual, expected):
    np.testing.assert_allclose(to_local(expected, actual), 0, atol=1e-4)


def assert_agrees(message, plan):
    poses = [local_poses(candidate.path) for candidate in message.candidates]
    subscores = [
        [getattr(candidate, name) for name in SUBSCORES] for candidate in message.candidates
    ]
    assert_same_poses(poses, plan.poses)
    np.testing.assert_allclose(subscores, plan.subscores, atol=1e-5)
    np.testing.assert_allclose([c.score for c in message.candidates], plan.scores, atol=1e-5)
    assert (message.chosen, message.profile) == (plan.chosen, plan.profile.name)
    assert tuple(message.weights) == plan.profile.weights


def test_frames_in_paths_out_and_safe_changes_the_winner(start_planner, probe, tiny_checkpoint):
    node = start_planner(backend="auto")
    car = Car(probe, yaw_rate=0.1, origin=(500_000.0, 5_400_000.0))
    names = ("trajectory", "candidate_paths", "markers", "overlay")
    trajectories, paths, markers, overlays = map(car.listen, names)
    planner = Planner.load(tiny_checkpoint, "cpu", "eager")
    car.connect()
    assert car.values("model")["path"].startswith("openvino fp32")

    def profiles_differ():
        probe.spin_until(
            lambda: car.plans and stamp_of(car.plans[-1]) > (car.elapsed + 99.85) * 1e9
        )
        plan = expected_plan(planner, car.plans[-1], car)
        return plan.chosen != plan.reranked(PROFILES["safe"]).chosen and plan

    car.run(0.2)
    balanced = car.run_until(profiles_differ)
    newest = car.plans[-1].header.stamp
    probe.spin_until(lambda: overlays and overlays[-1].header.stamp == newest)
    probe.spin_until(lambda: trajectories[-1].header.stamp == newest and markers)
    probe.spin_until(lambda: paths[-1] == trajectories[-1])
    assert_agrees(car.plans[-1], balanced)
    assert_same_poses(local_poses(trajectories[-1]), balanced.trajectory)
    assert len({path.poses[-1].pose.position.x for path in paths[-64:]}) == 64
    assert len(markers[-1].markers) > 1
    assert (overlays[-1].width, overlays[-1].header.stamp) == (1440, trajectories[-1].header.stamp)

    # Nothing more comes in, so the new winner can only come from re-ranking.
    count = len(trajectories)
    assert probe.set_parameters(profile="safe").successful
    probe.spin_until(lambda: car.plans[-1].profile == "safe" and len(trajectories) > count)
    safe = balanced.reranked(PROFILES["safe"])
    assert_agrees(car.plans[-1], safe)
    assert_same_poses(local_poses(trajectories[-1]), safe.trajectory)
    assert stamp_of(car.plans[-1]) == stamp_of(car.plans[-2])

    assert probe.set_parameters(command="left").successful
    message = car.next_plan()
    assert message.command == "left"
    assert_agrees(message, expected_plan(planner, message, car).reranked(PROFILES["safe"]))
    assert node.stop() == 0
    assert "Traceback" not in node.log


def test_parameters_are_checked_whole_and_compressed_frames_plan(
    start_planner, probe, tiny_checkpoint, tmp_path
):
    (profiles := tmp_path / "mine.yaml").write_text("mine: [1, 2, 3, 4, 5, 6]")
    remapping = ["-r", "camera/front/image_raw:=elsewhere/image"]
    start_planner(remapping, image_transport="compressed", profiles_file=str(profiles))
    topics = {name: f"camera/{name}/image_raw/compressed" for name in CAMERAS}
    car = Car(probe, topics | {"front": "elsewhere/image/compressed"}, image_type="CompressedImage")
    car.connect()

    def jpeg(rgb):
        return cv2.imencode(".jpg", rgb[..., ::-1])[1]

    def compress(name, message):
        if name == "odom":
            return message
        return compressed(
            jpeg(decode_raw(message)),
            "rgb8; jpeg compressed bgr8",
            stamp_of(message) / 1e9,
            ROS_TYPES,
        )

    message, planner = car.next_plan(compress), Planner.load(tiny_checkpoint, "cpu", "eager")
    assert_agrees(
        message,
        expected_plan(planner, message, car, lambda rgb: cv2.imdecode(jpeg(rgb), 1)[..., ::-1]),
    )

    assert probe.set_parameters(weights=[10, 13, 6, 14, 15, 2]).successful
    assert probe.set_parameters(profile="custom").successful
    for change, reason in [
        ({"weights": [1.0] * 5}, "list of 6"),
        ({"weights": [float("nan")] * 6}, "finite"),
        ({"weights": [-1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, "from 0"),
        ({"weights": [1, 1, 1, 0, 0, 0]}, "above 0"),
        ({"weights": None}, "list of 6"),
        ({"profile": "sport"}, "choose from balanced, safe"),
        ({"profile": 3}, "text"),
        ({"command": "up"}, "one of"),
        ({"checkpoint": "other"}, "read-only"),
    ]:
        result = probe.set_parameters(**change)
        assert not result.successful
        assert reason in result.reason
    message = car.next_plan(compress)
    assert (message.profile, list(message.weights)) == ("custom", [10, 13, 6, 14, 15, 2])
    assert probe.set_parameters(profile="mine").successful
    assert list(car.next_plan(compress).weights) == [1, 2, 3, 4, 5, 6]


def test_one_camera_plans_and_the_search_follows_the_parameters(
    start_planner, probe, tiny_checkpoint
):
    start_planner(cameras=["front"], refine=2)
    car = Car(probe, {name: f"unused/{name}" for name in CAMERAS[1:]})
    overlays = car.listen("overlay")
    planner = Planner.load(tiny_checkpoint, "cpu", "eager", cameras=["front"])
    car.connect(["front", "odom"])

    def searches_differ():
        probe.spin_until(lambda: stamp_of(car.plans[-1]) > (car.elapsed + 99.85) * 1e9)
        balanced, safe = (
            expected_plan(planner, car.plans[-1], car, profile=name, refine=2).poses[64]
            for name in ("balanced", "safe")
        )
        return np.abs(balanced - safe).max() > 0.01

    car.next_plan()
    car.run_until(searches_differ)
    last = car.plans[-1]
    probe.spin_until(lambda: overlays)
    assert last.refined == 64
    assert_agrees(last, expected_plan(planner, last, car, refine=2))

    # Nothing more comes in, so these plans come from the latest one's encoding.
    assert probe.set_parameters(profile="safe").successful
    probe.spin_until(lambda: car.plans[-1].candidates[64].path != last.candidates[64].path)
    assert_agrees(car.plans[-1], expected_plan(planner, last, car, profile="safe", refine=2))
    assert probe.set_parameters(refine=0).successful
    probe.spin_until(lambda: car.plans[-1].refined == -1)
    assert_agrees(car.plans[-1], expected_plan(planner, last, car, profile="safe"))


def test_the_node_gives_the_authors_numbers(start_planner, probe, authors_checkpoint):
    case = np.load(Path(__file__).parents[1] / "parity" / "small_2.npz")
    frames, ego = make_images(int(case["scene"])), case["ego"].tolist()
    start_planner(
        checkpoint=str(authors_checkpoint((252, 140))),
        image_size=[252, 140],
        command="left",
        profile="navsim_v1",
    )
    car = Car(probe, camera_rate=5, speed=0.0)
    accel = probe.node.create_publisher(type(acceleration(0, 0.0, 0.0, ROS_TYPES)), "accel", 10)
    car.connect()

    def as_in_the_case(name, message):
        seconds = stamp_of(message) / 1e9
        if name == "odom":
            accel.publish(acceleration(seconds, *ego[5:7], ROS_TYPES))
            position = np.multiply(ego[3:5], seconds - car.drive.start)
            return odometry(seconds, (*position, 0), (*ego[3:5], 0), ROS_TYPES)
        return image(frames[CAMERAS.index(name)], seconds, types=ROS_TYPES)

    def with_the_cases_acceleration():
        return [plan for plan in car.plans if plan.acceleration.x == pytest.approx(ego[5])]

    message = car.run_until(with_the_cases_acceleration, as_in_the_case)[0]
    poses = [local_poses(candidate.path) for candidate in message.candidates]
    np.testing.assert_allclose(to_local(case["proposals"], poses), 0, atol=1e-2)
    np.testing.assert_allclose(
        [c.ep for c in message.candidates], expit(case["logit_ego_progress"]), atol=1e-3
    )
    assert message.chosen == case["argmax_v1"]


def test_set_profile_finds_the_node(start_planner):
    node = start_planner(["-r", "drivor:__ns:=/"])
    node.wait_for_log("Ready")
    runs = [
        subprocess.run([installed("set_profile"), n], capture_output=True, text=True)
        for n in ("safe", "x")
    ]
    assert [run.returncode for run in runs] == [0, 1]
    assert "unknown profile 'x'" in runs[1].stderr
    node.wait_for_log("Profile safe")


def test_autoware_messages(start_planner, probe, steady_checkpoint):
    pytest.importorskip("autoware_internal_planning_msgs")
    from drivor_ros.messages.autoware import TOPICS

    start_planner(checkpoint=str(steady_checkpoint), autoware=True, max_plan_age=5.0)
    car = Car(probe)
    trajectories, candidates = (car.listen(name, type_name) for name, type_name in TOPICS.items())
    timed = car.listen("timed_trajectory")
    car.connect()
    car.drive.start = time.time()
    car.run_until(lambda: trajectories and candidates and timed)
    assert trajectories[0].header == timed[0].header
    for theirs, ours in zip(trajectories[0].points, timed[0].points, strict=True):
        assert (theirs.pose, theirs.longitudinal_velocity_mps) == (ours.pose, ours.speed)
    scored = candidates[0].scored_candidate_trajectories
    assert (
        max(scored, key=lambda entry: entry.score).candidate_trajectory.points
        == trajectories[0].points
    )
    assert (len(scored), candidates[0].generator_info[0].generator_name.data) == (64, "drivor")
    assert not probe.node.count_publishers("/planning/trajectory")
