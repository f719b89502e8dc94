from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import bag_options, options
from drivor_ros.core.startup import long_lived


def replay(
    context: typer.Context,
    bags: Annotated[
        list[Path], typer.Argument(help="Bag folders, or .mcap, .db3 or ROS 1 .bag files.")
    ],
    out: Annotated[
        Path, typer.Option(help="The results' folder; of several bags, one each in it.")
    ],
    overwrite: options.Overwrite = False,
    start: bag_options.Start = None,
    end: bag_options.End = None,
    rate: bag_options.Rate = None,
    checkpoint: options.Checkpoint = "navsim_v1",
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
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
    """Plan through a recorded drive, and report how the plans compare with the driver."""
    with long_lived():
        from drivor_ros.core.files import config_file
        from drivor_ros.replay.batch import replay_bags

    setup = bag_options.bag_setup(options.given(context))
    replay_bags(bags, out, setup, overwrite, config_file(params_file) if params_file else None)
