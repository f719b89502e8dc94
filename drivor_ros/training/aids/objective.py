"""The paper's objective, with whichever aids the recipe asks for."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import POSES
from drivor_ros.datasets.labels import official_labels
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR
from drivor_ros.training.aids.auxiliary_heads import AuxiliaryHeads
from drivor_ros.training.aids.camera_dropout import drop_cameras
from drivor_ros.training.aids.distillation import Teacher
from drivor_ros.training.aids.patch_dropping import PatchDropping, strip
from drivor_ros.training.aids.several_drivers import winners_loss
from drivor_ros.training.aids.units import add_units
from drivor_ros.training.batches import Batch
from drivor_ros.training.losses import score_losses, trajectory_loss
from drivor_ros.training.objective import Objective
from drivor_ros.training.recipe import DINOV2, Aids, Recipe
from drivor_ros.training.student.objective import StudentObjective

# Candidates attend to one another, so the scorer must also see sets without decoys.
_CHANCE_OF_DECOYS = 0.7
_GRADED_WEIGHT = 6.0  # graded labels differ by a few hundredths where it matters


def objective_for(network: DrivoR, recipe: Recipe) -> Objective:
    """The paper's own wherever it is enough."""
    if recipe.student:
        return StudentObjective(network, recipe)
    if recipe.aids != Aids() or recipe.blank_cameras or _distils(recipe) or bf16_on_cpu(recipe):
        return AidedObjective(network, recipe)
    return Objective(network, recipe)


class AidedObjective(Objective):
    def __init__(self, network: DrivoR, recipe: Recipe) -> None:
        original = copy.deepcopy(network) if _distils(recipe) else None  # before LoRA is added
        super().__init__(network, recipe)
        self.teacher = Teacher(original) if original else None
        # This is their name in state.pt.
        self.hint_heads = AuxiliaryHeads(network.config) if recipe.aids.hints else None
        self._patch_dropping = PatchDropping(network, recipe.aids.patch_shares)
        if recipe.aids.units:
            add_units(network)
        self._bf16 = bf16_on_cpu(recipe)
        if self._bf16:  # there, fused attention's backward pass is five times slower
            for block in network.encoder.vit.blocks:
                block.get_submodule("attn").fused_attn = False  # type: ignore[assignment]

    def forward(self, batch: Batch, step: int, steps: int) -> dict[str, Tensor]:
        if not self._bf16:
            return self._losses(batch, step, steps)
        with torch.autocast("cpu", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            return self._losses(batch, step, steps)

    def _losses(self, batch: Batch, step: int, steps: int) -> dict[str, Tensor]:
        recipe, aids = self.recipe, self.recipe.aids
        rng = np.random.default_rng([recipe.seed, step])
        # A sample's draws do not depend on how the batch is split.
        rngs = [np.random.default_rng([recipe.seed, step, 1 + index]) for index in batch.indices]
        if aids.camera_dropout:
            batch = drop_cameras(batch, aids.camera_dropout, rngs)
        kept = self._patch_dropping.choose(step, steps, rng)
        scene, patches = self._encode(batch, kept, rng)
        ego = self.ego(batch)

        candidates = self.propose(scene, ego, step)
        trajectory, winners = self._trajectory_loss(batch, candidates)
        losses = {"trajectory": trajectory}
        losses |= self._scorer_losses(batch, scene, ego, candidates, winners, rngs)
        if self.hint_heads:
            auxiliary = self.hint_heads(batch.samples, scene, patches, kept)
            losses |= {name: aids.hints * loss for name, loss in auxiliary.items()}
        return losses

    def _encode(self, batch: Batch, kept: Array, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        images, count = self.images(batch), len(batch.samples)
        shown = normalise(strip(images, kept))
        if (mask := self.mask(images, rng)) is not None:
            shown = shown * strip(mask, kept)
        if self.recipe.blank_cameras:  # all alike, so one sample's are encoded for the whole batch
            shown = torch.zeros_like(shown[:1])
        scene, patches = self._patch_dropping.encode(shown, kept)
        return scene.float().expand(count, -1, -1), patches.expand(count, -1, -1, -1)

    def _trajectory_loss(self, batch: Batch, candidates: Tensor) -> tuple[Tensor, Array]:
        """With the candidates (B, N) that the scorer should not miss."""
        if (pull := self.recipe.aids.several_drivers) is None:
            nobody = np.zeros(candidates.shape[:2], bool)
            return trajectory_loss(candidates, self.targets(batch)), nobody
        with torch.autocast(candidates.device.type, enabled=False):
            return winners_loss(candidates, [_drivers(sample) for sample in batch.samples], pull)

    def _scorer_losses(
        self,
        batch: Batch,
        scene: Tensor,
        ego: Tensor,
        candidates: Tensor,
        winners: Array,
        rngs: list[np.random.Generator],
    ) -> dict[str, Tensor]:
        own_plans = candidates.detach().cpu().numpy()
        labelled = map(self._labelled_plans, batch.samples, own_plans, winners, rngs)
        plans, labels = map(self.tensor, zip(*labelled, strict=True))
        logits, losses = self.network.score(scene, ego, plans).float(), {}
        if self.teacher:
            advice = self.teacher(normalise(self.images(batch)), ego, plans, labels)
            labels = advice.labels
            logits_of_its_plans = self.network.score(scene, ego, advice.own_plans).float()
            losses["distillation"] = score_losses(logits_of_its_plans, advice.own_labels).sum()
        weight = _GRADED_WEIGHT if self.recipe.aids.graded_labels else 1.0
        return losses | dict(zip(SUBSCORES, weight * score_losses(logits, labels), strict=True))

    def _labelled_plans(
        self, sample: Sample, candidates: Array, winners: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The candidates, with decoys in place of a few. Those not picked have NaN for labels."""
        aids, plans = self.recipe.aids, candidates.copy()
        order = rng.permutation(len(plans))
        order = order[np.argsort(~winners[order], kind="stable")]
        picked = np.sort(order[: (aids.scored or len(plans)) + aids.decoys])
        if aids.decoys and sample.scene and rng.random() < _CHANCE_OF_DECOYS:
            from drivor_ros.training.aids.decoys import decoys  # needs the simulator's libraries

            replaced = order[: len(picked)][-aids.decoys :]
            plans[replaced] = decoys(sample.scene, len(replaced), rng)
        labels = np.full((len(plans), len(SUBSCORES)), np.nan)
        labels[picked] = self._labels(sample, plans[picked])
        return plans, labels

    def _labels(self, sample: Sample, plans: Array) -> Array:
        if self.recipe.scorer == "frozen" and not sample.scene:  # it keeps its own idea of comfort
            return np.full((len(plans), len(SUBSCORES)), np.nan)
        if not (
            self.recipe.aids.graded_labels and sample.scene and sample.alternatives is not None
        ):
            return official_labels(sample, plans)
        from drivor_ros.datasets.graded_labels import graded_labels

        return graded_labels(sample.scene, plans, sample.reference_progress, sample.left_lane)


def _drivers(sample: Sample) -> Array:
    return sample.futures[:, :POSES] if sample.alternatives is None else sample.alternatives


def _distils(recipe: Recipe) -> bool:
    return recipe.data.bags is not None and recipe.start != DINOV2


def bf16_on_cpu(recipe: Recipe) -> bool:
    """On a GPU, Accelerate mixes precisions."""
    capable = torch.cpu.get_capabilities().get("avx512_bf16") and not torch.cuda.is_available()
    return bool(capable) and recipe.precision == "bf16"
