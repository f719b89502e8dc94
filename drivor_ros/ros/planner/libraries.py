"""message_filters and cv_bridge where they work, and our counterparts where they do not."""

import importlib.util
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from rclpy.duration import Duration
from rclpy.time import Time
from std_msgs.msg import Header

from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.images.raw import SampleReader, read_samples
from drivor_ros.inputs.stream import Arrival
from drivor_ros.inputs.sync import BuiltInMatcher, Matcher

# Built for NumPy 1 and run under NumPy 2, cv_bridge can crash the process, so it is tried apart.
_CV_BRIDGE_TRIAL = """
import cv_bridge, numpy
bridge = cv_bridge.CvBridge()
bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(numpy.zeros((2, 2), "uint8")))
"""


class _Stamped(NamedTuple):
    """message_filters reads the stamp from a header, and ours has `time_offsets` added."""

    header: Header
    arrival: Arrival


class MessageFiltersMatcher:
    def __init__(self, cameras: int = len(CAMERAS)) -> None:
        import message_filters

        self._inputs = [message_filters.SimpleFilter() for _ in range(cameras)]
        self._synchroniser = message_filters.ApproximateTimeSynchronizer(self._inputs, 1, 0.0)
        self._matched: list[_Stamped] = []
        # It calls back holding a lock that an exception would leave held, so only store the set.
        self._synchroniser.registerCallback(lambda *matched: self._matched.extend(matched))
        self.queues = self._synchroniser.queues

    def add(
        self, index: int, stamp: int, item: Arrival, slop: int, depth: int
    ) -> Sequence[Arrival]:
        self._synchroniser.slop, self._synchroniser.queue_size = Duration(nanoseconds=slop), depth
        header = Header(stamp=Time(nanoseconds=stamp).to_msg())
        self._inputs[index].signalMessage(_Stamped(header, item))
        matched, self._matched = self._matched, []
        return [wrapper.arrival for wrapper in matched]


def choose_matcher(cameras: int) -> tuple[Matcher, str]:
    if importlib.util.find_spec("message_filters"):
        return MessageFiltersMatcher(cameras), "message_filters"
    return BuiltInMatcher(cameras), "the built-in matcher (message_filters is not installed)"


def choose_reader() -> tuple[SampleReader, str]:
    if not importlib.util.find_spec("cv_bridge"):
        return read_samples, "the built-in decoder (cv_bridge is not installed)"
    trial = subprocess.run(
        [sys.executable, "-c", _CV_BRIDGE_TRIAL], capture_output=True, check=False
    )
    if trial.returncode or trial.stderr:
        return (
            read_samples,
            "the built-in decoder (cv_bridge does not work with this NumPy or OpenCV)",
        )
    import cv_bridge

    return cv_bridge.CvBridge().imgmsg_to_cv2, "cv_bridge"
