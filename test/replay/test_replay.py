import csv
import os
import shutil
import socket
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
from bag_fixtures import arc, drive_messages, read_drive, write_bag
from rosbags.highlevel import AnyReader

from drivor_ros.bags.drive import EVERY_FRAME
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_folder
from drivor_ros.core.settings import Settings
from drivor_ros.messages.topics import TOPICS
from drivor_ros.model.checkpoint import random_network, save_network
from drivor_ros.planning import Planner
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.folder import JOURNAL, OUTPUTS
from drivor_ros.replay.journal import open_journal, read_journal
from drivor_ros.replay.overlap import write_behind
from drivor_ros.replay.planning_pass import PlanningPass


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    messages = drive_messages(5.0, jpeg=True, calibrated=True, camera_rate=2.0, yaw_rate=0.15)
    return write_bag(tmp_path_factory.mktemp("replay") / "drive", messages)


@pytest.fixture
def model(tiny_checkpoint):
    return "--checkpoint", str(tiny_checkpoint), "--device", "cpu", "--backend", "eager"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def replay(drivor, bag, model, out):
    def run(*options, bags=(bag,)):
        usual = dict(zip(model[::2], model[1::2], strict=True)) | {"--out": out}
        left = [word for flag in usual if flag not in options for word in (flag, usual[flag])]
        return drivor("replay", *bags, *left, *options)

    return run


