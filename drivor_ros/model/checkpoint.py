"""Loads a network by name or from a file, and saves it in our self-describing format."""

import math
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.model.authors import read_authors_weights
from drivor_ros.model.config import UNTRAINED_NOTICE, ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.model.releases import is_v1_release, locate

FORMAT = "drivor_ros"
FORMAT_VERSION = "1"
RANDOM = "random"
# These make random plans metres long, and sensitive to the images.
_RANDOM_GAINS = {"cross_attention.in_proj_weight": 2, "trajectory_head.6.weight": 8}


class Checkpoint:
    """A network's config and weights. Its layers are built, and the weights checked, on demand.

    Building imports timm, which takes over a second, and a network that has been compiled
    before runs without it.
    """

    def __init__(self, config: ModelConfig, weights: dict[str, Tensor], source: str | Path) -> None:
        self.config, self.weights, self._source = config, weights, source

    @classmethod
    def of(cls, network: DrivoR) -> "Checkpoint":
        checkpoint = cls(network.config, network.state_dict(), "the network")
        checkpoint.network = network.eval()
        return checkpoint

    @cached_property
    def network(self) -> DrivoR:
        with torch.device("meta"):
            network = DrivoR(self.config)
        _check(self.weights, network.state_dict(), self._source)
        network.load_state_dict(self.weights, assign=True)
        return network.eval()

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self.config, self.weights)


def load_network(checkpoint: str | Path, image_size: tuple[int, int] | None = None) -> DrivoR:
    return read_checkpoint(checkpoint, image_size).network


def read_checkpoint(
    checkpoint: str | Path, image_size: tuple[int, int] | None = None
) -> Checkpoint:
    """`checkpoint` is a released model's name, `random`, or a file in either format."""
    if checkpoint == RANDOM:
        size = image_size or ModelConfig.image_size
        return Checkpoint.of(random_network(ModelConfig(size, notice=UNTRAINED_NOTICE)))
    path = locate(checkpoint)
    if path.suffix == ".safetensors":
        config, weights = _read(path)
        if image_size and tuple(image_size) != config.image_size:
            raise DrivorError(
                f"{path} was made for image_size {list(config.image_size)}, not "
                f"{list(image_size)}; leave image_size out"
            )
    else:
        config = ModelConfig(image_size or ModelConfig.image_size, long_target=is_v1_release(path))
        weights = read_authors_weights(path, config)
    # Copies, so that the network does not depend on a mapped file that may be replaced.
    copies = {name: value.detach().to(torch.float32, copy=True) for name, value in weights.items()}
    return Checkpoint(config, copies, path)


def random_network(config: ModelConfig, seed: int = 0) -> DrivoR:
    """Untrained weights in which every layer has an effect, for timing and for checks."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = DrivoR(config)
        for name, parameter in network.named_parameters():
            if name.endswith(("registers", "gamma")):
                torch.nn.init.normal_(parameter, std=0.4)
            elif name.endswith("weight") and parameter.ndim > 1:
                gain = next((gain for end, gain in _RANDOM_GAINS.items() if name.endswith(end)), 1)
                torch.nn.init.normal_(parameter, std=gain / math.sqrt(parameter[0].numel()))
    return network.eval()


def save_network(network: DrivoR, path: Path, dtype: torch.dtype = torch.float32) -> None:
    if path.suffix != ".safetensors":
        raise DrivorError(f"a checkpoint's name must end in .safetensors; got {path}")
    weights = {k: v.detach().to("cpu", dtype).contiguous() for k, v in network.state_dict().items()}
    metadata = {"format": FORMAT, "version": FORMAT_VERSION, "config": network.config.to_json()}
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.torch.save(weights, metadata))


def network_fingerprint(network: DrivoR) -> str:
    """Of the configuration and every weight."""
    return _fingerprint(network.config, network.state_dict())


def _fingerprint(config: ModelConfig, weights: dict[str, Tensor]) -> str:
    return fingerprint(config, {name: tensor.cpu().numpy() for name, tensor in weights.items()})


def _read(path: Path) -> tuple[ModelConfig, dict[str, Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        weights = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise DrivorError(f"{path} is cut off or is not a checkpoint: {error}") from None
    if metadata.get("format") != FORMAT:
        raise DrivorError(
            f"{path} is not a drivor_ros checkpoint: its metadata names no such format"
        )
    if (version := metadata.get("version")) != FORMAT_VERSION:
        raise DrivorError(
            f"{path} has format version {version} and this release reads {FORMAT_VERSION}; "
            "upgrade drivor_ros"
        )
    try:
        return ModelConfig.from_json(metadata.get("config", "{}")), weights
    except DrivorError as error:
        raise DrivorError(f"{path} has a bad config: {error}") from None


def _check(found: dict[str, Tensor], expected: dict[str, Tensor], path: str | Path) -> None:
    shared = found.keys() & expected.keys()
    faults = {
        "missing": expected.keys() - shared,
        "unknown": found.keys() - shared,
        "wrongly shaped": {key for key in shared if found[key].shape != expected[key].shape},
        # A sum is non-finite whenever a term is, and takes a tenth of the time to check.
        "non-finite": {key for key in shared if not found[key].float().sum().isfinite()},
    }
    listed = [f"{kind} tensors: {_some(keys)}" for kind, keys in faults.items() if keys]
    if listed:
        raise DrivorError(f"{path} does not fit the network; {'; '.join(listed)}")


def _some(keys: Collection[str], most: int = 3) -> str:
    more = f" and {len(keys) - most} more" if len(keys) > most else ""
    return ", ".join(sorted(keys)[:most]) + more
