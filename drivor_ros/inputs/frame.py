"""One moment's inputs, matched in time but not yet decoded."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Command, Observation
from drivor_ros.core.rig import CAMERAS, Rig
from drivor_ros.inputs.findings import Finding
from drivor_ros.inputs.images.compressed import check_compressed, decode_compressed
from drivor_ros.inputs.images.raw import SampleReader, check_raw, decode_raw, read_samples
from drivor_ros.inputs.images.video import VideoImage
from drivor_ros.inputs.odometry.history import Motion
from drivor_ros.inputs.protocols import CompressedImage, Image, is_compressed_image

ImageMessage = Image | CompressedImage | VideoImage


class BadImageError(DrivorError):
    def __init__(self, camera: str, reason: str) -> None:
        super().__init__(f"the {camera} image is unusable: {reason}")
        self.camera, self.reason = camera, reason


@dataclass(frozen=True)
class Context:
    """All that is known of a moment but its images."""

    stamp: int  # the front image's
    arrival: float  # when that image came, in seconds of the caller's steady clock
    timeline: int  # counts the jumps in time; plans of different timelines are not compared
    motion: Motion
    command: Command
    command_source: str
    findings: tuple[Finding, ...] = ()  # about this moment's inputs, for the gate


@dataclass(frozen=True)
class Frame:
    context: Context
    messages: Mapping[str, ImageMessage]  # by camera
    rig: Rig  # the cameras whose calibration is known and plausible

    def observation(self, images: Mapping[str, Array]) -> Observation:
        """With the messages' decoded images."""
        return Observation(images, self.context.motion.ego, self.context.command, self.rig)


class FrameDecoder:
    """Decodes a frame's images side by side."""

    def __init__(self) -> None:
        self._pool = image_pool()

    def observation(self, frame: Frame) -> Observation:
        """Raises BadImageError."""
        images = self._pool.map(decode_image, frame.messages, frame.messages.values())
        return frame.observation(dict(zip(frame.messages, images, strict=True)))


def image_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(len(CAMERAS), os.cpu_count() or 1), "decode")


def decode_image(camera: str, message: ImageMessage, reader: SampleReader = read_samples) -> Array:
    """Raises BadImageError for an image that turns out to be damaged."""
    try:
        if isinstance(message, VideoImage):
            return message.rgb()
        if is_compressed_image(message):
            return decode_compressed(message)
        return decode_raw(message, reader)
    except DrivorError as error:
        raise BadImageError(camera, str(error)) from None


@dataclass(frozen=True)
class ImageHeader:
    size: tuple[int, int]
    grey: bool


def check_image(message: ImageMessage) -> ImageHeader:
    """Raises DrivorError for whatever can be seen to be wrong without decoding."""
    if isinstance(message, VideoImage):
        return ImageHeader(message.size, message.grey)
    if is_compressed_image(message):
        return ImageHeader(*check_compressed(message))
    check_raw(message)
    return ImageHeader((message.width, message.height), message.encoding.lower().startswith("mono"))
