"""sensor_msgs/Image to 8-bit RGB."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import MAX_PIXELS
from drivor_ros.inputs.protocols import Image, Octets


@dataclass(frozen=True)
class ImageBuffer:
    """An image's buffer as a one-channel sensor_msgs/Image, which is all that cv_bridge needs."""

    data: Octets
    height: int
    width: int
    step: int
    encoding: str  # 8UC1 or 16UC1
    is_bigendian: int


SampleReader = Callable[[ImageBuffer], Array]


@dataclass(frozen=True)
class _Encoding:
    channels: int
    conversion: int | None  # OpenCV's code; None where there is nothing to convert
    sample_bytes: int = 1
    rows: float = 1  # of the buffer, for each row of the image
    even: tuple[bool, bool] = (False, False)  # whether width and height must be even


# OpenCV names a Bayer pattern by its second row, ROS by its first.
_AT_BOTH_DEPTHS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_UYVY = _Encoding(2, cv2.COLOR_YUV2RGB_UYVY, even=(True, False))
_YUYV = _Encoding(2, cv2.COLOR_YUV2RGB_YUY2, even=(True, False))
ENCODINGS = {
    **{
        f"{name}{8 * sample_bytes}": _Encoding(channels, conversion, sample_bytes)
        for name, (channels, conversion) in _AT_BOTH_DEPTHS.items()
        for sample_bytes in (1, 2)
    },
    "uyvy": _UYVY,
    "yuv422": _UYVY,
    "yuyv": _YUYV,
    "yuv422_yuy2": _YUYV,
    "nv12": _Encoding(1, cv2.COLOR_YUV2RGB_NV12, rows=1.5, even=(True, True)),
    "nv21": _Encoding(1, cv2.COLOR_YUV2RGB_NV21, rows=1.5, even=(True, True)),
}
# For where Pillow refuses the image before it tells the size.
TOO_LARGE = f"its size is over {MAX_PIXELS:,} pixels"


def check_size(width: int, height: int) -> None:
    if min(width, height) < 2 or width * height > MAX_PIXELS:
        raise DrivorError(f"its size, {width}x{height}, is outside 2x2 to {MAX_PIXELS:,} pixels")


def check_raw(message: Image) -> ImageBuffer:
    """Everything that can be checked without touching a pixel."""
    encoding = ENCODINGS.get(message.encoding.lower())
    if encoding is None:
        raise DrivorError(
            f"encoding '{message.encoding}' names no colour format; publish rgb8, bgr8, "
            "or another RGB, Bayer, YUV or mono encoding"
        )
    width, height, step = message.width, message.height, message.step
    check_size(width, height)
    if any(even and side % 2 for even, side in zip(encoding.even, (width, height), strict=True)):
        raise DrivorError(f"{message.encoding} cannot have the odd size {width}x{height}")
    rows, columns = int(height * encoding.rows), width * encoding.channels
    if step < columns * encoding.sample_bytes or step % encoding.sample_bytes:
        raise DrivorError(f"step {step} does not fit a row of {width} {message.encoding} pixels")
    # A whole row too many means a wrong step or encoding, and so a scrambled image.
    if not rows * step <= len(message.data) < (rows + 1) * step:
        raise DrivorError(
            f"it has {len(message.data)} bytes, but {rows} rows of step {step} need {rows * step}"
        )
    depth = f"{8 * encoding.sample_bytes}UC1"
    return ImageBuffer(message.data, rows, columns, step, depth, message.is_bigendian)


def read_samples(samples: ImageBuffer) -> Array:
    """The counterpart of cv_bridge's `imgmsg_to_cv2`: (height, width), without the padding."""
    dtype = np.dtype(
        "u1" if samples.encoding == "8UC1" else ">u2" if samples.is_bigendian else "<u2"
    )
    shape, strides = (samples.height, samples.width), (samples.step, dtype.itemsize)
    return np.ndarray(shape, dtype, samples.data, strides=strides)


def decode_raw(message: Image, reader: SampleReader = read_samples) -> Array:
    samples = reader(check_raw(message))
    return to_rgb(samples.reshape(len(samples), message.width, -1), message.encoding.lower())


def to_rgb(samples: Array, encoding: str) -> Array:
    if samples.dtype.itemsize == 2:
        samples = _to_eight_bits(samples)
    conversion = ENCODINGS[encoding].conversion
    return samples if conversion is None else cv2.cvtColor(samples, conversion)


def _to_eight_bits(samples: Array) -> Array:
    high_byte = 0 if samples.dtype.str.startswith(">") else 1
    reduced = np.ascontiguousarray(samples.view(np.uint8)[..., high_byte::2])
    if reduced[::4, ::4, :3].max() < 16 and samples[::4, ::4, :3].max() >= 256:
        raise DrivorError(
            "its 16-bit samples use only 12 bits or fewer, so it is nearly black; have the "
            "driver scale them to the full range, or publish 8 bits"
        )
    return reduced
