from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import driver, options
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.text import printable

_USUAL_SIZE = (640, 360)


def record(
    out: Annotated[Path, typer.Argument(help="The bag's folder, which must not exist yet.")],
    seed: Annotated[int, typer.Option(min=0, help="The town and its traffic.")] = 0,
    junctions: Annotated[int, typer.Option(help="On the route; each adds about 25 s.")] = 2,
    seconds: Annotated[float | None, typer.Option(min=0.1, help="Stop after this long.")] = None,
    camera_size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="Of the images: the calibration's, or else 640x360."),
    ] = None,
    calibration: driver.Calibration = None,
    raw: Annotated[bool, typer.Option("--raw", help="Write Image instead of JPEG.")] = False,
    checkpoint: driver.Checkpoint = None,
    policy: driver.PolicyName = None,
    profile: options.ProfileName = "balanced",
    profiles_file: options.ProfilesFile = None,
    refine: options.Refine = 0,
    interval: driver.Interval = 0.5,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    image_size: options.ImageSize = None,
) -> None:
    """Write a drive in the simulator as an MCAP bag. The expert drives unless told otherwise."""
    from drivor_ros.core.files import claim_output
    from drivor_ros.sim.cameras import Cameras
    from drivor_ros.sim.episode import Episode
    from drivor_ros.sim.recording import record_drive

    if out.resolve().exists():
        raise DrivorError(f"{out} exists; choose another name")
    size = options.parse_size(camera_size)
    if calibration is None:
        rig, cameras = None, Cameras(size or _USUAL_SIZE)
    else:
        from drivor_ros.sim.rigs import load_rig

        rig = load_rig(calibration, size or _USUAL_SIZE)
        cameras = Cameras(size, rig)
    episode = Episode(seed, junctions)
    policy = policy if policy or checkpoint else "expert"
    load = driver.Driver(
        *(policy, checkpoint, profile, profiles_file, device, backend, precision, image_size),
        refine=refine,
        rig=rig,
    )
    with claim_output(out, overwrite=False):
        record_drive(out, episode, cameras, load(), interval, seconds, compressed=not raw)
    ending = episode.outcome.value if episode.outcome else "stopped"
    print(f"Wrote {printable(out)}: {episode.time:.1f} s of seed {seed}, {ending}")
