"""Options that several sub-commands share."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from drivor_ros.core.arguments import given_twice
from drivor_ros.core.errors import DrivorError

ALL_CAMERAS = "front,back,left,right"


class OnceEach(TyperCommand):
    """Refuses a repeated option that takes one value, of which Typer would keep the last."""

    # The context's class is Click's or, in newer releases, private to Typer.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(typed).items():
            if (
                times > 1
                and isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
            ):
                raise DrivorError(given_twice(option.opts[0]))
        return super().parse_args(ctx, args)


def in_panel(
    panel: str, description: str, *names: str, metavar: str | None = None, min: int | None = None
) -> object:
    """An option that --help lists under that heading."""
    return typer.Option(*names, help=description, rich_help_panel=panel, metavar=metavar, min=min)


Checkpoint = Annotated[str, in_panel("Model", "A name from `drivor weights list`, or a file.")]
Device = Annotated[str, in_panel("Model", "auto, cpu, cuda or cuda:N.")]
Backend = Annotated[str, in_panel("Model", "auto, cuda_graph, openvino, onnxruntime or eager.")]
Precision = Annotated[str, in_panel("Model", "auto, fp32, fp16 or bf16.")]
ImageSize = Annotated[
    str | None,
    in_panel("Model", "For an authors'-format file not made for 1148x672.", metavar="WxH"),
]
ProfileName = Annotated[str, in_panel("Model", "balanced, safe, ..., or one from --profiles-file.")]
ProfilesFile = Annotated[Path | None, in_panel("Model", "YAML file of your own profiles.")]
Refine = Annotated[
    int, in_panel("Model", "Rounds of search for a better plan than the winner; 0 is off.", min=0)
]
Cameras = Annotated[
    str, in_panel("Model", "Those that the vehicle has, such as front,left,right.", metavar="NAMES")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def given(context: typer.Context) -> dict[str, Any]:
    """The parameters that the user typed. A parameter file outranks the defaults of the rest."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return {
        name: context.params[name]
        for name, source in sources.items()
        if source and source.name != "DEFAULT"
    }


def parse_cameras(text: str) -> tuple[str, ...]:
    """In the order given."""
    from drivor_ros.core.records import checked_cameras

    names = tuple(re.findall(r"[^][\s,'\"]+", text))
    checked_cameras(names)
    return names


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal() and int(width) and int(height)):
        raise DrivorError(f"a size is written WIDTHxHEIGHT, such as 252x140; got '{text}'")
    return int(width), int(height)
