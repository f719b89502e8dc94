"""sensor_msgs/CompressedImage to 8-bit RGB."""

import io
import re

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.inputs.images.raw import ENCODINGS, TOO_LARGE, check_size, to_rgb
from drivor_ros.inputs.protocols import CompressedImage

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_PNG_START, _PNG_END = b"\x89PNG", b"IEND"


def check_compressed(message: CompressedImage) -> tuple[tuple[int, int], bool]:
    """Reads only the header. Returns the image's size, and whether it is grey."""
    if "compresseddepth" in message.format.lower():
        raise DrivorError(f"format '{message.format}' is a depth image; use the colour topic")
    data = bytes(message.data)
    header: type[JpegImagePlugin.JpegImageFile | PngImagePlugin.PngImageFile]
    if data.startswith(_JPEG_START):
        # Some OpenCV releases fill in the rest of a cut-off JPEG with grey.
        header, whole = JpegImagePlugin.JpegImageFile, _jpeg_is_whole(data)
    elif data.startswith(_PNG_START):
        header, whole = PngImagePlugin.PngImageFile, data.rfind(_PNG_END) > 0
    else:
        raise DrivorError(
            f"its data (format '{message.format}') is not JPEG, PNG, H.264 or H.265; "
            "republish it as one of those, or raw"
        )
    try:
        image = header(io.BytesIO(data))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise DrivorError(TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise DrivorError(f"its header is damaged ({error})") from None
    check_size(*image.size)
    if not whole:
        raise DrivorError(f"its {image.format} data is cut off after {len(data)} bytes")
    one_channel = image.mode in ("1", "L", "LA", "I", "I;16")
    return image.size, one_channel and not _bayer_pattern(message.format)


def decode_compressed(message: CompressedImage) -> Array:
    check_compressed(message)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    samples = cv2.imdecode(np.frombuffer(message.data, np.uint8), flags)
    if samples is None:
        raise DrivorError("its compressed data is damaged")
    if samples.ndim == 2:
        return to_rgb(samples[..., None], _bayer_pattern(message.format) or "mono8")
    # OpenCV decodes to BGR, so a publisher that compressed RGB with it gets RGB back.
    # That is how image_transport reads `...; jpeg compressed rgb8`.
    swapped = re.search(r"compressed\s+rgb", message.format.lower())
    if not swapped:
        cv2.cvtColor(samples, cv2.COLOR_BGR2RGB, samples)  # in place: new memory costs more
    return to_rgb(samples, "rgb8")


def _jpeg_is_whole(data: bytes) -> bool:
    end = data.rfind(_JPEG_END)  # a thumbnail has one too, but before the image's scan
    return end > 0 and data.find(_JPEG_SCAN, end) < 0


def _bayer_pattern(image_format: str) -> str | None:
    original, _, compression = (part.strip() for part in image_format.lower().partition(";"))
    if "compressed mono" in compression:  # image_transport has turned the mosaic into grey
        return None
    return original if original.startswith("bayer") and original in ENCODINGS else None
