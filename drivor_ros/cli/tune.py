from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import options


def tune(
    results: Annotated[
        list[Path], typer.Argument(help="Folders that `drivor replay` wrote with one checkpoint.")
    ],
    out: Annotated[Path, typer.Option(help="The profiles file to write.")] = Path("profiles.yaml"),
    name: Annotated[str, typer.Option(help="The profile's name in it.")] = "tuned",
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Fit a profile's six weights to the driver of replayed drives. The network does not run."""
    from drivor_ros.analysis.tune_report import tune_profile

    tune_profile(results, out, name, overwrite, json)
