from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import options


def export(
    out: Annotated[Path, typer.Argument(help="The .onnx file to write.")],
    checkpoint: options.Checkpoint = "navsim_v1",
    image_size: options.ImageSize = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the network as ONNX, checked against the reference path in ONNX Runtime."""
    from drivor_ros.core.files import refuse_to_overwrite
    from drivor_ros.model.checkpoint import load_network
    from drivor_ros.planning.export import export_onnx

    refuse_to_overwrite(out, overwrite)
    deviation = export_onnx(load_network(checkpoint, options.parse_size(image_size)), out)
    print(f"{out}: within {deviation.metres:.1e} m and {deviation.subscore:.1e} of the reference")
