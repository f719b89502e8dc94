"""The paper's objective: from a batch to its losses."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import POSES
from drivor_ros.datasets.labels import official_labels
from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR
from drivor_ros.oracle.grades import MAX_REACH
from drivor_ros.training.adapters import add_lora
from drivor_ros.training.batches import Batch
from drivor_ros.training.grid_mask import grid_mask
from drivor_ros.training.losses import long_target, score_losses, trajectory_loss
from drivor_ros.training.recipe import Recipe
from drivor_ros.training.start import uses_long_target


class Objective(nn.Module):
    """The nearest candidate learns the target, and the scorer learns the oracle's labels."""

    def __init__(self, network: DrivoR, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        if recipe.backbone == "lora":
            add_lora(network, recipe.lora_rank)
        elif recipe.backbone == "frozen":
            network.encoder.vit.requires_grad_(False)
        if recipe.scorer == "frozen":
            for part in (
                network.trajectory_embedding,
                network.scoring_decoder,
                network.score_heads,
            ):
                part.requires_grad_(False)
        network.train(recipe.dropout)

    def forward(self, batch: Batch, step: int, steps: int) -> dict[str, Tensor]:
        """The losses by name, at that step of so many. Their sum is what training lowers."""
        rng = np.random.default_rng([self.recipe.seed, step])
        images, ego = normalise(self.images(batch)), self.ego(batch)
        if (mask := self.mask(images, rng)) is not None:
            images = images * mask
        scene = self.network.encoder(images).float()
        candidates = self.propose(scene, ego, step)
        logits = self.network.score(scene, ego, candidates).float()
        scores = score_losses(logits, self.labels(batch, candidates))
        return {
            "trajectory": trajectory_loss(candidates, self.targets(batch)),
            **dict(zip(SUBSCORES, scores, strict=True)),
        }

    def images(self, batch: Batch) -> Tensor:
        return batch.images.to(self.network.queries.device, non_blocking=True)

    def ego(self, batch: Batch) -> Tensor:
        seen = [sample.observation for sample in batch.samples]
        return self.tensor([each.ego.vector(each.command) for each in seen])

    def mask(self, images: Tensor, rng: np.random.Generator) -> Tensor | None:
        """GridMask (H, W), in the steps that have one."""
        if rng.random() >= self.recipe.grid_mask:
            return None
        height, width = images.shape[-2:]
        return self.tensor(grid_mask(height, width, rng))

    def propose(self, scene: Tensor, ego: Tensor, step: int) -> Tensor:
        candidates = self.network.propose(scene, ego).float()
        if not candidates.abs().max() <= MAX_REACH:
            raise DrivorError(f"training diverged at step {step}; lower the recipe's rate")
        return candidates

    def targets(self, batch: Batch) -> Tensor:
        """(B, targets, 8, 3): what was driven and, if the recipe asks for it, the long target."""
        driven = [sample.futures[0] for sample in batch.samples]
        if uses_long_target(self.recipe, self.network.config):
            return self.tensor([(future[:POSES], long_target(future)) for future in driven])
        return self.tensor([(future[:POSES],) for future in driven])

    def labels(self, batch: Batch, plans: Tensor) -> Tensor:
        """(B, plans, 6) from the oracle, with NaN where it cannot tell."""
        pairs = zip(batch.samples, plans.detach().cpu().numpy(), strict=True)
        return self.tensor([official_labels(sample, own_plans) for sample, own_plans in pairs])

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.network.queries.device)
