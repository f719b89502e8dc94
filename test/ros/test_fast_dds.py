"""The profiles for images, in whichever Fast DDS this ROS has, and what a node leaves behind."""

import array
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from drivor_ros.core.rig import CAMERAS

SHARED = Path("/dev/shm")
SEGMENT_SIZE = 134217728
# A node that names its own segments, and then stays in its start-up or spins.
NODE = """
import os, re, sys, time
from drivor_ros.ros.process import run_node

def start(node):
    opened = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
    locks = [name for name in opened if re.search("_[0-9a-f]{16}_el$", name)]
    print("segments", *(name.removesuffix("_el") for name in locks), "end", flush=True)
    while "starting" in sys.argv:
        time.sleep(0.01)
    return lambda: None

run_node("measure", start)
"""
STRANGER = NODE.replace(
    'run_node("measure", start)', 'import rclpy; rclpy.init(); start(rclpy.create_node("other"))'
)
# It receives nothing while it is stopped, as when it is too busy, and then counts what had come.
RECEIVER = """
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from drivor_ros.core.rig import CAMERAS
from drivor_ros.ros.process import run_node

def start(node):
    show = lambda image: print("got", image.header.frame_id, flush=True)
    for camera in CAMERAS:
        node.create_subscription(Image, camera, show, qos_profile_sensor_data)
    return lambda: None

run_node("receiver", start, receives_images=True)
"""


@pytest.fixture(autouse=True)
def default_fast_dds(ros):
    if "fastrtps" not in ros.get_rmw_implementation_identifier():
        pytest.skip("the middleware is not Fast DDS")
    if any(name.startswith(("FASTRTPS_", "FASTDDS_")) for name in os.environ):
        pytest.skip("Fast DDS is set up by the environment")
    if shutil.disk_usage(SHARED).free < 10**9:
        pytest.skip("there is too little shared memory")


@pytest.fixture
def start(start_node):
    """Returns the process and its segments."""

    def started(*arguments, program=NODE):
        node = start_node(None, command=[sys.executable, "-c", program, *arguments])
        node.wait_for_log(" end")
        names = node.log.partition("segments")[2].partition(" end")[0].split()
        assert names
        return node, [Path(name) for name in names]

    return started


def files_of(segments):
    return [file for segment in segments for file in SHARED.glob(f"*{segment.name}*")]


def test_the_profile_takes_effect(start):
    node, segments = start()
    assert "XML" not in node.log
    assert max(segment.stat().st_size for segment in segments) >= SEGMENT_SIZE


def test_a_start_removes_what_a_killed_node_left_and_nothing_else(start):
    _, of_living = start()
    stranger, of_stranger = start("starting", program=STRANGER)
    killed, of_killed = start()
    killed.stop(signal.SIGKILL)
    stranger.stop(signal.SIGKILL)
    assert all(segment.exists() for segment in of_killed)
    try:
        start()
        assert not files_of(of_killed)
        assert all(segment.exists() for segment in (*of_living, *of_stranger))
    finally:
        for file in files_of(of_stranger):
            file.unlink()


@pytest.mark.parametrize("stage", ["starting", "spinning"])
def test_a_signal_leaves_no_shared_memory(start, stage):
    node, segments = start(stage)
    assert node.stop() == 0
    assert not files_of(segments)


def test_images_of_a_driver_without_a_profile_wait_for_a_busy_node(start_node, probe):
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import Image

    from drivor_ros.ros.fast_dds import default_profile, fast_dds_profile

    if default_profile(receives_images=True) != fast_dds_profile(udp=True):
        pytest.skip("net.core.rmem_max is small, or ROS_LOCALHOST_ONLY is set")
    node = start_node(None, command=[sys.executable, "-c", RECEIVER])
    publishers = {
        c: probe.node.create_publisher(Image, c, qos_profile_sensor_data) for c in CAMERAS
    }

    def send(camera, name, size):
        image = Image(data=array.array("B", bytes(size)))
        image.header.frame_id = name
        publishers[camera].publish(image)

    for camera in CAMERAS:
        probe.spin_until(lambda c=camera: send(c, f"hello {c}", 1) or f"hello {c}" in node.log)
    node.process.send_signal(signal.SIGSTOP)
    os.waitpid(node.process.pid, os.WUNTRACED)
    for camera in CAMERAS:
        send(camera, camera, 1920 * 1080 * 3)
    node.process.send_signal(signal.SIGCONT)
    for camera in CAMERAS:
        node.wait_for_log(f"got {camera}")
    assert "Error" not in node.log


def test_the_open_transport_is_not_taken_where_ros_must_stay_on_this_machine(monkeypatch):
    from drivor_ros.ros.fast_dds import default_profile, fast_dds_profile

    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert default_profile(receives_images=True) == fast_dds_profile()
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "SHM")
    assert default_profile(receives_images=True) == {}
