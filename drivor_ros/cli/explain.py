from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import bag_options, options
from drivor_ros.core.startup import long_lived

_SEARCH = 10.0  # seconds after --at in which a frame is sought


def explain(
    context: typer.Context,
    bag: Annotated[Path, typer.Argument(help="A bag's folder, or a .mcap, .db3 or .bag file.")],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("explain.html"),
    overwrite: options.Overwrite = False,
    json: options.Json = False,
    start: Annotated[
        float, typer.Option("--at", "--start", help="Seconds from the bag's start.")
    ] = 0.0,
    end: Annotated[float | None, typer.Option(help="Go on until this time.")] = None,
    rate: Annotated[
        float, typer.Option(help="With --end: at most this many frames a second.")
    ] = 2.0,
    checkpoint: options.Checkpoint = "navsim_v1",
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    device: options.Device = "auto",
    image_size: options.ImageSize = None,
    refine: options.Refine = 0,
    cameras: options.Cameras = options.ALL_CAMERAS,
    params_file: bag_options.ParamsFile = None,
    front: bag_options.Topic = None,
    back: bag_options.Topic = None,
    left: bag_options.Topic = None,
    right: bag_options.Topic = None,
    odom: bag_options.Topic = None,
    route: bag_options.Topic = None,
    calibration: bag_options.Calibration = None,
    command: bag_options.Command = None,
    assignments: bag_options.Assignments = None,
) -> None:
    """Show what the network looks at in a frame or a stretch of a bag, and why its winner wins."""
    with long_lived():
        from drivor_ros.core.files import config_file
        from drivor_ros.replay.explain.run import explain_bag

    until = start + _SEARCH if end is None else end
    setup = bag_options.bag_setup(
        options.given(context), end=until, rate=rate, backend="eager", precision="fp32"
    )
    other_inputs = [config_file(params_file)] if params_file else []
    one_frame = end is None
    explain_bag(bag, out, setup, one_frame, overwrite, as_json=json, other_inputs=other_inputs)
