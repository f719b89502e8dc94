"""Fixtures import torch only when they are used, as it takes seconds and many tests need none."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from drivor_ros.model.config import ModelConfig

pytest_plugins = ["ros_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TINY = ModelConfig(
    image_size=(112, 56),
    vit_width=48,
    vit_depth=2,
    vit_heads=3,
    registers=4,
    decoder_width=32,
    decoder_depth=2,
    hidden_width=64,
)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"start_node", "authors_checkpoint"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def steady_network(speed=10.0):
    """The tiny network, with plans that pass the gate: near a straight line at that speed."""
    import torch

    from drivor_ros.model.checkpoint import random_network

    network = random_network(TINY)
    poses, no_collision = network.trajectory_head[-1], network.score_heads["nc"][-1]
    with torch.no_grad():
        poses.weight *= 0.002
        poses.bias[:] = torch.tensor([[speed * step / 2, 0, 0] for step in range(1, 9)]).ravel()
        no_collision.bias[:] = 8.0
    return network


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps downloads and compiled networks out of the user's cache, but not DINOv2's weights."""
    from huggingface_hub.constants import HF_HOME

    cache = tmp_path_factory.mktemp("cache")
    os.environ.update(HF_HOME=HF_HOME, XDG_CACHE_HOME=str(cache))
    yield cache
    shutil.rmtree(cache)


@pytest.fixture(scope="session")
def shared_data():
    """Real frames, bags and scenes whose licences keep them out of the project."""
    if not (folder := os.environ.get("DRIVOR_TEST_DATA")):
        pytest.skip("DRIVOR_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_config():
    return TINY


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """The real network at a size that plans in milliseconds."""
    from drivor_ros.model.checkpoint import random_network, save_network

    path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    save_network(random_network(TINY), path)
    return path


@pytest.fixture(scope="session")
def steady_checkpoint(tmp_path_factory):
    from drivor_ros.model.checkpoint import save_network

    path = tmp_path_factory.mktemp("weights") / "steady.safetensors"
    save_network(steady_network(), path)
    return path


@pytest.fixture(scope="session")
def authors_checkpoint(tmp_path_factory):
    """Makes the parity cases' checkpoint, in the authors' format, for a (width, height)."""
    import torch
    from parity.make_checkpoint import make_checkpoint

    folder = tmp_path_factory.mktemp("authors")

    def at(size):
        path = folder / f"{size[0]}x{size[1]}.pth"
        if not path.exists():
            torch.save(make_checkpoint(0, *size), path)
        return path

    yield at
    shutil.rmtree(folder)


@pytest.fixture
def drivor(monkeypatch, capsys):
    """Returns what the command printed, or its error."""
    from drivor_ros.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["drivor", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or capsys.readouterr().out

    return run
