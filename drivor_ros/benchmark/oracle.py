"""The oracle's CPU time on scene files that hold `proposals`, as they are and enlarged.

python -m drivor_ros.benchmark.oracle FILE...
"""

import time
import timeit
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import typer

from drivor_ros.oracle import Scene, grade


def _crowded(scene: Scene, copies: int) -> Scene:
    """Each copy of the agents and polygons lies a metre from the last, near the plans."""
    shifts = np.arange(copies)
    tiled = {
        field.name: np.concatenate([getattr(scene, field.name)] * copies)
        for field in fields(Scene)
        if field.name.startswith(("agent_", "map_"))
    }
    tiled["agent_pose"][..., 0] += np.repeat(shifts, len(scene.agent_type))[:, None]
    tiled["map_vertices"][:, 0] += np.repeat(shifts, len(scene.map_vertices))
    tiled["map_offsets"] = np.cumsum([0, *np.tile(np.diff(scene.map_offsets), copies)])
    return replace(scene, **tiled)


def _milliseconds(work: Callable[[], object]) -> float:
    return 1e3 * float(np.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=15)))


def _yardstick() -> float:
    """A fixed piece of NumPy work, by which two machines can be compared."""
    x = np.linspace(0, 1, 100_000)
    return _milliseconds(lambda: [(np.sin(x) * np.cos(x) + np.sqrt(x)).sum() for _ in range(20)])


def _scoring(file: Path, copies: int) -> float:
    scene, proposals = _crowded(Scene.load(file), copies), np.load(file)["proposals"]
    return _milliseconds(lambda: grade(scene, proposals).total)


def main(files: list[Path]) -> None:
    print(f"NumPy yardstick: {_yardstick():.0f} ms")
    for copies in (1, 10):
        times = [_scoring(file, copies) for file in files]
        print(f"{copies:3} x: median {np.median(times):.1f} ms, slowest scene {max(times):.1f} ms")


if __name__ == "__main__":
    typer.run(main)
