"""Tests the CUDA path, times it and tries each candidate change, within a limit of time.

python -m drivor_ros.benchmark.gpu_survey survey.json
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from drivor_ros.benchmark.gpu_steps import STEPS, Result, Setup, describe_machine
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path, claim_output, scratch_folder
from drivor_ros.model.releases import checkpoint_path

_STEP_SECONDS = 180.0  # so that one step that hangs leaves time for the others
_LOG_LENGTH = 3000  # characters kept from the end of a failed step's output


def survey(setup: Setup, steps: Sequence[str], seconds: float, out: Path) -> dict[str, Result]:
    """`out` is written after each step, so it holds what was found even if this is killed."""
    deadline = time.monotonic() + seconds
    report = {"machine": describe_machine(setup), "setup": asdict(setup)}
    for name in steps:
        started = time.monotonic()
        result = _run_apart(name, setup, min(_STEP_SECONDS, deadline - started))
        report[name] = result | {"step_s": round(time.monotonic() - started, 1)}
        with atomic_path(out) as partial:
            partial.write_text(json.dumps(report, indent=1))
        print(f"{name}: {_summary(report[name])}", flush=True)
    return report


def _run_apart(name: str, setup: Setup, seconds: float) -> Result:
    """After a failed capture or kernel, CUDA may be of no more use to the process."""
    if seconds <= 0:
        return {"error": "no time was left"}
    with scratch_folder() as folder:
        result, log = folder / "result.json", folder / "log"
        command = [sys.executable, "-m", "drivor_ros.benchmark.gpu_steps", name]
        try:
            with log.open("wb") as output:
                ended = subprocess.run(
                    [*command, json.dumps(asdict(setup)), str(result)],
                    stdout=output,
                    stderr=output,
                    timeout=seconds,
                    env=os.environ | {"HF_HUB_OFFLINE": "1"},
                )
            error = f"it ended with status {ended.returncode}"
        except subprocess.TimeoutExpired:
            error = f"it was stopped after {seconds:.0f} s"
        if result.exists():
            return json.loads(result.read_text())
        return {"error": error, "log": log.read_text(errors="replace")[-_LOG_LENGTH:]}


def _summary(result: Result) -> str:
    figures = {name: value for name, value in result.items() if isinstance(value, float)}
    facts = {name: result[name] for name in ("error", "passed", "within_limits") if name in result}
    return json.dumps(facts | {name: round(value, 4) for name, value in figures.items()})


def main(
    out: Annotated[Path, typer.Argument(help="The JSON file to write.")],
    checkpoint: Annotated[str, typer.Option(help="A model's name, or a file.")] = Setup.checkpoint,
    device: Annotated[str, typer.Option(help="cuda or cuda:N.")] = Setup.device,
    runs: Annotated[int, typer.Option(min=1, help="Plans timed on each path.")] = Setup.runs,
    seconds: Annotated[float, typer.Option(min=1, help="For all the steps together.")] = 560,
    step: Annotated[
        list[str] | None, typer.Option(help=f"Only this one; may be repeated: {', '.join(STEPS)}.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Test the CUDA path, time it, and try each candidate change to it."""
    try:
        if unknown := set(step or ()) - set(STEPS):
            raise DrivorError(f"unknown step '{min(unknown)}'; choose from {', '.join(STEPS)}")
        with claim_output(out, overwrite, [checkpoint_path(checkpoint)]):
            survey(Setup(checkpoint, device, runs=runs), step or STEPS, seconds, out)
    except DrivorError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    typer.run(main)
