import json
import shutil
import sqlite3

import numpy as np
import pytest
from bag_fixtures import drive_messages, read_drive, storage_file, write_bag
from mcap.writer import Writer
from PIL import Image
from vehicle import SIZE, pattern

from drivor_ros.bags.from_frames import NUPLAN_NAMES
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG

TIMES = [round(0.2 * frame, 3) for frame in range(30)]


@pytest.fixture(scope="module")
def messages():
    return drive_messages(6.0, calibrated=True)


def assert_frames(read, times):
    assert read.times == times
    for frame in (read.frames[0], read.frames[-1]):
        observation, index = read.drive.decode(frame), round(frame.context.arrival * 5)
        assert observation.ego.velocity == pytest.approx((10.0, 0.0))
        assert set(observation.rig) == set(CAMERAS)
        for camera in CAMERAS:
            assert np.array_equal(observation.images[camera], pattern(camera, index))


FORMATS = [
    ("bag", "MCAP", "NONE"),
    ("bag", "MCAP", "STORAGE"),
    ("bag", "MCAP", "MESSAGE"),
    ("bag", "SQLITE3", "NONE"),
    ("bag", "SQLITE3", "FILE"),
    ("ros1.bag", None, "NONE"),
    ("ros1.bag", None, "LZ4"),
]


@pytest.mark.parametrize(("name", "storage", "compression"), FORMATS)
def test_every_format_is_read_whole_and_when_cut_off(
    tmp_path, messages, name, storage, compression
):
    bag = write_bag(tmp_path / name, messages, storage, compression)
    for path in {bag, storage_file(bag)}:
        whole = read_drive(path)
        assert_frames(whole, TIMES)
        assert not whole.drive.bag.problems

    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    cut = read_drive(bag)
    assert 12 <= len(cut.times) <= 18
    assert_frames(cut, TIMES[: len(cut.times)])
    assert f"{file.name} is cut off" in cut.warnings


def test_a_bag_without_message_definitions(tmp_path, messages):
    bag = write_bag(tmp_path / "foxy", messages, "SQLITE3")
    database = sqlite3.connect(storage_file(bag))
    database.executescript("DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata")
    database.close()
    read = read_drive(bag)
    assert_frames(read, TIMES)
    assert not read.drive.bag.problems


def test_a_split_bag_goes_on_past_a_missing_file(tmp_path, messages):
    bag, names = tmp_path / "split", ["split_8.mcap", "split_9.mcap", "split_10.mcap"]
    bag.mkdir()
    for index, name in enumerate(names):
        part = write_bag(tmp_path / str(index), [m for m in messages if m[0] // 2 == index])
        shutil.move(storage_file(part), bag / name)
    metadata = {"rosbag2_bagfile_information": {"relative_file_paths": names}}
    (bag / "metadata.yaml").write_text(json.dumps(metadata))
    assert_frames(read_drive(bag), TIMES)

    (bag / names[1]).unlink()
    read = read_drive(bag)
    assert_frames(read, TIMES[:10] + TIMES[20:])
    assert "split_9.mcap, which is missing" in read.warnings


def test_damage_in_the_middle_keeps_what_came_before(tmp_path, messages):
    file = storage_file(write_bag(tmp_path / "bag", messages, "MCAP", "STORAGE"))
    data = bytearray(file.read_bytes())
    header = data.index(b"\x28\xb5\x2f\xfd", len(data) // 2)
    data[header : header + 4] = b"junk"
    file.write_bytes(data)
    read = read_drive(file)
    assert len(read.times) >= 12
    assert_frames(read, TIMES[: len(read.times)])
    assert "is damaged" in read.warnings


def test_what_is_not_a_bag_is_named_with_what_is_there(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "empty.mcap").touch()
    for name, expected in {
        "drive": "does not exist; .* holds folder, notes.txt",
        "notes.txt": "is not a bag",
        ".": "no .mcap, .db3 or .bag file here",
        "folder": "empty.mcap is cut off.*nothing is readable",
    }.items():
        with pytest.raises(DrivorError, match=expected):
            read_drive(tmp_path / name)


@pytest.mark.parametrize("encoding", ["json", "protobuf"])
def test_an_mcap_file_of_other_messages_is_refused_as_that(tmp_path, encoding):
    with (tmp_path / "foxglove.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema("foxglove.CompressedImage", "jsonschema", b"{}")
        writer.add_message(writer.register_channel("/cam\x1b[2J", encoding, schema), 1, b"{}", 1)
        writer.finish()
    with pytest.raises(DrivorError, match=f"holds {encoding} messages, and not ROS 2") as error:
        read_drive(tmp_path / "foxglove.mcap")
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("images_db3", r"the bag has 1(.|\n)*no nav_msgs/msg/Odometry(.|\n)*/image .* 3 messages"),
        ("nav2_turtlebot.mcap", r"the bag has 0(.|\n)*/odom .* 2639 messages"),
    ],
)
def test_other_tools_bags(shared_data, name, expected):
    with pytest.raises(DrivorError, match=expected):
        read_drive(shared_data / "data" / "bags" / name)


@pytest.fixture
def frames_folder(tmp_path):
    cameras, frames = {}, []
    for camera, name in NUPLAN_NAMES.items():
        lens, pose = NUPLAN_RIG[camera].resized(*SIZE), np.eye(4)
        pose[:3, :3], pose[:3, 3] = lens.vehicle_from_optical, lens.position
        matrix = [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]
        cameras[name] = {"width": SIZE[0], "height": SIZE[1], "K": matrix, "D": lens.distortion}
        cameras[name] |= {"distortion_model": "plumb_bob", "camera_to_ego": pose.tolist()}
    for index in range(3):
        images = {name: f"{index}_{name}.png" for name in NUPLAN_NAMES.values()}
        for camera, name in NUPLAN_NAMES.items():
            Image.fromarray(pattern(camera, index)).save(tmp_path / images[name])
        ego = {"x": 4 * index, "y": 0, "yaw": 0, "speed_mps": 8, "yaw_rate_rps": 0, "accel_mps2": 0}
        frames.append({"t_nominal_s": index / 2, "images": images, "ego_estimated": ego})
    (tmp_path / "rig.json").write_text(json.dumps({"cameras": cameras}))
    (tmp_path / "frames.json").write_text(json.dumps({"calibration": "rig.json", "frames": frames}))
    return tmp_path


def test_a_folder_of_frames(frames_folder):
    read = read_drive(frames_folder)
    observation = read.drive.decode(read.frames[2])
    assert read.frames[2].context.motion.pose == pytest.approx((8, 0, 0))
    assert observation.ego.velocity == pytest.approx((8, 0))
    assert np.array_equal(observation.images["left"], pattern("left", 2))
    assert observation.rig["left"].yaw == pytest.approx(NUPLAN_RIG["left"].yaw)
    assert not read.warnings


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("speed_mps", "speed", "lacks the key 'speed_mps'"),
        ("0.5", "0.0", "rising times"),
        ("1_CAM_L0", "gone", "gone.png"),
        ("}]", "},]", "frames.json is not valid JSON"),
    ],
)
def test_a_bad_folder_of_frames(frames_folder, old, new, expected):
    index = frames_folder / "frames.json"
    index.write_text(index.read_text().replace(old, new))
    with pytest.raises(DrivorError, match=expected):
        read_drive(frames_folder)
