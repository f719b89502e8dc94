"""Writes RGB images as an H.264 video that browsers play."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array

_MILLISECOND = Fraction(1, 1000)
# The two look alike. The quick one takes a third of the time, and over twice the bytes.
_SMALL, _QUICK = {"preset": "veryfast", "crf": "24"}, {"preset": "ultrafast", "crf": "26"}


@contextlib.contextmanager
def video_writer(
    path: Path, size: tuple[int, int], quick: bool = False
) -> Iterator[Callable[[Array, float], None]]:
    """Yields `write(image, seconds)`. Width and height must be even, and times must rise."""
    with atomic_path(path) as partial, av.open(str(partial), "w", format="mp4") as container:
        stream = container.add_stream("libx264", options=dict(_QUICK if quick else _SMALL))
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        stream.codec_context.time_base = _MILLISECOND

        def write(image: Array, seconds: float) -> None:
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = round(seconds / _MILLISECOND), _MILLISECOND
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
