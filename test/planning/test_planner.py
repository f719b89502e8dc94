import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import NUPLAN_RIG
from drivor_ros.model.checkpoint import Checkpoint, network_fingerprint, random_network
from drivor_ros.planning import EgoState, Planner
from drivor_ros.planning.backends import choice
from drivor_ros.planning.fidelity import Deviation, synthetic_observation

OBSERVATION = synthetic_observation(size=(320, 180))


@pytest.fixture(scope="module")
def planner(tiny_checkpoint):
    return Planner.load(tiny_checkpoint, "cpu", "eager")


def with_front(image):
    return replace(OBSERVATION, images={**OBSERVATION.images, "front": image})


def test_a_plan_has_the_documented_shape(planner):
    plan = planner.plan(OBSERVATION, profile="safe")
    assert (plan.poses.shape, plan.subscores.shape, plan.scores.shape) == (
        (64, 8, 3),
        (64, 6),
        (64,),
    )
    assert plan.chosen == plan.scores.argmax()
    assert 0 < plan.scores.min() < plan.scores.max() < 1


def test_images_prepared_one_by_one_give_the_same_bytes(planner):
    rig = {"left": replace(NUPLAN_RIG["left"], fx=1200.0)}
    observation = replace(OBSERVATION, rig=rig)
    ready = {
        name: planner.prepare_image(name, observation.images[name], rig.get(name))
        for name in ("left", "front")
    }
    assert torch.equal(planner.prepare(observation, ready), planner.prepare(observation))
    assert not torch.equal(planner.prepare(OBSERVATION, ready), planner.prepare(OBSERVATION))


def test_views_and_read_only_arrays_plan_like_copies(planner):
    view = OBSERVATION.images["front"][..., ::-1].copy()[..., ::-1]
    view.flags.writeable = False
    np.testing.assert_array_equal(
        planner.plan(with_front(view)).poses, planner.plan(OBSERVATION).poses
    )


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((9, 9, 3)),
        np.zeros((9, 9), "u1"),
        np.zeros((3, 9, 9), "u1"),
        np.zeros((0, 9, 3), "u1"),
    ],
)
def test_a_wrong_image_is_named(planner, image):
    with pytest.raises(DrivorError, match="the front image must be uint8 RGB"):
        planner.plan(with_front(image))


@pytest.mark.parametrize(
    "velocity",
    [(float("nan"), 0), (1e9, 0), (1.0,), 8.0, ("8", "0"), (1, (2, 3)), None, (10**400, 0)],
)
def test_a_wrong_ego_state_is_refused(velocity):
    with pytest.raises(DrivorError, match="velocity must be two finite numbers"):
        EgoState(velocity)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("command", "left"),
        ("command", 0),
        ("command", None),
        ("ego", (8.0, 0.0)),
        ("images", list(OBSERVATION.images.values())),
        ("images", {"CAM_FRONT": OBSERVATION.images["front"]}),
        ("rig", "calibration.yaml"),
        ("rig", {"Front": NUPLAN_RIG["front"]}),
        ("rig", {"front": {"fx": 1545.0}}),
    ],
)
def test_a_field_of_the_wrong_kind_is_named(field, value):
    with pytest.raises(DrivorError, match=f"an observation's {field} must be") as raised:
        replace(OBSERVATION, **{field: value})
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize("profile", [None, (1, 1, 0, 5, 5, 2)])
def test_a_profile_of_the_wrong_kind_is_named(planner, profile):
    with pytest.raises(DrivorError, match="profile must be a name or a Profile"):
        planner.plan(OBSERVATION, profile)


@pytest.mark.parametrize("backend", ["eager", pytest.param("openvino", marks=pytest.mark.slow)])
@pytest.mark.parametrize("cameras", [["right", "front", "left"], ["front"]])
def test_a_missing_camera_shows_black(planner, tiny_checkpoint, backend, cameras):
    fewer = Planner.load(tiny_checkpoint, "cpu", backend, cameras=cameras)
    for seed in (1, 2):
        full = synthetic_observation(seed, (320, 180))
        present = {name: full.images[name] for name in cameras}
        black = {name: np.zeros_like(image) for name, image in full.images.items()}
        expected = planner.plan(replace(full, images=black | present))
        assert Deviation.between(planner.plan(full), expected).metres > 1e-2
        for observation in (replace(full, images=present), full):
            assert len(fewer.prepare(observation)) == len(cameras)
            assert Deviation.between(fewer.plan(observation), expected).metres < 1e-4


def test_a_missing_camera_is_never_assumed(planner):
    with pytest.raises(DrivorError, match=r"no image from: back, left, right\..*`cameras`"):
        planner.plan(replace(OBSERVATION, images={"front": OBSERVATION.images["front"]}))