def table(folder):
    with (folder / "plans.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_the_outputs_hold_the_planners_plans(replay, bag, out, tiny_checkpoint):
    printed = replay("--profile", "safe")
    assert "/camera/left/image_raw/compressed" in printed
    assert "command comes from the path that was driven" in printed

    read, rows = read_drive(bag), table(out)
    planner = Planner.load(tiny_checkpoint, "cpu", "eager")
    plans = [planner.plan(read.drive.decode(frame), "safe") for frame in read.frames]
    assert [int(row["chosen"]) for row in rows] == [plan.chosen for plan in plans]
    for horizon in (1, 2, 4):
        error = np.hypot(*(plans[1].trajectory[2 * horizon - 1] - arc(10, 0.15, horizon))[:2])
        assert float(rows[1][f"error_{horizon}s"]) == pytest.approx(error, abs=1e-5)
    assert (rows[2]["error_4s"], rows[2]["command"]) == ("", "left")

    with AnyReader([out / "plans.mcap"]) as reader:  # by the definitions in the file itself
        kinds = {name.removeprefix("/drivor/"): t.msgtype for name, t in reader.topics.items()}
        assert kinds.items() <= TOPICS.items()
        assert kinds.keys() >= {"trajectory", "candidates", "markers", "candidate_paths"}
        assert reader.topics["/drivor/candidate_paths"].msgcount == 64 * 10
        *_, (connection, time, data) = reader.messages(
            reader.topics["/drivor/candidates"].connections
        )
        last = reader.deserialize(data, connection.msgtype)
    assert (last.passed, last.withheld_reason) == (not rows[-1]["fault"], rows[-1]["fault"])
    assert time == read.frames[-1].context.stamp
    assert [c.score for c in last.candidates] == pytest.approx(plans[-1].scores, abs=1e-6)

    with av.open(str(out / "drive.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx(read.times)


@pytest.fixture
def fail_once(monkeypatch):
    """Makes the planner raise that error on its nth plan from now."""

    def arrange(error, nth):
        calls, plan = [], Planner.plan_prepared

        def failing(*arguments):
            calls.append(None)
            if len(calls) == nth:
                raise error
            return plan(*arguments)

        monkeypatch.setattr(Planner, "plan_prepared", failing)

    return arrange


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_the_fault_column_and_the_bag_carry_the_gates_verdict(
    replay, out, steady_checkpoint, tmp_path
):
    messages = drive_messages(0.9, camera_rate=2.0)
    covered = next(m for time, topic, m in messages if time > 0.3 and "left" in topic)
    covered.data = np.zeros_like(covered.data)
    replay("--checkpoint", steady_checkpoint, bags=[write_bag(tmp_path / "bag", messages)])
    assert [row["fault"].partition(":")[0] for row in table(out)] == ["", "left"]
    with AnyReader([out / "plans.mcap"]) as reader:
        messages = reader.messages(reader.topics["/drivor/candidates"].connections)
        verdicts = [reader.deserialize(data, c.msgtype).passed for c, _, data in messages]
        counts = {name.removeprefix("/drivor/"): t.msgcount for name, t in reader.topics.items()}
    assert verdicts == [True, False]
    assert counts.keys() == TOPICS.keys() - {"overlay"}
    assert [counts[name] for name in ("timed_trajectory", "control_path", "withheld")] == [1, 1, 1]


def test_fewer_cameras_give_the_planners_plan(replay, bag, out, tiny_checkpoint):
    replay("--end", 0, "--cameras", "front,left")
    with read_journal(out / JOURNAL) as journal:
        (entry,) = journal
    read = read_drive(bag)
    planner = Planner.load(tiny_checkpoint, "cpu", "eager", cameras=("front", "left"))
    np.testing.assert_array_equal(
        entry.poses, planner.plan(read.drive.decode(read.frames[0])).poses
    )
    assert list(entry.thumbnails) == ["front", "left"]
    assert "other settings" in replay("--end", 0)


def test_a_refined_plan_is_stored_and_never_reused_for_another_profile(replay, out):
    replay("--end", 0, "--refine", 1)
    with read_journal(out / JOURNAL) as journal:
        (entry,) = journal
    assert (len(entry.poses), entry.refined) == (65, 64)
    assert "Planned 1 " in replay("--end", 0, "--refine", 1, "--profile", "safe", "--overwrite")


@pytest.mark.slow
@pytest.mark.parametrize("error", [KeyboardInterrupt(), DrivorError("the network failed")])
def test_old_results_stay_until_the_new_ones_are_whole(replay, out, fail_once, error):
    replay("--end", 0)
    before = table(out), (out / "report.html").read_bytes()
    fail_once(error, nth=2)
    assert replay("--end", 0.5, "--overwrite") in (130, "error: the network failed")
    assert (table(out), (out / "report.html").read_bytes()) == before
    assert "Done already" in replay("--end", 0)

    assert "Planned 1 " in replay("--end", 0.5, "--overwrite")
    assert len(table(out)) == 2
    assert {path.name for path in out.iterdir()} == {*OUTPUTS, JOURNAL}
    assert "Done already" in replay("--end", 0.5)


def test_no_output_replaces_a_bag(replay, bag, out, tmp_path):
    out.mkdir()
    shutil.copy(next(bag.glob("*.mcap")), out / "plans.mcap")
    (tmp_path / "link.mcap").symlink_to(out / "plans.mcap")
    before = contents(out)
    assert "would replace the input" in replay("--overwrite", bags=[tmp_path / "link.mcap"])
    both = [bag, out / "plans.mcap"]
    (tmp_path / bag.name).symlink_to(out)  # where the first bag's results would go
    assert "could not replay" in replay("--overwrite", "--end", 0, "--out", tmp_path, bags=both)
    assert contents(out) == before


def test_an_edit_to_a_file_that_the_calibration_names_is_noticed(replay, tmp_path):
    (tmp_path / "rig.yaml").write_text("front: {camera_info: front.yaml}")
    options = ("--end", 0, "--calibration", tmp_path / "rig.yaml")
    size = "image_width: 192\nimage_height: 108\n"
    for degrees, expected in [(70, "Planned 1 "), (70, "Done already"), (80, "calibration")]:
        (tmp_path / "front.yaml").write_text(f"{size}horizontal_fov: {degrees}")
        assert expected in replay(*options)
    assert "Planned 1 " in replay(*options, "--overwrite")


def test_an_edit_to_the_profiles_is_noticed(replay, tmp_path):
    file = tmp_path / "profiles.yaml"
    for comfort, expected in [(1, "Planned 1 "), (9, "another profile")]:
        file.write_text(f"mine: [1, 1, 1, 1, 1, {comfort}]")
        assert expected in replay("--end", 0, "--profiles-file", file)


@pytest.mark.slow
def test_an_interrupted_run_keeps_what_it_has_and_resumes(replay, out, fail_once):
    fail_once(KeyboardInterrupt, nth=5)
    assert replay() == 130
    assert len(table(out)) == 4
    assert "was interrupted" in (out / "report.html").read_text()
    assert "Planned 6 " in replay()
    assert "was interrupted" not in (out / "report.html").read_text()
    assert "Done already" in replay()

    resumed = table(out)
    assert "Planned 10 " in replay("--overwrite")
    assert table(out) == resumed


@pytest.mark.slow
def test_an_interrupt_loses_no_plan_that_an_earlier_run_made(replay, out, fail_once):
    replay("--end", 2)
    whole = table(out)
    with open_journal(out / JOURNAL) as journal:
        journal.remove(1)
        journal.remove(2)
    (out / "drive.mp4").unlink()
    fail_once(KeyboardInterrupt, nth=2)
    assert replay("--end", 2) == 130
    assert [row["time"] for row in table(out)] == [row["time"] for row in whole[:2] + whole[3:]]


@pytest.mark.slow
def test_nothing_is_overwritten_unasked(replay, bag, out):
    out.mkdir()
    (out / "plans.csv").write_text("mine")
    assert "plans.csv exists" in replay()
    assert (out / "plans.csv").read_text() == "mine"

    replay("--end", 1, "--overwrite")
    before = table(out)
    assert "other settings" in replay("--end", 2)
    assert "another profile" in replay("--end", 1, "--profile", "comfort")
    with claim_folder(out):
        assert "another command is writing" in replay("--end", 1)
    assert table(out) == before
    assert "Planned 0 " in replay("--end", 1, "--profile", "comfort", "--overwrite")
    assert table(out) != before
    (out / "drive.mp4").unlink()
    (out / "plans.csv").write_text("with my notes")
    assert "plans.csv exists" in replay("--end", 1, "--profile", "comfort")
    assert "is a bag" in replay("--out", bag, "--overwrite")


def test_plans_of_other_weights_are_never_reused(replay, tiny_config, tmp_path):
    options = ("--end", 0, "--checkpoint", tmp_path / "latest.safetensors")
    for seed, expected in enumerate(("Planned 1 ", "another bag, model")):
        save_network(random_network(tiny_config, seed), tmp_path / "latest.safetensors")
        assert expected in replay(*options)


def test_flags_outrank_the_nodes_parameter_file(replay, out, tmp_path):
    file = tmp_path / "car.yaml"
    file.write_text("drivor: {ros__parameters: {rear_axle_offset: [-2, 0], profile: missing}}")
    assert "unknown profile 'missing'" in replay("--params-file", file)
    chosen = ("--profile", "custom", "--set", "weights=[0,0,0,0,1,0]", "--command", "right")
    replay("--params-file", file, "--end", 0, *chosen)
    (row,) = table(out)
    assert (row["x"], row["command"], row["score"]) == ("-2.0", "right", row["ep"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--rate", 0), "rate must be above 0"),
        (("--start", 3, "--end", 2), "start <= end"),
        (("--start", "nan"), "start <= end"),
        (("--start", 60), "before 60 s"),
        (("--set", "hysterisis=0.1"), "is it 'hysteresis'"),
        (("--set", "colour=red"), "unknown parameter 'colour'"),
        (("--set", "hysteresis"), "NAME=VALUE"),
        (
            ("--set", "time_offsets=[37,0,0,0,0]"),
            "front: /camera/front/image_raw/compressed is on another",
        ),
        (("--left", "/camera/right/image_raw"), "both on"),
    ],
)
def test_bad_options(replay, out, options, expected):
    assert expected in replay(*options)
    assert not (out / "report.html").exists()


def test_a_damaged_image_costs_one_frame(replay, out, tmp_path):
    messages = drive_messages(1.0, jpeg=True)
    broken = next(m for time, topic, m in messages if time > 0.3 and "left" in topic)
    broken.data = np.delete(broken.data, slice(20, 158))  # its quantisation tables
    assert "left: skipped a message" in replay(bags=[write_bag(tmp_path / "bag", messages)])
    assert [row["time"] for row in table(out)] == ["0.0", "0.2", "0.6", "0.8"]


def test_of_many_bags_one_that_fails_stops_no_other(replay, bag, out, tmp_path):
    assert "would both go to" in replay(bags=[bag, tmp_path / "drive.mcap"])
    assert "could not replay" in replay("--end", 0, bags=[tmp_path / "gone", bag])
    assert all((out / "drive" / name).exists() for name in OUTPUTS)


@pytest.mark.slow
def test_processes_share_the_bags(bag, model, out, tmp_path):
    pytest.importorskip("accelerate")
    bags = [bag, write_bag(tmp_path / "other", drive_messages(0.4))]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "drivor_ros.cli", "replay", *bags, *model, "--out", out]
    processes = [
        subprocess.Popen(
            [*command, tmp_path / "gone", "--end", "0.5"],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    for process, own, status in zip(processes, bags, (1, 0), strict=True):
        opened = [
            line for line in process.communicate(timeout=300)[0].splitlines() if "Open" in line
        ]
        assert (process.returncode, opened) == (status, [f"Open {out / own.name / 'report.html'}"])


@pytest.mark.slow
def test_planning_keeps_no_frame_in_memory(tiny_checkpoint, tmp_path):
    settings = Settings(checkpoint=str(tiny_checkpoint), device="cpu", backend="eager")
    setup, held = BagSetup(settings, EVERY_FRAME), []
    bag = write_bag(tmp_path / "bag", drive_messages(10.0, odometry_rate=5.0), "SQLITE3")
    with setup.open(bag) as drive, open_journal(tmp_path / JOURNAL) as journal:
        planning = PlanningPass(drive, setup, journal)
        tracemalloc.start()
        with write_behind() as behind:
            planning.run(behind, lambda _: held.append(tracemalloc.get_traced_memory()[0]))
        tracemalloc.stop()
    one_frame = 4 * 192 * 108 * 3
    assert min(held[40:]) - max(held[10:20]) < one_frame


@pytest.mark.slow
def test_real_frames(replay, shared_data, out):
    printed = replay("--rate", 1, bags=[shared_data / "data" / "nuplan" / "log-0104-scene-0007"])
    assert "warning" not in printed
    assert [row["command"] for row in table(out)] == ["left"] * 6 + ["straight"] * 2
