"""H.264 and H.265 to images, from CompressedImage, FFMPEGPacket or Foxglove's CompressedVideo."""

import itertools
import statistics
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import MAX_PIXELS
from drivor_ros.inputs.images import bitstream
from drivor_ros.inputs.protocols import (
    CompressedImage,
    CompressedVideo,
    FFMPEGPacket,
    Image,
    Stamped,
    Time,
)

if TYPE_CHECKING:
    import av

Packet = CompressedImage | FFMPEGPacket | CompressedVideo

_MAX_PENDING = 64  # packets inside the decoder; H.264 and H.265 hold back 16 at most
# H.264 may count its frames modulo 16, so a loss of just that many shows only in the stamps.
_LONG_GAP = 12  # times the usual interval
_WAITING = "waiting for a key frame: {}. If this lasts, have the encoder send key frames more often"


@dataclass(frozen=True)
class Header:
    stamp: Time
    frame_id: str


@dataclass(frozen=True)
class VideoImage:
    """A decoded frame. It is made RGB only if it is planned, which most are not."""

    header: Header
    frame: "av.VideoFrame"
    grey: bool

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.width, self.frame.height

    def rgb(self) -> Array:
        # PyAV 16 heeds the video's own colour matrix and range only if it is told to.
        return self.frame.to_ndarray(
            format="rgb24", dst_colorspace="ITU601", src_color_range=self.frame.color_range
        )


def is_video(message: Image | Packet) -> bool:
    if hasattr(message, "pts") or hasattr(message, "timestamp"):
        return True
    return hasattr(message, "format") and bytes(message.data[:4]).startswith(bitstream.START_CODES)


class VideoDecoder:
    """One camera's. It must be given every packet, since each frame builds on those before."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._numbers = bitstream.FrameNumbers()
        self._count = itertools.count()
        self._headers: dict[int, Header] = {}  # of the packets inside the decoder
        self._stamps: deque[int] = deque(maxlen=9)
        self._preamble: deque[bytes] = deque(maxlen=8)  # parameters that came without a picture
        self._waiting_because: str | None = "the video was joined between two of them"

    def decode(self, message: Packet) -> list[VideoImage]:
        """The frames that this packet completes. Raises DrivorError while none can be trusted."""
        packet = bytes(message.data)
        _check_label(message, packet)
        units = bitstream.unit_heads(packet)
        if (name := bitstream.codec_of(units)) and (not self._codec or self._codec.name != name):
            self._codec = _open(name)
        if self._codec is None:
            raise DrivorError(_WAITING.format(self._waiting_because))
        if not bitstream.holds_picture(units, self._codec.name):
            self._preamble.append(packet)
            return []
        if self._preamble:
            packet = b"".join([*self._preamble, packet])
            units = bitstream.unit_heads(packet)
            self._preamble.clear()

        header = header_of(message)
        in_order = self._codec.name != bitstream.H264 or self._numbers.follows_on(units)
        if self._after_long_gap(header) or not in_order:
            self._wait(self._codec, "a packet was lost")
        frames = self._trusted_frames(self._codec, packet, header)
        if self._waiting_because:
            raise DrivorError(_WAITING.format(self._waiting_because))
        grey = _source_encoding(message).startswith("mono")
        return [
            VideoImage(self._headers.pop(frame.pts), frame, grey or "gray" in frame.format.name)
            for frame in frames
            if frame.pts in self._headers
        ]

    def _after_long_gap(self, header: Header) -> bool:
        self._stamps.append(header.stamp.sec * SECOND + header.stamp.nanosec)
        intervals = [abs(later - earlier) for earlier, later in itertools.pairwise(self._stamps)]
        return len(intervals) > 2 and intervals[-1] > _LONG_GAP * statistics.median(intervals)

    def _trusted_frames(
        self, codec: "av.VideoCodecContext", data: bytes, header: Header
    ) -> list["av.VideoFrame"]:
        import av

        packet = av.Packet(data)
        packet.pts = number = next(self._count)
        self._headers[number] = header
        self._headers.pop(number - _MAX_PENDING, None)
        try:
            frames = codec.decode(packet)
        except av.FFmpegError as error:
            self._wait(codec, f"a packet was lost or is damaged ({error.strerror})")
            return []
        trusted = []
        for frame in frames:
            if frame.is_corrupt:
                self._waiting_because = self._waiting_because or "a packet is damaged"
            elif frame.key_frame or not self._waiting_because:
                self._waiting_because = None
                trusted.append(frame)
        return trusted

    def _wait(self, codec: "av.VideoCodecContext", reason: str) -> None:
        codec.flush_buffers()
        self._waiting_because = self._waiting_because or reason


def _open(name: str) -> "av.VideoCodecContext":
    import av  # only here: it loads all of FFmpeg, which a node without video has no use for

    codec = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    codec.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
    codec.thread_type = "SLICE"  # a thread for each frame would delay every image
    return codec


def header_of(message: Stamped | CompressedVideo) -> Header:
    """Of an image or a packet. Foxglove's CompressedVideo has these fields without a header."""
    if hasattr(message, "header"):
        return Header(message.header.stamp, message.header.frame_id)
    return Header(message.timestamp, message.frame_id)


def label_of(message: Packet) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding)


def _source_encoding(message: Packet) -> str:
    """ffmpeg_image_transport may say `codec;pixel format;what was encoded;the camera's own`."""
    parts = label_of(message).split(";")
    return parts[2].strip() if len(parts) > 2 else ""


def _check_label(message: Packet, packet: bytes) -> None:
    if not packet.startswith(bitstream.START_CODES):
        raise DrivorError(
            f"its video (format '{label_of(message)}') is not H.264 or H.265 with start codes "
            "(Annex B); have the encoder send one of those"
        )
    if _source_encoding(message).startswith("bayer"):
        raise DrivorError("its video holds a Bayer mosaic; convert it to bgr8 before encoding")
