"""Training loses nothing, and reuses nothing that is stale."""

import shutil
from pathlib import Path

import pytest
import torch
from disk_fixtures import full_disk

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_folder
from drivor_ros.datasets.bag_store import BagSamples
from drivor_ros.datasets.store import StoredSamples
from drivor_ros.model.checkpoint import load_network, random_network, save_network
from drivor_ros.planning.preprocess import preprocess
from drivor_ros.training import run, trainer
from drivor_ros.training.recipe import load_recipe
from drivor_ros.training.run_folder import REPLACEMENT
from drivor_ros.training.state import State


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(recipe, stored, out):
    """A run of one step into `out`, with changes to its recipe."""

    def start(resume=False, overwrite=False, out=out, samples=stored, **changes):
        changed = recipe(**{"steps": 1, "batch": 2} | changes)
        return run.train(changed, out, samples=samples, resume=resume, overwrite=overwrite)

    return start


@pytest.fixture
def stop_at_second_step(monkeypatch):
    def rate_at(step, *arguments):
        if step == 1:
            monkeypatch.undo()
            raise KeyboardInterrupt
        return 1e-3

    return lambda: monkeypatch.setattr(trainer, "rate_at", rate_at)


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def test_nothing_is_overwritten_unasked(train, out, tmp_path):
    train()
    before = contents(out)
    for arguments, complaint in [
        ({}, "pass --resume or --overwrite"),
        ({"seed": 3, "resume": True}, "with another seed"),
        ({"out": tmp_path, "overwrite": True}, "is not a training run"),
        ({"out": out / "state.pt", "overwrite": True}, "a folder is needed"),
        ({"start": str(out / "." / "model.safetensors"), "overwrite": True}, "replace the input"),
        ({"data": {"bags": {"paths": ["typo"]}}, "overwrite": True}, "typo does not exist"),
    ]:
        with pytest.raises(DrivorError, match=complaint):
            train(**arguments)
    with claim_folder(out), pytest.raises(DrivorError, match="another command is writing"):
        train(overwrite=True)
    assert contents(out) == before


def test_a_users_own_folder_is_no_run(drivor, recorded_bag, tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recorded_bag, "samples/monday")
    data = "{bags: {paths: [samples/monday]}}"
    Path("recipe.yaml").write_text(f"start: {tiny_checkpoint}\nsteps: 1\ndata: {data}")
    before = contents(tmp_path)
    assert "is not a training run" in drivor("train", "recipe.yaml", "--out", ".", "--overwrite")
    assert contents(tmp_path) == before


def test_the_old_run_stays_until_the_new_one_ends(train, out, stop_at_second_step):
    train()
    mine = {"notes.txt": b"a", "samples/monday/0.mcap": b"b", "tensorboard/notes.txt": b"c"}
    for name, content in mine.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    before, changes = contents(out), {"steps": 2, "save_every": 1}
    stop_at_second_step()
    with pytest.raises(KeyboardInterrupt):
        train(overwrite=True, **changes)
    assert contents(out).items() > before.items()
    assert State.load(out / REPLACEMENT / "state.pt").step == 1

    train(resume=True, **changes)
    after = contents(out)
    assert {name: after[name] for name in after if after[name] == before.get(name)} == mine
    assert State.load(out / "state.pt").step == load_recipe(out / "recipe.yaml").steps == 2
    assert len(list(out.glob("tensorboard/events.*"))) == 2
    assert not (out / REPLACEMENT).exists()


def test_a_runs_own_recipe_can_start_it_again_but_is_never_rewritten(train, drivor, out, stored):
    train()
    file = out / "recipe.yaml"
    file.write_text(text := "# My notes\n" + file.read_text().replace("steps: 1", "steps: 2"))
    command = ("train", file, "--out", out, "--samples", stored)
    assert "its recipe has changed" in drivor(*command, "--resume")
    assert "would replace the input" in drivor(*command, "--overwrite", "--set", "seed=5")
    drivor(*command, "--overwrite")
    assert (State.load(out / "state.pt").step, file.read_text()) == (2, text)


def test_a_run_does_not_resume_from_a_replaced_start(train, tiny_config, tmp_path):
    start = tmp_path / "latest.safetensors"
    save_network(random_network(tiny_config, 0), start)
    train(start=str(start))
    save_network(random_network(tiny_config, 1), start)
    with pytest.raises(DrivorError, match=r"its start, .*latest.safetensors, has changed"):
        train(start=str(start), resume=True)


