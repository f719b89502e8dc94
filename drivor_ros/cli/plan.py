import contextlib
from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import options
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.startup import long_lived


def plan(
    images: Annotated[
        list[Path],
        typer.Argument(help="Image files: front, back, left and right, or as --cameras lists."),
    ],
    speed: Annotated[float, typer.Option(help="Forward, in m/s.")],
    acceleration: Annotated[float, typer.Option(help="Forward, in m/s².")] = 0.0,
    lateral_speed: Annotated[float, typer.Option(help="To the left, in m/s.")] = 0.0,
    lateral_acceleration: Annotated[float, typer.Option(help="To the left, in m/s².")] = 0.0,
    command: Annotated[str, typer.Option(help="left, straight or right.")] = "straight",
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    refine: options.Refine = 0,
    cameras: options.Cameras = options.ALL_CAMERAS,
    calibration: Annotated[
        str, typer.Option(help="A calibration file, or nuscenes; the training rig if left out.")
    ] = "",
    checkpoint: options.Checkpoint = "navsim_v1",
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    image_size: options.ImageSize = None,
    out: Annotated[Path | None, typer.Option(help="Draw the plans into this image file.")] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Plan once, from the cameras' images and the vehicle's motion."""
    with long_lived():
        from drivor_ros.control.gate import Gate
        from drivor_ros.core.files import claim_output
        from drivor_ros.core.profile_file import load_profiles
        from drivor_ros.core.profiles import find_profile
        from drivor_ros.core.records import Command, EgoState, Observation
        from drivor_ros.core.vehicle import Vehicle
        from drivor_ros.inputs.calibration.file import calibration_files
        from drivor_ros.inputs.health.content import unusable_images
        from drivor_ros.inputs.health.thumbnails import Thumbnails
        from drivor_ros.inputs.images.files import read_images, rig_of_images
        from drivor_ros.model.releases import checkpoint_path
        from drivor_ros.planning import Planner
        from drivor_ros.viz.overlay import as_images
        from drivor_ros.viz.plan_report import (
            check_image_path,
            lone_decision,
            print_plan,
            save_image,
        )

    names = options.parse_cameras(cameras)
    if len(images) != len(names):
        raise DrivorError(
            f"got {len(images)} images for the cameras {', '.join(names)}; give one for each, "
            "in that order, or name yours with --cameras"
        )
    chosen_profile = find_profile(profile, profiles=load_profiles(profiles_file))
    ego = EgoState((speed, lateral_speed), (acceleration, lateral_acceleration))
    turn, size = Command.named(command), options.parse_size(image_size)
    inputs = [*images, *calibration_files(calibration), checkpoint_path(checkpoint), profiles_file]
    if out:
        check_image_path(out)

    with claim_output(out, overwrite, inputs) if out else contextlib.nullcontext():
        seen = read_images(dict(zip(names, images, strict=True)))
        planner = Planner.load(checkpoint, device, backend, precision, size, names)
        rig = planner.config.rig
        observation = Observation(seen, ego, turn, rig_of_images(seen, calibration, rig))
        prepared = planner.prepare(observation)
        result = planner.plan_prepared(prepared, observation, chosen_profile, refine)
        findings = unusable_images(Thumbnails.of(seen))
        verdict = Gate(planner.config, Vehicle()).judge(
            lone_decision(result, observation), findings
        )
        print_plan(verdict, as_json=json)
        if out:
            save_image(out, as_images(prepared, planner.cameras), rig, verdict)
