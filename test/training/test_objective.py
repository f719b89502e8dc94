from dataclasses import replace

import numpy as np
import pytest
import torch

from drivor_ros.core.profiles import DAC, SUBSCORES
from drivor_ros.datasets.labels import judge
from drivor_ros.model.checkpoint import random_network
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR
from drivor_ros.training.adapters import add_lora, folded
from drivor_ros.training.aids.camera_dropout import drop_cameras
from drivor_ros.training.aids.decoys import decoys
from drivor_ros.training.aids.objective import AidedObjective, objective_for
from drivor_ros.training.aids.soap import Soap
from drivor_ros.training.aids.units import add_units
from drivor_ros.training.losses import trajectory_loss
from drivor_ros.training.objective import Objective
from drivor_ros.training.start import from_dinov2

STEPS = 100
GENERATOR = ("queries", "trajectory_decoder.", "trajectory_head.")


def reached(objective, loss):
    loss.backward()
    parameters = objective.network.named_parameters()
    return {name for name, p in parameters if p.grad is not None and p.grad.any()}


def test_score_gradients_reach_the_registers_but_not_the_generator(recipe, batch, tiny_config):
    objective = objective_for(random_network(tiny_config), recipe(dropout=False))
    losses = objective(batch, 0, STEPS)
    names = reached(objective, sum(losses[name] for name in SUBSCORES))
    assert "encoder.registers" in names
    assert not [name for name in names if name.startswith(GENERATOR)]

    names = reached(objective, objective(batch, 0, STEPS)["trajectory"])
    assert all(any(name.startswith(part) for name in names) for part in GENERATOR)


@pytest.mark.parametrize(
    ("backbone", "trained"), [("frozen", set()), ("lora", {"q.lora_B", "v.lora_B"})]
)
def test_only_lora_on_q_and_v_changes_the_vit(recipe, batch, tiny_config, backbone, trained):
    objective = objective_for(random_network(tiny_config), recipe(backbone=backbone))
    names = reached(objective, sum(objective(batch, 0, STEPS).values()))
    in_vit = {name.partition("qkv.")[2] for name in names if ".vit." in name}
    assert {name.removesuffix(".default.weight") for name in in_vit} == trained
    assert {"encoder.registers", "encoder.neck.weight"} <= names


def test_the_papers_model_trains_as_many_values_as_the_authors():
    network = DrivoR(ModelConfig())
    add_lora(network, rank=32)
    unused_heads = 4 * sum(p.numel() for p in network.trajectory_head.parameters())
    trained = sum(p.numel() for p in network.parameters() if p.requires_grad)
    assert trained + unused_heads == 17_744_510


def test_folding_the_adapters_keeps_the_function(tiny_config):
    network = random_network(tiny_config)
    add_lora(network, rank=4)
    add_units(network)
    for name, parameter in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.5)
    inputs = torch.randn(2, 4, 3, 56, 112).double(), torch.randn(2, 11).double()
    plain = folded(network.double())
    assert plain.state_dict().keys() == DrivoR(tiny_config).state_dict().keys()
    torch.testing.assert_close(plain(*inputs), network.eval()(*inputs), atol=1e-9, rtol=0)


def test_training_sees_what_the_planner_sees(recipe, batch, tiny_config):
    network = random_network(tiny_config)
    seen = [sample.observation for sample in batch.samples]
    ego = torch.tensor(np.array([each.ego.vector(each.command) for each in seen]))
    targets = torch.tensor(np.array([sample.futures[:1, :8] for sample in batch.samples]))
    expected = trajectory_loss(network(normalise(batch.images), ego)[0], targets.float())
    shuffled = recipe(dropout=False, grid_mask=0.0, aids={"patch_shares": [1, 1, 1, 1]})
    for step in (0, 1):
        torch.testing.assert_close(
            objective_for(network, shuffled)(batch, step, STEPS)["trajectory"], expected
        )


def test_with_no_aid_asked_for_the_aided_objective_is_the_papers(recipe, batch, tiny_config):
    plain = recipe(dropout=False, grid_mask=1.0, long_target=True)
    papers = objective_for(random_network(tiny_config), plain)
    aided = AidedObjective(random_network(tiny_config), plain)
    assert type(papers) is Objective
    torch.testing.assert_close(aided(batch, 1, STEPS), papers(batch, 1, STEPS))


