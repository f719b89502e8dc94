from pathlib import Path

import numpy as np
import pytest
import torch

from drivor_ros.core.geometry import to_world
from drivor_ros.datasets.labels import as_labels
from drivor_ros.training.aids.several_drivers import winners_loss
from drivor_ros.training.grid_mask import grid_mask
from drivor_ros.training.losses import long_target, score_losses, trajectory_loss

AUTHORS = dict(np.load(Path(__file__).parents[1] / "parity" / "loss.npz"))
HEADS = (
    "no_at_fault_collisions",
    "drivable_area_compliance",
    "driving_direction_compliance",
    "time_to_collision_within_bound",
    "ego_progress",
    "comfort",
)
TIMES = 0.5 * np.arange(1, 17)


def by_head(kind):
    return np.stack([AUTHORS[f"{kind}_{head}"] for head in HEADS], -1)


def assert_same(ours, theirs):
    np.testing.assert_allclose(torch.as_tensor(ours).detach(), theirs, rtol=0, atol=1e-5)


def arc(distances, radius=20.0):
    turn = np.asarray(distances) / radius
    return np.stack([radius * np.sin(turn), radius * (1 - np.cos(turn)), turn], -1)


@pytest.mark.parametrize("mode", ["single", "long"])
def test_losses_and_gradients_are_the_authors(mode):
    stages = torch.tensor(AUTHORS["proposals_by_stage"], requires_grad=True)
    logits = torch.tensor(by_head("logit"), requires_grad=True)
    labels = as_labels(np.where(by_head("label") == 2, np.nan, by_head("label")))
    targets = [[f[:8], long_target(f)][: 1 + (mode == "long")] for f in AUTHORS["human_future"]]

    trajectory = trajectory_loss(stages[-1], torch.tensor(np.array(targets, np.float32)))
    scores = score_losses(logits, torch.tensor(labels, dtype=torch.float32))
    (trajectory + scores.sum()).backward()

    assert_same(trajectory, AUTHORS[f"loss_trajectory_{mode}"])
    assert_same(scores, by_head("loss"))
    assert_same(trajectory + scores.sum(), AUTHORS[f"loss_total_{mode}"])
    assert_same(stages.grad, AUTHORS[f"grad_proposals_by_stage_{mode}"])
    assert_same(logits.grad, by_head("grad_logit"))


def test_the_long_target_is_the_authors_and_needs_ten_poses():
    futures = AUTHORS["human_future"]
    assert_same(np.array([long_target(future) for future in futures]), AUTHORS["target_long"])
    assert_same(long_target(futures[0, :9]), AUTHORS["target"][0])


def test_grid_mask_keeps_bands_and_drops_the_squares_between():
    masks = np.array([grid_mask(56, 112, np.random.default_rng(seed)) for seed in range(300)])
    assert masks.mean() == pytest.approx(0.75, abs=0.06)
    for mask in masks[:20]:
        assert (mask == (mask.all(1)[:, None] | mask.all(0))).all()


def fit(scenes, pull, count=8):
    """The paces of free candidates that have learned scenes which all look alike."""
    torch.manual_seed(0)
    paces = (8 * torch.rand(count)).requires_grad_()
    optimiser, ahead = torch.optim.Adam([paces], 0.1), torch.tensor(straight(1.0))
    drivers = [np.array([straight(pace) for pace in scene]) for scene in scenes]
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 200)
        optimiser.zero_grad()
        candidates = (paces[:, None, None] * ahead).expand(len(scenes), -1, -1, -1)
        winners_loss(candidates, drivers, pull)[0].backward()
        optimiser.step()
    return sorted(paces.detach().numpy().round(1).tolist())


def straight(pace):
    return pace * TIMES[:8, None] * np.array([1.0, 0.0, 0.0])


def test_each_driver_gets_a_candidate_and_no_candidate_stays_wild():
    assert set(fit([(1.0, 9.0, 9.5, 10.0)], pull=0.25)) == {1.0, 9.0, 9.5, 10.0}
    assert len(set(fit([(1.0, 9.0, 9.5, 10.0)], pull=0.0))) > 4


@pytest.mark.parametrize(("scenes_with_a_stop", "fastest"), [(2, 6.0), (7, 0.0)])
def test_a_plan_is_offered_only_if_it_is_likely_enough(scenes_with_a_stop, fastest):
    assert max(fit([(6.0,)] + scenes_with_a_stop * [(0.0,)], pull=0.25)) == fastest


def test_an_error_costs_more_across_the_path_than_along_it():
    driver = arc(8 * TIMES[:8])
    along, across = (
        winners_loss(torch.tensor(to_world(driver, shift)[None, None]), [driver[None]], 0.25)[0]
        for shift in ((0.5, 0, 0), (0, 0.5, 0))
    )
    assert across.item() == pytest.approx(3 * along.item())
