"""A bag's stored samples give the network just what the planner would see in the bag."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import vehicle
from bag_fixtures import drive_messages, storage_file, write_bag
from layouts import h264_packets
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from PIL import Image
from torch.utils.data import DataLoader

from drivor_ros.bags.from_frames import NUPLAN_NAMES
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.core.settings import Settings
from drivor_ros.datasets.bag_store import BagSamples, store_bag
from drivor_ros.datasets.bags import timed_samples
from drivor_ros.planning.preprocess import preprocess
from drivor_ros.planning.warp import compare
from drivor_ros.training.batches import Batches

RATE = 2.0
SECONDS = 6.0  # the last five give no sample
SMALL_SAMPLE = 2000  # bytes; one image of these tests takes more, however it is stored


@pytest.fixture(scope="module")
def messages():
    return drive_messages(SECONDS, calibrated=True, camera_rate=RATE)


@pytest.fixture
def store(tmp_path, tiny_config):
    def store(bag, any_size=False, **changes):
        """Its samples and the bytes of each, once they are seen to be right."""
        folder, settings = tmp_path / f"samples of {bag.name}", Settings().updated(changes)
        store_bag(folder, bag, settings, tiny_config, RATE, any_size)
        samples = BagSamples({folder: bag}, tiny_config)
        configs = [tiny_config, replace(tiny_config, image_size=(28, 14))][: 2 if any_size else 1]
        expected = [sample for _, sample in timed_samples(bag, settings, tiny_config, RATE)]
        assert len(samples) == len(expected) > 1
        for index, wanted in enumerate(expected):
            assert_same(samples[index], wanted, configs, settings.cameras)
        return samples, max(file.stat().st_size for file in folder.iterdir())

    return store


def assert_same(sample, wanted, configs, cameras=CAMERAS):
    seen = sample.observation
    assert (seen.ego, seen.command) == (wanted.observation.ego, wanted.observation.command)
    assert np.array_equal(sample.futures, wanted.futures)
    for config in configs:
        assert torch.equal(
            preprocess(seen, config, cameras), preprocess(wanted.observation, config, cameras)
        )


FORMATS = [
    ("bag", "MCAP", "NONE"),
    ("bag", "MCAP", "STORAGE"),
    ("bag", "MCAP", "MESSAGE"),
    ("bag", "SQLITE3", "NONE"),
    ("bag", "SQLITE3", "MESSAGE"),
    ("ros1.bag", None, "NONE"),
    ("ros1.bag", None, "LZ4"),
    ("ros1.bag", None, "BZ2"),
]


@pytest.mark.parametrize(("name", "storage", "compression"), FORMATS)
def test_images_stay_in_every_format(store, tmp_path, messages, name, storage, compression):
    _, size = store(write_bag(tmp_path / name, messages, storage, compression), any_size=True)
    assert size < SMALL_SAMPLE


@pytest.mark.parametrize(("name", "storage", "compression"), [FORMATS[n] for n in (1, 3, 5)])
def test_images_stay_in_a_bag_that_is_cut_off(store, tmp_path, name, storage, compression):
    messages = drive_messages(12.0, camera_rate=RATE)
    file = storage_file(write_bag(tmp_path / name, messages, storage, compression))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert store(file)[1] < SMALL_SAMPLE


@pytest.mark.parametrize("options", [{"compression": CompressionType.LZ4}, {"use_chunking": False}])
def test_images_stay_in_another_writers_mcap(store, tmp_path, messages, options):
    source, path = storage_file(write_bag(tmp_path / "bag", messages)), tmp_path / "other.mcap"
    with source.open("rb") as old, path.open("wb") as new:
        writer, ids = Writer(new, **options), {}
        writer.start("ros2")
        for schema, channel, message in make_reader(old).iter_messages():
            if channel.id not in ids:
                kind = writer.register_schema(schema.name, schema.encoding, schema.data)
                ids[channel.id] = writer.register_channel(channel.topic, "cdr", kind)
            padded = message.data + bytes(3)
            writer.add_message(ids[channel.id], message.log_time, padded, message.log_time)
        writer.finish()
    assert store(path)[1] < SMALL_SAMPLE


def test_a_split_bag_of_jpegs_may_be_moved(store, tmp_path, tiny_config):
    messages, bag = drive_messages(SECONDS, jpeg=True, camera_rate=RATE), tmp_path / "split"
    bag.mkdir()
    for index, first in enumerate((True, False)):
        part = write_bag(tmp_path / str(index), [m for m in messages if (m[0] < 0.3) == first])
        shutil.move(storage_file(part), bag / f"split_{9 + index}.mcap")
    samples, size = store(bag)
    assert size < SMALL_SAMPLE
    before = [samples[0], samples[1]]
    moved = BagSamples({tmp_path / "samples of split": bag.rename(tmp_path / "new")}, tiny_config)
    for index, wanted in enumerate(before):
        assert_same(moved[index], wanted, [tiny_config])


def test_images_stay_in_a_folder_of_frames(store, tmp_path):
    folder, cameras, frames = tmp_path / "frames", {}, []
    folder.mkdir()
    for camera, name in NUPLAN_NAMES.items():
        lens, pose = NUPLAN_RIG[camera].resized(*vehicle.SIZE), np.eye(4)
        pose[:3, :3], pose[:3, 3] = lens.vehicle_from_optical, lens.position
        matrix = [[0.9 * lens.fx, 0, lens.cx], [0, 0.9 * lens.fy, lens.cy], [0, 0, 1]]
        cameras[name] = {"width": lens.width, "height": lens.height, "K": matrix, "D": [0] * 5}
        cameras[name] |= {"distortion_model": "plumb_bob", "camera_to_ego": pose.tolist()}
    for index in range(13):
        images = {name: f"{index}_{name}.png" for name in NUPLAN_NAMES.values()}
        for camera, name in NUPLAN_NAMES.items():
            Image.fromarray(vehicle.pattern(camera, index)).save(folder / images[name])
        ego = {"x": 4 * index, "y": 0, "yaw": 0, "speed_mps": 8, "yaw_rate_rps": 0, "accel_mps2": 0}
        frames.append({"t_nominal_s": index / 2, "images": images, "ego_estimated": ego})
    (folder / "rig.json").write_text(json.dumps({"cameras": cameras}))
    (folder / "frames.json").write_text(json.dumps({"calibration": "rig.json", "frames": frames}))
    samples, size = store(folder, any_size=True)
    assert size < SMALL_SAMPLE
    assert not compare(samples[0].observation.rig["front"], NUPLAN_RIG["front"]).matches  # warped


@pytest.mark.parametrize("any_size", [False, True])
@pytest.mark.parametrize("kind", ["video", "packed raw", "packed JPEG"])
def test_what_cannot_be_read_by_itself_is_copied_exactly(store, tmp_path, caplog, kind, any_size):
    messages = drive_messages(SECONDS, calibrated=True, jpeg=kind != "packed raw", camera_rate=RATE)
    for _, topic, message in messages:
        if topic.endswith("camera_info"):
            message.k[[0, 4]] *= 0.9  # so that the images are warped
    if kind == "video":
        front = [message for _, topic, message in messages if "front/image_raw" in topic]
        packets = h264_packets([vehicle.pattern("front", n) for n in range(len(front))])
        for message, packet in zip(front, packets, strict=True):
            message.format, message.data = "h264", packet
    compression = "NONE" if kind == "video" else "FILE"
    store(write_bag(tmp_path / "bag", messages, "MCAP", compression), any_size)
    assert "MB of images are copied into its samples" in caplog.text


def test_a_camera_that_the_vehicle_lacks_is_black(store, tmp_path, messages, tiny_config):
    samples, _ = store(write_bag(tmp_path / "bag", messages), cameras=["front", "left"])
    images = preprocess(samples[0].observation, tiny_config)
    assert [bool(image.any()) for image in images] == [True, False, True, False]


def test_workers_read_what_the_main_process_reads(store, tmp_path, messages, tiny_config):
    samples, _ = store(write_bag(tmp_path / "bag", messages, "SQLITE3"))
    batches, steps = Batches(pickle.loads(pickle.dumps(samples)), tiny_config, 2), [[0, 1], [1, 0]]
    expected = [batches[indices][0].images for indices in steps]
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=2)
    for (batch,), images in zip(loader, expected, strict=True):
        assert torch.equal(batch.images, images)


@pytest.mark.parametrize(("name", "storage", "compression"), [FORMATS[n] for n in (0, 1, 3)])
def test_a_bag_that_has_changed_or_gone_is_named(
    store, tmp_path, messages, name, storage, compression
):
    file = storage_file(write_bag(tmp_path / name, messages, storage, compression))
    samples, _ = store(file)
    darker = [
        (time, topic, replace(message, data=message.data // 2) if "image" in topic else message)
        for time, topic, message in messages
    ]
    other = storage_file(write_bag(tmp_path / "other", darker, storage, compression))
    for content in (other.read_bytes(), b""):
        file.write_bytes(content)
        with pytest.raises(DrivorError, match=f"{file.name} has changed.*Put the bag back"):
            samples[0]
    file.unlink()
    with pytest.raises(DrivorError, match=rf"{file.name} cannot be opened \(No such file"):
        samples[0]