def test_blank_cameras_make_the_images_irrelevant(recipe, batch, tiny_config):
    other = replace(batch, images=255 - batch.images)
    for blank in (True, False):
        objective = objective_for(
            random_network(tiny_config), recipe(blank_cameras=blank, dropout=False)
        )
        assert (
            objective(batch, 0, STEPS)["trajectory"] == objective(other, 0, STEPS)["trajectory"]
        ) == blank


def test_a_dropped_camera_is_black_and_never_the_front_one(batch):
    kept = []
    for seed in range(50):
        rngs = [np.random.default_rng([seed, row]) for row in batch.indices]
        dropped = drop_cameras(batch, 0.5, rngs)
        for images, sample in zip(dropped.images, dropped.samples, strict=True):
            kept.append(images.flatten(1).any(1).numpy())
            assert (np.isfinite(sample.patch_targets[:, 0, 0]) == kept[-1]).all()
    assert np.all(kept, axis=0).tolist() == [True, False, False, False]
    assert np.bincount(np.sum(kept, axis=1)) / len(kept) == pytest.approx(
        [0, 0.3, 0, 0.2, 0.5], abs=0.08
    )
    assert batch.images.flatten(2).any(2).all()


def test_decoys_follow_the_route_at_any_pace_and_some_fail(batch):
    sample = batch.samples[0]
    plans = decoys(sample.scene, 200, np.random.default_rng(0))
    on_road = judge(sample, plans)[0][:, DAC].mean()
    assert 0.6 < on_road < 0.99
    assert np.ptp(np.hypot(*plans[:, -1, :2].T)) > 12


def test_skipped_patches_are_unseen_except_in_some_steps(recipe, batch, tiny_config):
    plain = recipe(
        dropout=False, grid_mask=0.0, aids={"patch_shares": [0, 0, 0.5, 1], "hints": 1.0}
    )
    objective, images = objective_for(random_network(tiny_config), plain), batch.images.clone()
    images[..., :28, :] = 0
    other = replace(batch, images=images)
    assert objective(batch, 1, STEPS) == objective(other, 1, STEPS)
    assert objective(batch, 20, STEPS) != objective(other, 20, STEPS)
    assert objective(batch, STEPS - 1, STEPS) != objective(other, STEPS - 1, STEPS)


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx512_bf16"), reason="no bf16 here")
def test_a_cpu_uses_bf16_only_when_asked(recipe, batch, tiny_config, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    exact, default, reduced = (
        objective_for(random_network(tiny_config), recipe(precision=precision, dropout=False))(
            batch, 0, STEPS
        )
        for precision in ("fp32", "fp16", "bf16")
    )
    assert default == exact != reduced
    assert reduced["trajectory"].item() == pytest.approx(exact["trajectory"].item(), rel=0.02)


def test_a_narrow_encoder_starts_from_a_slice_of_dinov2(tiny_config):
    wide = from_dinov2(replace(tiny_config, vit_width=384, vit_heads=6)).encoder.vit
    narrow = from_dinov2(tiny_config).encoder.vit
    assert wide.blocks[1].ls1.gamma.abs().mean() > 0.01  # a new block's are 1e-5
    assert narrow.patch_embed.proj.weight.equal(wide.patch_embed.proj.weight[::8])


def test_soap_solves_a_skewed_problem_that_adamw_cannot():
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(12, 12))[0] * torch.logspace(0, -1.5, 12)
    truth = torch.randn(6, 12) / 4

    def error(optimiser_type):
        weight = torch.zeros(6, 12, requires_grad=True)
        optimiser = optimiser_type([weight], lr=0.0, weight_decay=0.0)
        for step in range(300):
            optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / 300)
            optimiser.zero_grad()
            ((weight - truth) @ mixing @ torch.randn(12, 32)).square().sum().backward()
            optimiser.step()
        return (weight - truth).norm().item()

    assert error(Soap) < error(torch.optim.AdamW) / 5
