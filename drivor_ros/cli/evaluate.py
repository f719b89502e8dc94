from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import driver, options


def evaluate(
    closed_loop: Annotated[
        bool, typer.Option("--closed-loop", help="Drive whole routes in the simulator.")
    ] = False,
    checkpoint: driver.Checkpoint = None,
    policy: driver.PolicyName = None,
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many drives.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The first drive's; the next count up.")] = 0,
    interval: driver.Interval = 0.5,
    video: Annotated[Path | None, typer.Option(help="Film the first drive into an .mp4.")] = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    image_size: options.ImageSize = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Measure how well a model, or a built-in policy, drives."""
    from drivor_ros.analysis.closed_loop_report import print_drives, run_drives
    from drivor_ros.core.errors import DrivorError
    from drivor_ros.core.files import refuse_to_overwrite
    from drivor_ros.sim.episode import steps_in

    if not closed_loop:
        raise DrivorError("pass --closed-loop")
    steps_in(interval)
    if video:
        refuse_to_overwrite(video, overwrite)
        if video.suffix.lower() != ".mp4":
            raise DrivorError(f"the video's name must end in .mp4; got {video}")
    name, chosen = driver.choose(
        policy, checkpoint, profile, profiles_file, device, backend, precision, image_size
    )
    print_drives(name, run_drives(chosen, range(seed, seed + episodes), interval, video), json)
