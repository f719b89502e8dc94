import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from drivor_ros.analysis.open_loop import evaluate
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import COMFORT, PROFILES
from drivor_ros.core.settings import Settings
from drivor_ros.datasets.bags import timed_samples
from drivor_ros.datasets.store import StoredSamples
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.encoder import normalise
from drivor_ros.planning import Planner
from drivor_ros.training.aids import objective
from drivor_ros.training.batches import Batches
from drivor_ros.training.recipe import load_recipe
from drivor_ros.training.run import train
from drivor_ros.training.state import State

ONE_CPU = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
KILLED_IN_THIRD_SAVE = """
import os, pathlib, signal
replace, models = pathlib.Path.replace, []
def dying_replace(partial, target):
    if partial.name == "model.safetensors":
        models.append(partial)
    if len(models) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(partial, target)
pathlib.Path.replace = dying_replace
"""


@pytest.fixture
def start(tmp_path, stored):
    """Starts `drivor train` in a process of its own."""
    processes = []

    def run(recipe, out, prelude="", **environment):
        file = tmp_path / f"recipe{len(processes)}.yaml"
        file.write_text(recipe.model_dump_json())
        code = f"{prelude}\nimport drivor_ros.cli.__main__"
        command = [sys.executable, "-c", code, "train", file, "--out", out]
        env = os.environ | ONE_CPU | environment
        processes.append(subprocess.Popen([*command, "--samples", stored], env=env))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def one_cpu(monkeypatch):
    """Sums then run in the same order here as in a started process."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


pytestmark = pytest.mark.usefixtures("one_cpu")


def curve(run, name):
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars(name)
    return {event.step: event.value for event in events}


@pytest.mark.slow
def test_the_demo_recipe_learns_with_dagger_and_leaves_a_model_that_plans(tmp_path):
    sizes = {"image_size": [112, 56], "vit_width": 48, "vit_depth": 2, "decoder_width": 32}
    simulator = {"first_seed": 5000, "episodes": 1, "relabel": [{"step": 30, "episodes": 1}]}
    changes = {
        "model": sizes | {"hidden_width": 64, "decoder_depth": 1},
        "aids.patch_shares": [0, 1, 1, 0.5],
    }
    changes |= {"data.simulator": simulator, "validation.simulator.episodes": 1}
    model = train(load_recipe("demo", changes | {"steps": 40, "batch": 4, "rate": 0.02}), tmp_path)

    losses = list(curve(tmp_path, "loss/total").values())
    assert np.mean(losses[20:30]) < 0.8 * np.mean(losses[:3])
    assert list(tmp_path.glob("samples/model_*/5001/0.safetensors.zst"))
    assert list(curve(tmp_path, "validation/pdm_score")) == [40]
    config = Planner.load(model, "cpu", "eager").config
    assert "only the simulator" in config.notice
    samples = StoredSamples(
        [*tmp_path.glob("samples/expert_*/*"), *tmp_path.glob("samples/model_*/*")]
    )
    fastest = max(samples[index].observation.ego.velocity[0] for index in range(len(samples)))
    assert config.speed_range == pytest.approx((0, fastest), abs=1)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(start, recipe, stored, tmp_path):
    recipe = recipe(steps=24, save_every=4, optimiser="soap", aids={"decoys": 4, "hints": 1.0})
    assert start(recipe, tmp_path / "killed", KILLED_IN_THIRD_SAVE).wait() == -signal.SIGKILL
    assert State.load(tmp_path / "killed" / "state.pt").step == 8
    assert list(tmp_path.glob("killed/.partial-*/model.safetensors"))

    resumed = train(recipe, tmp_path / "killed", samples=stored, resume=True)
    whole = train(recipe, tmp_path / "whole", samples=stored)
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=0)
    assert curve(tmp_path / "killed", "loss/total") == curve(tmp_path / "whole", "loss/total")
    assert load_network(resumed).config == load_network(whole).config
    assert not list(tmp_path.glob("killed/.*"))


@pytest.mark.slow
def test_two_processes_make_the_same_update_as_one(start, recipe, stored, tmp_path):
    recipe = recipe(steps=1, batch=8, device_batch=3, dropout=False, grid_mask=1.0)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    pair = [
        start(recipe, tmp_path / "two", WORLD_SIZE="2", RANK=rank, LOCAL_RANK=rank, **group)
        for rank in "01"
    ]
    train(recipe.model_copy(update={"device_batch": 8}), tmp_path / "one", samples=stored)
    assert [process.wait(300) for process in pair] == [0, 0]

    # AdamW's moments are the update before it is divided by its own size, which magnifies rounding.
    one, two = (torch.load(tmp_path / run / "state.pt")["optimiser"] for run in ("one", "two"))
    for moment in ("exp_avg", "exp_avg_sq"):
        for alone, shared in zip(one["state"].values(), two["state"].values(), strict=True):
            assert (shared[moment] - alone[moment]).norm() <= 1e-4 * alone[moment].norm()
    assert two["param_groups"] == one["param_groups"]


def test_a_run_that_diverges_says_so(recipe, stored, tmp_path):
    with pytest.raises(DrivorError, match="diverged at step"):
        train(recipe(rate=1e4), tmp_path, samples=stored)


@pytest.mark.slow
def test_fine_tuning_on_a_bag_learns_the_path_and_keeps_the_scorer(
    recipe, stored, recorded_bag, tiny_config, tmp_path, monkeypatch
):
    before = train(recipe(steps=40, rate=0.02), tmp_path / "base", samples=stored)
    bag = recorded_bag
    changes = {"start": str(before), "data.bags.paths": [bag], "batch": 4, "device_batch": 4}
    changes |= {"data.bags.hold_out": 0, "keep_best": False}
    tuning = load_recipe("finetune", changes | {"epochs": 10, "rate": 0.01, "dropout": False})
    after = train(tuning, tmp_path / "tuned")

    monkeypatch.setattr(objective, "_distils", lambda recipe: False)
    unprotected = tuning.model_copy(update={"scorer": "trained"})
    masked_only = train(unprotected, tmp_path / "masked", samples=tmp_path / "tuned" / "samples")

    def on_the_bag(checkpoint):
        planner = Planner.load(checkpoint, "cpu", "eager")
        samples = (sample for _, sample in timed_samples(bag, Settings(), planner.config))
        return evaluate(planner, samples, [PROFILES["balanced"]])

    assert on_the_bag(after).best_ade < 0.7 * on_the_bag(before).best_ade
    assert on_the_bag(after).best_pdm_score is None

    elsewhere = StoredSamples(list(stored.glob("expert_*/*")))
    [batch] = Batches(elsewhere, tiny_config, len(elsewhere))[list(range(len(elsewhere)))]
    images = normalise(batch.images)
    seen = [sample.observation for sample in batch.samples]
    ego = torch.tensor(np.array([each.ego.vector(each.command) for each in seen]))
    poses, logits = load_network(before)(images, ego)

    def drift(checkpoint):
        network = load_network(checkpoint)
        now = network.score(network.encoder(images), ego, poses)
        return (now.sigmoid() - logits.sigmoid())[..., :COMFORT].abs().mean().item()

    assert drift(after) < drift(masked_only) / 4
