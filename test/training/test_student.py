from dataclasses import replace

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from drivor_ros.core.errors import DrivorError
from drivor_ros.model.checkpoint import load_network, random_network
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning import Planner
from drivor_ros.planning.fidelity import synthetic_observation
from drivor_ros.training.recipe import Student, load_recipe
from drivor_ros.training.run import train
from drivor_ros.training.state import State
from drivor_ros.training.student import teaching
from drivor_ros.training.student.network import encoder_work, student_of


def test_the_encoders_work_is_what_torch_counts(tiny_config):
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        random_network(tiny_config).encoder(torch.zeros(1, 4, 3, *tiny_config.image_size[::-1]))
    assert encoder_work(tiny_config) == pytest.approx(counter.get_total_flops(), rel=0.01)


@pytest.mark.parametrize(("preset", "cheaper"), [("distill", 6), ("distill_small", 25)])
def test_the_presets_are_as_cheap_as_they_say(preset, cheaper):
    full, sizes = ModelConfig(), load_recipe(preset, {"data.bags.paths": ["bag"]}).student
    small = replace(full, image_size=sizes.image_size, vit_depth=sizes.vit_depth or full.vit_depth)
    assert encoder_work(full) / encoder_work(small) == pytest.approx(cheaper, rel=0.05)


def test_a_student_takes_evenly_spaced_blocks_and_must_be_smaller(tiny_config):
    teacher = random_network(replace(tiny_config, vit_depth=5))
    student = student_of(teacher, Student(image_size=(56, 28), vit_depth=3))
    for own, taught in zip(
        student.encoder.vit.blocks, teacher.encoder.vit.blocks[::2], strict=True
    ):
        torch.testing.assert_close(own.state_dict(), taught.state_dict())
    with pytest.raises(DrivorError, match=r"smaller than its teacher.*vit_depth 5"):
        student_of(teacher, Student(image_size=tiny_config.image_size))


@pytest.mark.slow
def test_a_student_learns_from_a_bag_and_is_an_ordinary_checkpoint(
    tiny_checkpoint, recorded_bag, tmp_path, monkeypatch, capsys
):
    looks, look = [], teaching._registers
    monkeypatch.setattr(teaching, "_registers", lambda *given: looks.append(1) or look(*given))
    changes = {
        "start": str(tiny_checkpoint),
        "student.image_size": [56, 28],
        "data.bags.paths": [str(recorded_bag)],
        "validation.bags.paths": [str(recorded_bag)],
    }
    recipe = load_recipe("distill", changes | {"steps": 100, "batch": 4, "rate": 0.01})
    model = train(recipe, tmp_path)

    best = State.load(tmp_path / "state.pt").best
    for name in ("candidates_metres", "subscores"):
        assert best["metrics"][name] < best["first_metrics"][name] / 2
    assert len(looks) == 2 * len(best["errors"])  # once to learn from, and once to validate
    assert "times less work" in capsys.readouterr().err
    planner, teacher = Planner.load(model, "cpu", "eager"), load_network(tiny_checkpoint)
    assert planner.config == replace(teacher.config, image_size=(56, 28))
    assert planner.plan(synthetic_observation(size=(64, 36))).poses.shape[1:] == (8, 3)
    kept = {k: v for k, v in teacher.state_dict().items() if not k.startswith("encoder.")}
    assert all(planner.network.state_dict()[k].equal(v) for k, v in kept.items())
