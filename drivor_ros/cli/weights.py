from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.cli import options
from drivor_ros.core.text import printable

app = typer.Typer(help="List, download and convert checkpoints.", no_args_is_help=True)


@app.command("list", cls=options.OnceEach)
def list_() -> None:
    """Show the checkpoints that go by name."""
    from drivor_ros.model.releases import catalogue

    print(catalogue())


@app.command(cls=options.OnceEach)
def download(name: Annotated[str, typer.Argument()] = "navsim_v1") -> None:
    """Fetch a released checkpoint into the cache, and print its path."""
    from drivor_ros.model.releases import locate

    print(printable(locate(name)))


@app.command(cls=options.OnceEach)
def convert(
    checkpoint: Annotated[str, typer.Argument(help="A name, or a file in the authors' format.")],
    out: Annotated[Path, typer.Argument(help="The .safetensors file to write.")],
    image_size: options.ImageSize = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a checkpoint in this package's self-describing format."""
    from drivor_ros.core.files import claim_output
    from drivor_ros.model.checkpoint import load_network, save_network
    from drivor_ros.model.releases import checkpoint_path

    with claim_output(out, overwrite, [checkpoint_path(checkpoint)]):
        save_network(load_network(checkpoint, options.parse_size(image_size)), out)
    print(printable(out))
