"""Prints the oracle's CPU time on scene files that hold `proposals`, as they are and enlarged."""

import sys
import time
import timeit
from dataclasses import fields, replace

import numpy as np

from drivor_ros.oracle import Scene, grade


def crowded(scene, copies):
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


def milliseconds(work):
    return 1e3 * np.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=15))


if __name__ == "__main__":
    x = np.linspace(0, 1, 100_000)
    yardstick = milliseconds(
        lambda: [(np.sin(x) * np.cos(x) + np.sqrt(x)).sum() for _ in range(20)]
    )
    print(f"NumPy yardstick: {yardstick:.0f} ms")
    for copies in (1, 10):
        cases = [(crowded(Scene.load(f), copies), np.load(f)["proposals"]) for f in sys.argv[1:]]
        times = [milliseconds(lambda case=case: grade(*case).total) for case in cases]
        print(f"{copies:3} x: median {np.median(times):.1f} ms, slowest scene {max(times):.1f} ms")
