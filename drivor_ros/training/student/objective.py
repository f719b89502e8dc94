"""The student's encoder learns the teacher's registers, and what the decoders make of them."""

import numpy as np
import torch
from torch import Tensor

from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR
from drivor_ros.training.batches import Batch
from drivor_ros.training.losses import score_losses
from drivor_ros.training.objective import Objective
from drivor_ros.training.recipe import Recipe

_REGISTERS = 10.0  # the weight of their squared error, as a share of their variance


class StudentObjective(Objective):
    """The decoders are the teacher's and stay as they are, so they serve both networks."""

    def __init__(self, network: DrivoR, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        for name, parameter in network.named_parameters():
            if not name.startswith("encoder."):
                parameter.requires_grad_(False)
        network.eval()

    def forward(self, batch: Batch, step: int, steps: int) -> dict[str, Tensor]:
        network, ego = self.network, self.ego(batch)
        taught = self.tensor(np.array([sample.registers for sample in batch.samples]))
        with torch.no_grad():
            poses, logits = (output.float() for output in network.decode(taught, ego))
        scene = network.encoder(normalise(self.images(batch))).float()
        distances = (self.propose(scene, ego, step) - poses).abs().sum(-1)
        own_logits = network.score(scene, ego, poses).float()
        squared_errors = (scene - taught).square().mean(-1) / taught.var(-1)
        return {
            "registers": _REGISTERS * squared_errors.mean(),
            "candidates": distances.mean(),
            "subscores": score_losses(own_logits, logits.sigmoid()).sum(),
        }
