"""The `drivor` command. Each sub-command imports what it needs only when it runs."""

import logging
import sys

import typer

from drivor_ros.cli import (
    benchmark,
    compare,
    evaluate,
    explain,
    export,
    hugsim,
    options,
    plan,
    record,
    replay,
    train,
    tune,
    weights,
)
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.text import printable

# The pip extra that provides each optional module.
_EXTRAS = {
    "sim": ("joblib", "libsumo", "sumo", "sumolib", "moderngl", "numba", "shapely"),
    "train": ("accelerate", "peft", "tensorboard"),
    "export": ("onnx", "onnxruntime", "onnxscript"),
}

app = typer.Typer(
    help="DrivoR, a learned planner: four cameras in, 64 scored trajectories out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    plan.plan,
    replay.replay,
    compare.compare,
    explain.explain,
    tune.tune,
    record.record,
    train.train,
    evaluate.evaluate,
    hugsim.hugsim,
    export.export,
    benchmark.benchmark,
):
    app.command(cls=options.OnceEach)(command)
app.add_typer(weights.app, name="weights")


class _PlainText(logging.Formatter):
    """Warnings quote users' files."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainText())
    logging.basicConfig(handlers=[handler])
    try:
        app(prog_name="drivor")
    except DrivorError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {printable(cause)}")
    except ModuleNotFoundError as error:
        for extra, modules in _EXTRAS.items():
            if error.name in modules:
                sys.exit(
                    f"error: this needs {error.name}; in the checkout: pip install '.[{extra}]'"
                )
        raise
