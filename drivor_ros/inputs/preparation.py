"""From a frame's messages to the network's input, with each image on a thread of its own."""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.core.rig import Camera, Rig
from drivor_ros.inputs.frame import Frame, ImageMessage, decode_image, image_pool
from drivor_ros.inputs.images.raw import SampleReader, read_samples
from drivor_ros.planning import Planner

_KEPT = 4  # early images of a camera; it may be this many frames ahead of the slowest one


class _Prepared(NamedTuple):
    decoded: Array
    for_network: Tensor


class _Work(NamedTuple):
    message: ImageMessage
    camera: Camera | None  # the calibration that it was prepared with
    outcome: Future[_Prepared]


@dataclass(frozen=True)
class PendingFrame:
    _planner: Planner
    _frame: Frame
    _images: Mapping[str, Future[_Prepared]]

    def result(self) -> tuple[Observation, Tensor]:
        """The observation, and `Planner.prepare`'s result for it. Raises BadImageError."""
        images = {name: outcome.result() for name, outcome in self._images.items()}
        observation = self._frame.observation({name: i.decoded for name, i in images.items()})
        ready = {name: image.for_network for name, image in images.items()}
        return observation, self._planner.prepare(observation, ready)


class FramePreparer:
    """Call it from one thread. Its methods return at once."""

    def __init__(self, planner: Planner, reader: SampleReader = read_samples) -> None:
        self._planner, self._reader, self._pool = planner, reader, image_pool()
        self._early: dict[str, deque[_Work]] = {name: deque() for name in planner.cameras}
        self._rig: Rig = {}  # of the latest frame, and so most likely of the next

    def expect(self, name: str, message: ImageMessage) -> None:
        """Starts on an image that may become part of a frame."""
        early = self._early[name]
        if any(work.message is message for work in early):
            return
        if len(early) == _KEPT:
            early.popleft().outcome.cancel()
        early.append(self._submit(name, message, self._rig.get(name)))

    def start(self, frame: Frame) -> PendingFrame:
        self._rig, images = frame.rig, {}
        for name, message in frame.messages.items():
            camera = frame.rig.get(name)
            work = self._take_early(name, message)
            if work is None or work.camera != camera:
                work = self._submit(name, message, camera)
            images[name] = work.outcome
        # Work on any other image gives way to the frame's.
        for name, early in self._early.items():
            self._early[name] = deque(work for work in early if not work.outcome.cancel())
        return PendingFrame(self._planner, frame, images)

    def _take_early(self, name: str, message: ImageMessage) -> _Work | None:
        """Drops the older images too, which no later frame can hold."""
        early = self._early[name]
        if not any(work.message is message for work in early):
            return None
        while (work := early.popleft()).message is not message:
            work.outcome.cancel()
        return work

    def _submit(self, name: str, message: ImageMessage, camera: Camera | None) -> _Work:
        return _Work(message, camera, self._pool.submit(self._prepare, name, message, camera))

    def _prepare(self, name: str, message: ImageMessage, camera: Camera | None) -> _Prepared:
        decoded = decode_image(name, message, self._reader)
        return _Prepared(decoded, self._planner.prepare_image(name, decoded, camera))
