"""How fast the simulator steps and draws, over one drive by the expert.

python -m drivor_ros.benchmark.simulator
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import expert_plan

_SIZES = ((252, 140), (1148, 672))


def main() -> None:
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)  # wall clock and CPU

    @contextlib.contextmanager
    def timed(name: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        times[name].append((time.perf_counter() - wall, time.process_time() - cpu))

    rigs = {size: Cameras(size) for size in _SIZES}
    for seed in (2, 1, 0):  # the last is driven
        with timed("new episode"):
            episode = Episode(seed)
    while not episode.outcome:
        for size, cameras in rigs.items():
            with timed(f"four images at {size}"):
                cameras.observe(episode)
        with timed("expert's plan"):
            plan = expert_plan(episode)
        with timed("0.5 s of driving"):
            episode.step(plan)
    for name, samples in times.items():
        wall, cpu = np.median(samples, 0)
        print(f"{name}: {1e3 * wall:.1f} ms, {1 / wall:.0f} a second; {1e3 * cpu:.1f} ms of CPU")


if __name__ == "__main__":
    main()
