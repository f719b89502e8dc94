"""The training loop."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from drivor_ros.analysis.paired import STRETCH
from drivor_ros.core.errors import DrivorError
from drivor_ros.datasets.sample import Samples
from drivor_ros.model.checkpoint import save_network
from drivor_ros.model.network import DrivoR
from drivor_ros.planning import Planner
from drivor_ros.training.adapters import folded
from drivor_ros.training.aids.objective import bf16_on_cpu
from drivor_ros.training.aids.soap import Soap
from drivor_ros.training.batches import Batch, Batches, draw
from drivor_ros.training.best import Best
from drivor_ros.training.curves import Record, open_curves
from drivor_ros.training.objective import Objective
from drivor_ros.training.recipe import SAMPLE_RATE, Recipe
from drivor_ros.training.run_folder import RunFolder
from drivor_ros.training.schedule import rate_at
from drivor_ros.training.sources import Sources
from drivor_ros.training.speed_range import Range, covering
from drivor_ros.training.start import trained_config
from drivor_ros.training.state import State, damaged_state
from drivor_ros.training.student.agreement import AgainstTheTeacher
from drivor_ros.training.validation import AgainstTheDriver, Validation

_FEWEST_VALIDATIONS = 8  # in a run that keeps its best


class Trainer:
    """Every process learns. Only the main one validates and writes."""

    def __init__(
        self,
        objective: Objective,
        run: RunFolder,
        sources: Sources,
        inputs: Mapping[str, str],
        workers: int,
    ) -> None:
        """`inputs` are the fingerprints that a resumed run must have again."""
        self._objective, self._run, self._sources = objective, run, sources
        self._inputs, self._workers = inputs, workers
        self._recipe, self._accelerator = objective.recipe, sources.accelerator
        self._trained = {k: v for k, v in objective.named_parameters() if v.requires_grad}
        optimiser = _optimiser(self._trained.values(), self._recipe)
        self._losses, self._optimiser = self._accelerator.prepare(objective, optimiser)
        self._step = 0
        self._speeds: Range | None = None  # of the samples so far
        self._best: Best | None = None
        self._validation: Validation = AgainstTheDriver()
        if self._recipe.student:
            self._validation = AgainstTheTeacher()

    def restore(self) -> None:
        state = State.load(self._run.state)
        for name, fingerprint in state.inputs.items():
            if self._inputs.get(name) != fingerprint:
                raise DrivorError(
                    f"{self._run.path} cannot resume: {name} has changed since the run began. "
                    "Put back the old one, or start again with --overwrite"
                )
        if _shapes(state.parameters) != _shapes(self._trained):
            raise damaged_state(self._run.state)
        self._objective.load_state_dict(state.parameters, strict=False)
        self._optimiser.load_state_dict(state.optimiser)
        if self._accelerator.scaler and state.scaler:
            self._accelerator.scaler.load_state_dict(state.scaler)
        self._step, self._speeds = state.step, state.speeds
        self._best = Best(**state.best) if state.best else None

    def train(self) -> None:
        recipe, progress = self._recipe, self._sources.progress
        epoch = math.ceil(len(self._training_set(0)) / recipe.batch)
        steps = recipe.steps or epoch * (recipe.epochs or 0)
        validation_set = self._sources.validation_set(recipe) if recipe.validates else None
        validate_every = recipe.validate_every
        if recipe.keep_best:
            validate_every = min(validate_every, math.ceil(steps / _FEWEST_VALIDATIONS))

        task = progress.add_task("Training", total=steps, completed=self._step)
        # Each round of DAgger ends a stage, and the next stage has more samples.
        rounds = [each.step for each in recipe.dagger_rounds if each.step < steps]
        leads = self._accelerator.is_main_process
        with self._open_run() as record:
            if validation_set and recipe.keep_best and self._step == 0 and leads:
                record(0, self._validate(validation_set))
            for first, end in itertools.pairwise([0, *rounds, steps]):
                if self._step >= end:
                    continue
                for batches in self._loader(first, end):
                    metrics = self._learn(batches, steps)
                    loss = metrics["loss/total"]
                    progress.update(task, advance=1, description=f"Training, loss {loss:.2f}")
                    if not leads:
                        continue
                    record(self._step, metrics)
                    if validation_set and self._is_due(validate_every, steps):
                        record(self._step, self._validate(validation_set))
                    if self._is_due(recipe.save_every, end):
                        self._save()
        if self._best and leads:
            self._report(self._best)

    def _is_due(self, period: int, last_step: int) -> bool:
        return self._step % period == 0 or self._step == last_step

    def _open_run(self) -> contextlib.AbstractContextManager[Record]:
        """Only now that all the data is open does an earlier, unfinished attempt go."""
        if not self._accelerator.is_main_process:
            return contextlib.nullcontext(lambda step, metrics: None)
        if self._step == 0:
            self._run.clear()
            self._run.write_recipe(self._recipe)
            self._best = None
        return open_curves(self._run.curves, self._step + 1)

    def _training_set(self, step: int) -> Samples:
        planner = self._planner()
        return self._sources.training_set(
            self._recipe, step, lambda seen, profile: planner.plan(seen, profile).trajectory
        )

    def _loader(self, first: int, end: int) -> Iterator[list[Batch]]:
        recipe, samples = self._recipe, self._training_set(first)
        rank, processes = self._accelerator.process_index, self._accelerator.num_processes
        drawn = draw(len(samples), recipe.batch, recipe.seed, first, range(self._step, end))
        loader = DataLoader(
            Batches(samples, self._objective.network.config, recipe.device_batch),
            batch_size=None,
            sampler=(indices[rank::processes] for indices in drawn),
            num_workers=self._workers,
        )
        try:
            yield from loader
        except DrivorError as error:  # torch puts a worker's traceback before the message
            raise DrivorError(str(error).rpartition("DrivorError: ")[2].strip()) from None

    def _learn(self, batches: list[Batch], steps: int) -> dict[str, float]:
        """Takes one step, and returns its metrics."""
        # Seeded afresh, so that dropout needs no saved state to resume.
        rank = self._accelerator.process_index
        seeds = np.random.SeedSequence([self._recipe.seed, self._step, rank])
        torch.manual_seed(seeds.generate_state(1).item())
        try:
            losses = self._accumulate_gradients(batches, steps)
        except torch.OutOfMemoryError:
            raise DrivorError("the GPU's memory is full; lower the recipe's device_batch") from None
        rate = rate_at(self._step, steps, self._recipe)
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._step += 1
        self._note_speeds(batches)

        means = self._accelerator.reduce(torch.stack(list(losses.values())), "mean").tolist()
        metrics = {f"loss/{name}": mean for name, mean in zip(losses, means, strict=True)}
        return metrics | {"loss/total": sum(means), "schedule/rate": rate}

    def _accumulate_gradients(self, batches: list[Batch], steps: int) -> dict[str, Tensor]:
        """Returns each loss's mean over this process's samples."""
        accelerator = self._accelerator
        share = self._recipe.batch // accelerator.num_processes
        totals: dict[str, Tensor] = {}
        for batch in batches:
            last = batch is batches[-1]
            with contextlib.nullcontext() if last else accelerator.no_sync(self._losses):
                losses = self._losses(batch, self._step, steps)
                weight = len(batch.samples) / share
                accelerator.backward(weight * sum(losses.values()))
            totals = {k: totals.get(k, 0) + weight * loss.detach() for k, loss in losses.items()}
        return totals

    def _note_speeds(self, batches: list[Batch]) -> None:
        own = [sample.observation.ego.velocity[0] for batch in batches for sample in batch.samples]
        speeds = self._accelerator.gather(self._objective.tensor(own)).tolist()
        self._speeds = covering(self._speeds, (min(speeds), max(speeds)))

    def _validate(self, samples: Samples) -> dict[str, float]:
        each = (samples[index] for index in range(len(samples)))
        measured = self._validation.measure(self._planner(), each)
        listed = ", ".join(f"{name} {value:.3f}" for name, value in measured.metrics.items())
        self._sources.progress.console.print(f"Step {self._step}: {listed}")
        if self._recipe.keep_best:
            best = self._best
            self._best = best.after(self._step, measured) if best else Best.at_the_start(measured)
            if self._best is not best:
                self._save()
        return {f"validation/{name}": value for name, value in measured.metrics.items()}

    def _report(self, best: Best) -> None:
        bags = self._recipe.validation.bags or self._recipe.data.bags
        groups = np.arange(len(best.errors)) // (STRETCH * (bags.rate if bags else SAMPLE_RATE))
        self._sources.progress.console.print(best.report(self._validation.error_name, groups))

    def _network(self) -> DrivoR:
        network = folded(self._objective.network)
        if self._recipe.blank_cameras:  # so that it sees blank images whatever it is shown
            network.encoder.vit.patch_embed.proj.weight.zero_()
        return network

    def _planner(self) -> Planner:
        network = self._network()
        return Planner(network, str(network.queries.device), "eager", "fp32")

    def _save(self) -> None:
        if not all(tensor.isfinite().all() for tensor in self._trained.values()):
            raise DrivorError(f"training diverged at step {self._step}; lower the recipe's rate")
        # The model first: a state that says the run is over must not lie beside an older one.
        if not self._best or self._best.step == self._step:
            network = self._network()
            if self._speeds:
                network.config = trained_config(self._recipe, network.config, self._speeds)
            save_network(network, self._run.model)
        scaler = self._accelerator.scaler
        state = State(
            step=self._step,
            parameters={name: tensor.detach() for name, tensor in self._trained.items()},
            optimiser=self._optimiser.state_dict(),
            scaler=scaler.state_dict() if scaler else None,
            speeds=self._speeds,
            inputs=dict(self._inputs),
            best=vars(self._best) if self._best else None,
        )
        state.save(self._run.state)


def _optimiser(parameters: Iterable[Tensor], recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "soap":
        return Soap(parameters, 0.0, recipe.weight_decay, bf16_on_cpu(recipe))
    return torch.optim.AdamW(parameters, 0.0, weight_decay=recipe.weight_decay)


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
