"""Video in each of its three message types, from a bag to the planner's images."""

import numpy as np
import pytest
import vehicle
from bag_fixtures import read_drive, write_bag
from layouts import RATE, h264_packets
from message_objects import set_time
from sensors import START, Sensor, every, stamped

from drivor_ros.bags.drive import Stretch

IMAGES = [vehicle.pattern("front", index, (64, 36)) for index in range(41)]


def compressed_image(time, data):
    message = stamped("sensor_msgs/msg/CompressedImage", time, "camera")
    message.format, message.data = "h264", data
    return "/front/image_compressed", message


def ffmpeg_packet(time, data):
    message = stamped("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", time, "camera")
    message.encoding, message.data = "libx264", data
    return "/front/image_raw/ffmpeg", message


def foxglove_video(time, data):
    message = vehicle.BAG_TYPES.new("foxglove_msgs/msg/CompressedVideo")
    set_time(message.timestamp, vehicle.nanoseconds(START + time))
    message.frame_id, message.format, message.data = "camera", "h264", data
    return "/front/image_raw/foxglove", message


@pytest.mark.parametrize("wrap", [compressed_image, ffmpeg_packet, foxglove_video])
def test_video_keeps_its_stamps_and_waits_for_a_key_frame_after_a_loss(tmp_path, wrap):
    packets = [(n / RATE, *wrap(n / RATE, data)) for n, data in enumerate(h264_packets(IMAGES))]
    del packets[32]
    bag = write_bag(tmp_path / "bag", packets + every(20, "/odom", Sensor().odometry, 8.0))
    read = read_drive(bag, Stretch(5.5), cameras=["front"])
    numbers = [round((frame.context.stamp / 1e9 - START) * RATE) for frame in read.frames]
    assert numbers == [*range(28, 32), *range(35, 41)]
    assert "waiting for a key frame" in read.warnings
    for number, frame in zip(numbers, read.frames, strict=True):
        error = read.drive.decode(frame).images["front"].astype(int) - IMAGES[number]
        assert np.abs(error).mean() < 8
