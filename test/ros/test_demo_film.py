import av
import numpy as np
import pytest

from drivor_ros.core.records import SECOND
from drivor_ros.ros.tools.demo_film import StackedFilm


def test_two_drives_start_together_and_the_shorter_one_waits(tmp_path):
    film = StackedFilm(tmp_path / "demo.mp4")
    for tenths, grey in [(10, 20), (11, 60), (12, 100), (33, 200), (34, 240)]:
        film.add(np.full((32, 64, 3), grey, np.uint8), tenths * SECOND // 10)
    film.close()
    with av.open(str(tmp_path / "demo.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    greys = np.array(frames)[:, [8, 56], 32, 0]
    assert greys == pytest.approx(np.array([[20, 200], [60, 240], [100, 240]]), abs=4)
