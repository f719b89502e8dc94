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
    bag: Annotated[
        list[Path] | None, typer.Option(help="Instead of the simulator; may be repeated.")
    ] = None,
    params_file: Annotated[
        Path | None, typer.Option(help="The node's parameter file, for --bag.")
    ] = None,
    navsim: Annotated[
        Path | None, typer.Option(help="Instead of the simulator: a NAVSIM metric cache.")
    ] = None,
    interval: driver.Interval = 0.5,
    video: Annotated[Path | None, typer.Option(help="Film the first drive into an .mp4.")] = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    image_size: options.ImageSize = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Measure a model's plans on recorded moments or, with --closed-loop, how well it drives."""
    from drivor_ros.core.errors import DrivorError

    seeds = range(seed, seed + episodes)
    if closed_loop:
        from drivor_ros.analysis.closed_loop_report import print_drives, run_drives
        from drivor_ros.core.files import refuse_to_overwrite
        from drivor_ros.sim.episode import steps_in

        if bag or navsim:
            raise DrivorError("a recording cannot react: drop --closed-loop, or --bag and --navsim")
        steps_in(interval)
        if video:
            refuse_to_overwrite(video, overwrite)
            if video.suffix.lower() != ".mp4":
                raise DrivorError(f"the video's name must end in .mp4; got {video}")
        name, chosen = driver.choose(
            policy, checkpoint, profile, profiles_file, device, backend, precision, image_size
        )
        print_drives(name, run_drives(chosen, seeds, interval, video), json)
        return

    if policy or video:
        raise DrivorError("--policy and --video need --closed-loop")
    if not checkpoint:
        raise DrivorError("pass --checkpoint, such as demo")
    if bag and navsim:
        raise DrivorError("choose one of --bag and --navsim")

    from drivor_ros.analysis import open_loop, open_loop_report
    from drivor_ros.core.settings_file import load_settings
    from drivor_ros.planning import Planner

    profiles = open_loop_report.profiles_to_compare(profile, profiles_file)
    settings = load_settings(params_file)
    planner = Planner.load(checkpoint, device, backend, precision, options.parse_size(image_size))
    if bag:
        samples = open_loop_report.recorded(bag, settings, planner.config)
    elif navsim:
        samples = open_loop_report.from_navsim(navsim)
    else:
        samples = open_loop_report.simulated(seeds, planner.config)
    result = open_loop.evaluate(planner, samples, profiles)
    open_loop_report.print_open_loop(checkpoint, result, json)
