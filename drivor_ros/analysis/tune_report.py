"""Runs `drivor tune`: fits a profile, writes its file and prints how well it does."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path

import yaml
from rich.console import Console
from rich.table import Column, Table

from drivor_ros.analysis.tune import BASE, Driving, Fit, Frames, fit
from drivor_ros.analysis.tune_frames import gather, replay_folders
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path, claim_output
from drivor_ros.core.profiles import CUSTOM, PROFILES, SUBSCORES
from drivor_ros.core.text import printable
from drivor_ros.replay.folder import JOURNAL, OUTPUTS

_SHOWN = ("balanced", "safe", "comfort", "aggressive")
_COLUMNS = {"ADE": ".3f", "FDE": ".3f", "speed": ".2f", "nc": ".3f", "dac": ".3f", "ddc": ".3f"}


def tune_profile(
    results: Sequence[Path], out: Path, name: str, overwrite: bool, as_json: bool
) -> None:
    if name in PROFILES or name == CUSTOM:
        raise DrivorError(f"'{name}' is a built-in profile; give yours another --name")
    if not name.strip():
        raise DrivorError("--name must not be empty")
    folders = replay_folders(results)
    inputs = [folder / file for folder in folders for file in (JOURNAL, *OUTPUTS)]
    with claim_output(out, overwrite, inputs):
        frames = gather(folders)
        fitted = fit(frames)
        weights = dict(zip(SUBSCORES, fitted.weights, strict=True))
        line = yaml.safe_dump(
            {name: weights}, default_flow_style=None, sort_keys=False, allow_unicode=True, width=200
        )
        with atomic_path(out) as partial:
            partial.write_text(line, encoding="utf-8")
    built_in = {key: Driving.of(frames, frames.winners(PROFILES[key])) for key in _SHOWN}
    if as_json:
        report = {
            "name": name,
            "weights": weights,
            "helps": fitted.helps,
            "frames": len(frames.fold),
            "held_out": asdict(fitted.held_out),
            "ade": asdict(fitted.ade),
            "profiles": {key: asdict(driving) for key, driving in built_in.items()},
            "driver_speed": float(frames.driver_speed.mean()),
        }
        print(json.dumps(report))
        return
    _print_table(frames, {**built_in, "fitted, held out": fitted.held_out})
    print(_verdict(fitted))
    usage = shlex.join(["--profiles-file", str(out), "--profile", name])
    print(printable(f"\n{line}\nTry it in closed loop before a vehicle does, with {usage}"))


def _print_table(frames: Frames, rows: Mapping[str, Driving]) -> None:
    print(
        f"{len(frames.fold)} frames, in {frames.fold.max() + 1} parts that were held out in turn.\n"
        "ADE and FDE are metres from the driver. Speed is in m/s; the rest are predictions."
    )
    table = Table("", *(Column(title, justify="right") for title in _COLUMNS), box=None)
    for label, driving in rows.items():
        table.add_row(label, *map(format, astuple(driving), _COLUMNS.values()))
    table.add_row("the driver", "", "", f"{frames.driver_speed.mean():.2f}")
    Console(markup=False, highlight=False).print(table, "")


def _verdict(fitted: Fit) -> str:
    if not fitted.helps:
        return f"No weights beat {BASE.name}'s on held-out frames, so the file holds those."
    ade = fitted.ade
    assert ade.interval
    metres, (least, most) = -ade.difference, (-ade.interval[1], -ade.interval[0])
    gain = (
        f"On held-out frames the fit is {metres:.3f} m ({metres / ade.first:.0%}) nearer to the "
        f"driver than {BASE.name}.\nThe 95% interval is {least:.3f} to {most:.3f} m"
    )
    return f"{gain}." if ade.is_clear else f"{gain}, so this may be chance; replay more drives."
