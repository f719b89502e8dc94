"""The survey's own code, with CUDA's graphs imitated."""

import json

import pytest
import torch
from cuda_imitation import imitated_cuda

from drivor_ros.benchmark import gpu_survey, measure
from drivor_ros.benchmark.gpu_steps import Setup, run_step
from drivor_ros.benchmark.gpu_survey import main, survey

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(torch.cuda.is_available(), reason="the survey itself runs here"),
]


@pytest.fixture
def setup(tiny_checkpoint, monkeypatch):
    monkeypatch.setattr(measure, "_WARM_UP_SECONDS", 0.01)
    with imitated_cuda():
        yield Setup(str(tiny_checkpoint), "cpu", frame_size=(320, 180), runs=2)


@pytest.mark.parametrize(
    "name",
    ["default", "flash_attention", "fp16_residuals", "rig_warp", "jpeg_on_host", "jpeg_on_device"],
)
def test_a_candidate_gives_its_time_and_its_error(name, setup):
    result = json.loads(json.dumps(run_step(name, setup)))
    assert 0 < result["network_ms"] < result["median_ms"] <= result["p99_ms"]
    assert 0 < result["error_m"] < 0.1


def test_an_attention_kernel_that_cannot_run_is_not_swapped_for_another(setup):
    with pytest.raises(RuntimeError, match=r"No (available kernel|viable backend)"):
        run_step("cudnn_attention", setup)


def test_a_step_that_fails_does_not_end_the_survey_and_skipped_tests_do_not_pass(setup, tmp_path):
    survey(Setup("nowhere.pth", "cpu"), ["default", "tests"], 3600, tmp_path / "survey.json")
    report = json.loads((tmp_path / "survey.json").read_text())
    assert "'nowhere.pth' is neither a file nor" in report["default"]["log"]
    assert set(report["tests"]["outcomes"].values()) == {"skipped: there is no GPU"}
    assert report["tests"]["passed"] is False


def test_the_survey_keeps_to_its_time(setup, tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_survey, "_STEP_SECONDS", 0.001)
    report = survey(setup, ["default"], 3600, tmp_path / "survey.json")
    assert "was stopped" in report["default"]["error"]
    report = survey(setup, ["default", "paths"], 0, tmp_path / "survey.json")
    assert report["default"]["error"] == report["paths"]["error"] == "no time was left"


def test_without_a_gpu_it_says_so_and_writes_nothing(tmp_path):
    with pytest.raises(SystemExit, match="error: "):
        main(tmp_path / "survey.json")
    assert not list(tmp_path.iterdir())