@pytest.mark.slow
def test_stored_samples_follow_the_calibration(train, recorded_bag, tiny_config, tmp_path):
    (tmp_path / "rig.yaml").write_text("front: {camera_info: front.yaml}")
    settings, samples = tmp_path / "car.yaml", tmp_path / "samples"
    settings.write_text(f"drivor: {{ros__parameters: {{calibration: {tmp_path / 'rig.yaml'}}}}}")
    data = {"bags": {"paths": [recorded_bag], "settings": str(settings), "rate": 0.1}}

    def calibrate(degrees):
        lens = f"{{image_width: 224, image_height: 126, horizontal_fov: {degrees}}}"
        (tmp_path / "front.yaml").write_text(lens)

    calibrate(64)
    train(data=data, samples=samples)
    calibrate(70)
    with pytest.raises(DrivorError, match="calibration for it, has changed"):
        train(data=data, samples=samples, resume=True)
    train(data=data, samples=samples, overwrite=True)
    stores = (BagSamples({folder: recorded_bag}, tiny_config) for folder in samples.iterdir())
    old, new = (preprocess(store[0].observation, tiny_config) for store in stores)
    assert (old[0] != new[0]).any()


@pytest.mark.slow
def test_a_camera_that_the_vehicle_lacks_is_black(
    drivor, recorded_bag, tiny_checkpoint, tiny_config, out
):
    changes = (
        f"start={tiny_checkpoint}",
        "epochs=1",
        "batch=2",
        "data.bags.rate=0.1",
        "data.bags.hold_out=0",
        "keep_best=false",
        "backbone=frozen",
    )
    options = [word for change in changes for word in ("--set", change)]
    drivor("train", "finetune", "--bag", recorded_bag, "--cameras", "front", "--out", out, *options)
    (folder,) = out.glob("samples/bag_*")
    images = BagSamples({folder: recorded_bag}, tiny_config)[0].observation.images
    assert [name for name, image in images.items() if image.any()] == ["front"]
    assert (out / "model.safetensors").exists()


def test_a_models_dagger_drives_go_to_no_other_model(train, stored, tmp_path, monkeypatch):
    sample = StoredSamples(list(stored.glob("expert_*/*")))[0]
    monkeypatch.setattr("drivor_ros.datasets.simulator.training_drive", lambda *_: [sample])
    rounds = [{"step": 1, "episodes": 1}]
    data = {"simulator": {"first_seed": 5000, "episodes": 1, "relabel": rounds}}
    for seed in (1, 2):
        train(out=tmp_path / str(seed), samples=tmp_path / "shared", data=data, steps=2, seed=seed)
    assert len(list(tmp_path.glob("shared/expert_*"))) == 1
    assert len(list(tmp_path.glob("shared/model_*/5001"))) == 2


def test_a_damaged_state_is_named_and_the_model_stays(train, out):
    model, state = train(), out / "state.pt"
    whole, weights = state.read_bytes(), model.read_bytes()
    for content in (b"", whole[:1000], b"text"):
        state.write_bytes(content)
        with pytest.raises(DrivorError, match=r"state.pt is empty, cut off"):
            train(resume=True)
    for content, complaint in [({"version": 1}, "is empty"), ({"version": 2}, "version 2 and")]:
        torch.save(content, state)
        with pytest.raises(DrivorError, match=complaint):
            train(resume=True)
    assert model.read_bytes() == weights


def test_a_full_disk_is_named_and_the_last_save_stays(train, out, stop_at_second_step):
    stop_at_second_step()
    with pytest.raises(KeyboardInterrupt):
        train(steps=2, save_every=1)
    room_for_the_model = (out / "model.safetensors").stat().st_size + 1000
    with full_disk(room_for_the_model), pytest.raises(OSError, match=r"File too large.*state.pt"):
        train(steps=2, save_every=1, resume=True)
    assert State.load(out / "state.pt").step == 1
    train(steps=2, save_every=1, resume=True)
    assert State.load(out / "state.pt").step == 2


def test_a_run_of_the_last_release_resumes(stored, tmp_path, monkeypatch, caplog):
    shutil.copytree(Path(__file__).parents[1] / "released", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    then, saved = State.load(Path("run/state.pt")), load_network("run/model.safetensors")
    monkeypatch.setattr(trainer, "rate_at", lambda *_: 0.0)  # so the weights must stay as they are
    model = run.train(load_recipe("run/recipe.yaml"), Path("run"), samples=stored, resume=True)

    now = State.load(Path("run/state.pt"))
    assert (then.step, now.step) == (2, 4)
    assert {moments["step"].item() for moments in now.optimiser["state"].values()} == {4}
    torch.testing.assert_close(now.parameters, then.parameters, rtol=0, atol=0)
    torch.testing.assert_close(load_network(model).state_dict(), saved.state_dict(), rtol=0, atol=0)
    assert len(list(Path("run/tensorboard").iterdir())) == 2
    assert "Dropping aids.ladder from run/recipe.yaml" in caplog.text
