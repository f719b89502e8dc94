"""One training run, from its recipe to its checkpoint."""

import contextlib
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_folder
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.core.text import printable
from drivor_ros.model.checkpoint import load_network
from drivor_ros.training.aids.objective import objective_for
from drivor_ros.training.inputs import input_files, input_fingerprints
from drivor_ros.training.recipe import Recipe
from drivor_ros.training.run_folder import RunFolder
from drivor_ros.training.sources import Sources
from drivor_ros.training.start import starting_network
from drivor_ros.training.student.agreement import speed_report
from drivor_ros.training.student.network import student_of
from drivor_ros.training.trainer import Trainer

_PATIENCE = timedelta(hours=12)  # one process may read a long bag while the others wait


def train(
    recipe: Recipe,
    out: Path,
    *,
    samples: Path | None = None,
    workers: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    recipe_file: Path | None = None,
) -> Path:
    """Returns the checkpoint. Under a launcher, call it in every process."""
    inputs = input_files(recipe)
    if recipe_file:
        inputs.append(recipe_file)
    home, accelerator = RunFolder(out), _accelerator(recipe)
    leads = accelerator.is_main_process
    console = Console(stderr=True, quiet=not leads, highlight=False, markup=False, soft_wrap=True)
    with claim_folder(out) if leads else contextlib.nullcontext():
        accelerator.wait_for_everyone()
        run = home.folder_for(recipe, resume, overwrite, inputs)
        resumes = resume and run.state.exists()
        with accelerator.local_main_process_first():  # so that the weights are downloaded once
            network = starting_network(recipe)
        fingerprints = input_fingerprints(recipe, network)
        config, teacher = network.config, None
        if recipe.student:
            teacher, network = network.to(accelerator.device), student_of(network, recipe.student)
        objective = objective_for(network, recipe)
        accelerator.wait_for_everyone()
        if leads and run == home:
            run.write_recipe(recipe)  # from now on the folder is known as a run's
        if run != home:
            console.print(f"Saving into {printable(run.path)} until the old run can be replaced")

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console) as progress:
            run_key = fingerprint(fingerprints)
            folder = samples or home.samples
            sources = Sources(folder, config, run_key, accelerator, progress, teacher)
            trainer = Trainer(objective, run, sources, fingerprints, workers)
            if resumes:
                trainer.restore()
            trainer.train()
        accelerator.wait_for_everyone()
        if leads and run != home:
            home.replace_with(run)
    accelerator.end_training()
    if teacher and leads:
        console.print(speed_report(teacher, load_network(home.model)))
    console.print(f"The checkpoint is {printable(home.model)}")
    return home.model


def _accelerator(recipe: Recipe) -> Accelerator:
    on_cpu = not torch.cuda.is_available()
    accelerator = Accelerator(
        cpu=on_cpu,
        mixed_precision="no" if on_cpu or recipe.precision == "fp32" else recipe.precision,
        kwargs_handlers=[InitProcessGroupKwargs(timeout=_PATIENCE)],
    )
    if recipe.batch % accelerator.num_processes:
        raise DrivorError(
            f"a batch of {recipe.batch} cannot be shared by {accelerator.num_processes} processes"
        )
    return accelerator
