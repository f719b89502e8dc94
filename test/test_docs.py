"""The docs' examples run as they are printed. A page's Python examples build on one another."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from bag_fixtures import drive_messages, write_bag

from drivor_ros.core.settings_file import load_settings
from drivor_ros.model import checkpoint
from drivor_ros.model.releases import RELEASES, locate
from drivor_ros.oracle import Scene
from drivor_ros.planning import Planner
from drivor_ros.planning.fidelity import synthetic_observation

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
SCENE = ROOT / "test" / "oracle" / "scenes" / "hand_stopped_car.npz"


def examples(page, language):
    """Each is padded with empty lines, so that an error names its line in the page."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, match.start(1)) + match[1] for match in found]


def parameter_files(page):
    return [text for text in examples(page, "yaml") if "ros__parameters" in text]


@pytest.fixture
def readers_own(steady_checkpoint, tmp_path, monkeypatch):
    """The names and files that the examples leave to the reader. Released weights are tiny."""
    monkeypatch.setattr(
        checkpoint, "locate", lambda name: steady_checkpoint if name in RELEASES else locate(name)
    )
    monkeypatch.chdir(tmp_path)
    shutil.copy(SCENE, "scene.npz")
    scene, observation = Scene.load(SCENE), synthetic_observation()
    plan = Planner.load(steady_checkpoint, "cpu", "eager").plan(observation)
    return {
        **observation.images,
        **dict.fromkeys(("candidates", "plans", "plans_before"), plan.poses),
        **dict.fromkeys(("expert_poses", "driven_poses"), plan.poses[0]),
        "ego_states": np.tile(scene.ego_state, (3, 1)),
        "plan": plan,
        "scene": scene,
    }


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_run(page, readers_own, drivor):
    if page.name == "python.md":
        write_bag(Path("drive"), drive_messages(5.0))
        options = ("--out", "results", "--rate", 1, "--device", "cpu", "--backend", "eager")
        assert "Open" in drivor("replay", "drive", *options)
    for example in examples(page, "python"):
        exec(compile(example, page, "exec"), readers_own)


@pytest.mark.parametrize("page", [p for p in PAGES if parameter_files(p)], ids=lambda p: p.name)
def test_the_parameter_files_are_accepted_without_a_warning(page, tmp_path, caplog):
    for example in parameter_files(page):
        (path := tmp_path / "example.yaml").write_text(example, encoding="utf-8")
        load_settings(path)
    assert not caplog.records