@pytest.mark.parametrize(
    "cameras", [[], ["back"], ["front", "rear"], ["front", "front"], "front", None]
)
def test_wrong_cameras_are_refused_before_any_download(cameras):
    with pytest.raises(DrivorError, match="cameras must be a list of front and any of"):
        Planner.load("navsim_v1", cameras=cameras)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (("tpu", "auto", "auto"), "device must be"),
        (("cuda:99", "auto", "auto"), "GPUs"),
        (("cpu", "cuda_graph", "auto"), "backend must be"),
        (("cpu", "auto", "fp16"), "precision must be"),
    ],
)
def test_an_impossible_path_is_refused_before_any_download(path, reason):
    with pytest.raises(DrivorError, match=reason):
        Planner.load("navsim_v1", *path)


def test_an_unusable_gpu_is_named(tiny_config, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(choice, "gpu_problem", lambda index=0: "the driver is too old")
    planner = Planner(random_network(tiny_config), "auto", "eager")
    assert planner.device.type == "cpu"
    assert caplog.messages == [planner.fallback_reason]
    assert "the driver is too old" in planner.fallback_reason
    assert Planner(planner.network, "cpu", "eager").fallback_reason is None
    with pytest.raises(DrivorError, match="the driver is too old"):
        Planner(planner.network, "cuda")


def test_without_openvino_only_auto_falls_back(tiny_config, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    planner = Planner(random_network(tiny_config), "cpu")
    assert planner.backend.name == "eager"
    assert "pip install openvino" in planner.fallback_reason
    with pytest.raises(DrivorError, match="OpenVINO is not installed"):
        Planner(planner.network, "cpu", "openvino")


def test_an_overflow_gives_no_plan(tiny_config):
    network = random_network(tiny_config)
    network.queries.data.fill_(torch.finfo().max)
    with pytest.raises(DrivorError, match="non-finite"):
        Planner(network, "cpu", "eager").plan(OBSERVATION)


@pytest.mark.slow
def test_compiled_networks_are_cached_by_their_weights(tiny_config, tmp_path, monkeypatch):
    def error(seed):
        network = random_network(tiny_config, seed)
        plans = (
            Planner(network, "cpu", backend).plan(OBSERVATION) for backend in ("auto", "eager")
        )
        return Deviation.between(*plans).metres

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert error(seed=1) < 1e-4
    with monkeypatch.context() as patch:
        patch.delattr(torch.export, "export")
        assert error(seed=1) < 1e-4
    for file in tmp_path.glob("*/compiled/*"):
        damaged = bytearray(file.read_bytes())
        damaged[len(damaged) // 3 : len(damaged) // 2] = bytes(
            len(damaged) // 2 - len(damaged) // 3
        )
        file.write_bytes(damaged)
    assert error(seed=1) < 1e-4
    assert error(seed=2) < 1e-4


@pytest.mark.slow
def test_a_compiled_network_starts_without_timm(tiny_checkpoint):
    planner = Planner.load(tiny_checkpoint, "cpu", "openvino")
    assert planner.fingerprint == network_fingerprint(planner.network)
    code = f"""
import sys; sys.modules["timm"] = None
import torch; torch.set_num_threads({torch.get_num_threads()})  # the cache's key holds them
from drivor_ros.planning import Planner, fidelity
Planner.load({str(tiny_checkpoint)!r}, "cpu").plan(fidelity.synthetic_observation(size=(64, 36)))
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime", "eager"])
def test_every_backend_refuses_weights_that_do_not_fit(backend, tiny_config):
    weights = random_network(tiny_config).state_dict()
    del weights["encoder.registers"]
    with pytest.raises(DrivorError, match=r"bad\.safetensors does not fit the network; missing"):
        Planner(Checkpoint(tiny_config, weights, "bad.safetensors"), "cpu", backend)


SPY = """
import os, sys
def spy(event, arguments):
    if event.startswith(("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.")):
        os.write(1, b"NETWORK\\n")
        raise OSError("no network")
sys.addaudithook(spy)
"""


@pytest.mark.slow
def test_the_default_cpu_path_sends_nothing_anywhere(tiny_checkpoint, tmp_path):
    def attempts(code):
        # Without CI in the environment, since OpenVINO keeps quiet there by itself.
        environment = {"HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
        run = subprocess.run(
            [sys.executable, "-c", SPY + code], env=environment, capture_output=True, check=True
        )
        return run.stdout.count(b"NETWORK")

    plan = f"""
from drivor_ros.planning import Planner, fidelity
planner = Planner.load({str(tiny_checkpoint)!r}, "cpu")
assert planner.backend.name == "openvino"
planner.plan(fidelity.synthetic_observation())
"""
    assert attempts(plan) == 0
    assert not (tmp_path / "intel").exists()
    assert attempts("import openvino") > 0, "the spy would not have noticed"
