from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import options
from drivor_ros.core.arguments import once_each


def train(
    context: typer.Context,
    recipe: Annotated[
        str,
        typer.Argument(
            help="finetune, distill, distill_small, demo, navsim_v1, navsim_v2, or a file."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The run's folder; model.safetensors appears in it.")],
    bag: Annotated[
        list[Path] | None, typer.Option(help="A bag to learn from; may be repeated.")
    ] = None,
    cameras: options.Cameras = options.ALL_CAMERAS,
    change: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe; may be repeated."),
    ] = None,
    samples: Annotated[
        Path | None, typer.Option(help="Where samples are stored, if not in OUT/samples.")
    ] = None,
    workers: Annotated[
        int, typer.Option(min=0, max=256, help="Extra processes that load samples.")
    ] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from the last save.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, fine-tune or distil. For several processes: torchrun -m drivor_ros.cli train ..."""
    from drivor_ros.training.recipe import load_recipe, parse_change, recipe_path

    changes = once_each(map(parse_change, change or []))
    if bag:
        changes["data.bags.paths"] = [str(path) for path in bag]
    if "cameras" in options.given(context):
        changes["data.bags.cameras"] = list(options.parse_cameras(cameras))
    checked = load_recipe(recipe, changes)

    from drivor_ros.training import run

    run.train(
        checked,
        out,
        samples=samples,
        workers=workers,
        resume=resume,
        overwrite=overwrite,
        recipe_file=recipe_path(recipe),
    )
