from typing import Annotated

import typer

from drivor_ros.cli import options


def benchmark(
    checkpoint: options.Checkpoint = "random",
    device: options.Device = "auto",
    image_size: options.ImageSize = None,
    frame_size: Annotated[str, typer.Option(metavar="WxH", help="Of the cameras.")] = "1920x1080",
    runs: Annotated[
        int | None, typer.Option(min=1, help="Plans timed on each path; 200 on a GPU, 3 on a CPU.")
    ] = None,
    every_path: Annotated[
        bool, typer.Option("--all", help="Also time the paths that are not the default.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Time pixels to plan, beside the way that the authors run the model."""
    from drivor_ros.benchmark.planner_paths import benchmark_paths
    from drivor_ros.benchmark.table import print_report
    from drivor_ros.model.checkpoint import load_network

    frame = options.parse_size(frame_size)
    assert frame
    network = load_network(checkpoint, options.parse_size(image_size))
    print_report(benchmark_paths(network, device, frame, runs, every_path), as_json=json)
