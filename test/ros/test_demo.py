import subprocess

import av
import pytest
from bag_fixtures import drive_messages, write_bag

from drivor_ros.benchmark.node_process import PATIENCE, installed


def demo(*arguments, cwd):
    command = [installed("demo"), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=2 * PATIENCE)


@pytest.mark.slow
def test_a_bag_becomes_a_comparison_and_a_video(ros, tiny_checkpoint, tmp_path):
    write_bag(tmp_path / "bag", drive_messages(3.0))
    run = demo("bag", f"checkpoint:={tiny_checkpoint}", "backend:=eager", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "Profile safe" in run.stderr
    assert "aggressive" in run.stdout
    with av.open(str(next(tmp_path.glob("runs/*.mp4")))) as video:
        assert len(list(video.decode(video=0))) > 1


@pytest.mark.slow
def test_a_misspelt_parameter_starts_nothing(ros, tmp_path):
    run = demo("weight_file:=x", cwd=tmp_path)
    assert run.returncode == 1
    assert "unknown parameter 'weight_file'" in run.stderr
