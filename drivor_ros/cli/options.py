"""Options that several sub-commands share."""

from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.core.errors import DrivorError

Checkpoint = Annotated[str, typer.Option(help="A name from `drivor weights list`, or a file.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Backend = Annotated[str, typer.Option(help="auto, cuda_graph, openvino or eager.")]
Precision = Annotated[str, typer.Option(help="auto, fp32, fp16 or bf16.")]
ImageSize = Annotated[
    str | None,
    typer.Option(metavar="WxH", help="For an authors'-format file not made for 1148x672."),
]
ProfileName = Annotated[str, typer.Option(help="balanced, safe, ..., or one from --profiles-file.")]
ProfilesFile = Annotated[Path | None, typer.Option(help="YAML file of your own profiles.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal() and int(width) and int(height)):
        raise DrivorError(f"a size is written WIDTHxHEIGHT, such as 252x140; got '{text}'")
    return int(width), int(height)
