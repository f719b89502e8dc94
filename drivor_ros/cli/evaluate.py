import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivor_ros.cli import driver, options
from drivor_ros.core.errors import DrivorError

if TYPE_CHECKING:
    from drivor_ros.analysis.open_loop_cases import Case
    from drivor_ros.core.rig import Rig
    from drivor_ros.core.settings import Settings
    from drivor_ros.model.config import ModelConfig
    from drivor_ros.sim.chain import Setup

_FAULTS = "covered_camera, frozen_camera, swapped_cameras, frozen_odometry or lost_plans"
_MAX_DELAY = 2.0  # seconds; half of a plan
# The rest of a parameter file describes the user's sensors and vehicle, not the simulator's.
_CLOSED_LOOP_PARAMETERS = (
    "hysteresis",
    "max_plan_age",
    "max_speed",
    "max_acceleration",
    "max_braking",
    "max_steering_angle",
    "max_steering_rate",
)


def evaluate(
    context: typer.Context,
    closed_loop: Annotated[
        bool, typer.Option("--closed-loop", help="Drive whole routes in the simulator.")
    ] = False,
    checkpoint: Annotated[
        list[str] | None,
        typer.Option(help="demo, another name, or a file. Repeat it to compare with the first."),
    ] = None,
    policy: driver.PolicyName = None,
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many drives.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The first drive's; the next count up.")] = 0,
    bag: Annotated[
        list[Path] | None, typer.Option(help="Instead of the simulator; may be repeated.")
    ] = None,
    params_file: Annotated[
        Path | None, typer.Option(help="The node's parameter file, for --bag or --closed-loop.")
    ] = None,
    navsim: Annotated[
        Path | None, typer.Option(help="Instead of the simulator: a NAVSIM metric cache.")
    ] = None,
    calibration: driver.Calibration = None,
    cameras: options.Cameras = options.ALL_CAMERAS,
    refine: options.Refine = 0,
    interval: Annotated[
        float | None,
        typer.Option(help="Simulated seconds between plans: 0.5, or with --fault 0.1."),
    ] = None,
    delay: Annotated[float, typer.Option(help="Simulated seconds from image to plan.")] = 0.0,
    fault: Annotated[str | None, typer.Option(help=f"Begins on the way: {_FAULTS}.")] = None,
    direct: Annotated[
        bool, typer.Option("--direct", help="Drive without input checks, gate and follower.")
    ] = False,
    candidate: Annotated[
        int | None, typer.Option(min=0, help="Always drive this one, whatever the scorer says.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Drives at a time; by default one on each core.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Film the first drive into an .mp4.")] = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    image_size: options.ImageSize = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Measure a model's plans on recorded moments or, with --closed-loop, how well it drives."""
    from drivor_ros.core.settings_file import load_settings

    seeds, typed = range(seed, seed + episodes), options.given(context)
    overrides: dict[str, object] = {
        name: typed[name] for name in ("cameras", "refine", "calibration") if name in typed
    }
    settings = load_settings(params_file).updated(overrides)
    checkpoints, size = checkpoint or [], options.parse_size(image_size)
    if closed_loop:
        if bag or navsim:
            raise DrivorError("a recording cannot react: drop --closed-loop, or --bag and --navsim")
        if policy and calibration:
            raise DrivorError(f"--calibration needs a model; the {policy} policy uses no camera")
        if video and len(checkpoints) > 1:
            raise DrivorError("--video films one checkpoint; drop it, or give only one")
        first = next(iter(checkpoints), None)
        load = driver.Driver(
            *(policy, first, profile, profiles_file, device, backend, precision, image_size),
            cameras=settings.cameras,
            refine=settings.refine,
            # Whatever --jobs is: sums differ in their last bits with the number of threads.
            threads=1,
            rig=_rig(calibration, settings),
            candidate=candidate,
        )
        setup = _setup(interval, delay, fault, direct, settings)

        from drivor_ros.analysis.closed_loop_report import print_drives, run_drives
        from drivor_ros.analysis.paired_drives import print_paired_drives

        if len(checkpoints) > 1:
            _check_loadable(checkpoints[1:], size)
            loads = [replace(load, checkpoint=name) for name in checkpoints]
            drives = [run_drives(each, seeds, setup, jobs) for each in loads]
            print_paired_drives(checkpoints, drives, json)
            return
        with _claim_video(video, overwrite, first, [profiles_file, params_file], calibration):
            print_drives(load.name, run_drives(load, seeds, setup, jobs, video), json)
        return

    if policy or video or fault or delay or direct or jobs or candidate is not None:
        raise DrivorError(
            "--policy, --video, --fault, --delay, --direct, --candidate and --jobs "
            "need --closed-loop"
        )
    if not checkpoints:
        raise DrivorError("pass --checkpoint, such as demo")
    cases = _cases(seeds, bag, navsim, calibration, settings)

    from drivor_ros.analysis import open_loop, open_loop_report, paired_samples
    from drivor_ros.planning import Planner

    profiles = open_loop_report.profiles_to_compare(profile, profiles_file)
    _check_loadable(checkpoints[1:], size)
    planners = (
        Planner.load(name, device, backend, precision, size, cameras=settings.cameras)
        for name in checkpoints
    )
    if len(checkpoints) > 1:
        measured = [
            paired_samples.measure(planner, cases(planner.config), profiles[0], settings.refine)
            for planner in planners
        ]
        paired_samples.print_paired_samples(checkpoints, measured, json)
        return
    (planner,) = planners
    samples = (sample for _, sample in cases(planner.config))
    result = open_loop.evaluate(planner, samples, profiles, settings.refine)
    open_loop_report.print_open_loop(checkpoints[0], result, json)


def _cases(
    seeds: Sequence[int],
    bags: list[Path] | None,
    navsim: Path | None,
    calibration: str | None,
    settings: "Settings",
) -> "Callable[[ModelConfig], Iterable[Case]]":
    """Each model gets the same moments, with images that suit it."""
    from drivor_ros.analysis import open_loop_cases

    if bags and navsim:
        raise DrivorError("choose one of --bag and --navsim")
    if navsim and calibration:
        raise DrivorError("NAVSIM's images have their own calibration; drop --calibration")
    if bags:
        return lambda config: open_loop_cases.recorded(config, bags, settings)
    if navsim:
        return lambda _: open_loop_cases.from_navsim(navsim)
    rig = _rig(calibration, settings)
    return lambda config: open_loop_cases.simulated(config, seeds, rig)


def _check_loadable(checkpoints: Sequence[str], size: tuple[int, int] | None) -> None:
    """A mistake in a later checkpoint should not wait until the first has been measured."""
    from drivor_ros.model.checkpoint import load_network

    for checkpoint in checkpoints:
        load_network(checkpoint, size)


def _rig(calibration: str | None, settings: "Settings") -> "Rig | None":
    if calibration is None:
        return None
    from drivor_ros.sim.rigs import load_rig

    return load_rig(calibration, rear_axle_offset=settings.rear_axle_offset)


def _setup(
    interval: float | None, delay: float, fault: str | None, direct: bool, given: "Settings"
) -> "Setup":
    from drivor_ros.core.records import POSE_INTERVAL
    from drivor_ros.core.settings import Settings
    from drivor_ros.oracle.scene import DT
    from drivor_ros.sim.chain import Setup
    from drivor_ros.sim.episode import steps_in
    from drivor_ros.sim.faults import FaultKind

    if direct and (fault or delay):
        raise DrivorError("--fault and --delay need the follower; drop --direct")
    if not 0 <= delay <= _MAX_DELAY:
        raise DrivorError(f"--delay must be from 0 to {_MAX_DELAY:g} seconds; got {delay}")
    if interval is None:
        # How soon a fault is seen depends on the frame rate, so it gets the node's usual 10 Hz.
        interval = DT if fault else POSE_INTERVAL
    steps_in(interval)
    taken = {name: getattr(given, name) for name in ("cameras", *_CLOSED_LOOP_PARAMETERS)}
    kind = FaultKind.named(fault) if fault else None
    return Setup(interval, delay, kind, Settings(**taken), direct)


def _claim_video(
    video: Path | None,
    overwrite: bool,
    checkpoint: str | None,
    files: list[Path | None],
    calibration: str | None,
) -> contextlib.AbstractContextManager[None]:
    from drivor_ros.core.files import claim_output
    from drivor_ros.inputs.calibration.file import calibration_files
    from drivor_ros.model.releases import checkpoint_path

    if not video:
        return contextlib.nullcontext()
    if video.suffix.lower() != ".mp4":
        raise DrivorError(f"the video's name must end in .mp4; got {video}")
    files = [*files, *calibration_files(calibration or "")]
    return claim_output(video, overwrite, [checkpoint and checkpoint_path(checkpoint), *files])
