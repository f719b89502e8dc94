"""What a policy's drives in the simulator come to, with 95 % confidence intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from drivor_ros.analysis.choices import Choices
from drivor_ros.control.gate import Verdict
from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.oracle.comfort import comfort_checks, rms_jerk
from drivor_ros.oracle.tracking import SPEED, STEPS
from drivor_ros.sim.chain import Chain, Halt, Setup, drive_direct
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.policies import Policy, drive
from drivor_ros.sim.referee import Outcome

ON_PLAN = 0.2  # metres
# Takes a drive's verdicts, one before each 0.1 s, and so drives it to its end.
Watcher = Callable[[Episode, Iterator[Verdict | None]], None]


@dataclass(frozen=True)
class DriveResult:
    """One finished episode. A figure is None where the drive was too short, or lacked a leader."""

    seed: int
    situations: tuple[str, ...]
    outcome: str
    progress: float  # the share of the route
    seconds: float
    near_misses: int  # road users that were under 1.5 s from being hit
    struck: int  # contacts that were not the ego's fault
    mean_speed: float
    comfort: float | None  # the share of its 4 s windows within the PDM score's comfort limits
    jerk: float | None  # root mean square, forward and sideways together
    time_gap: float | None  # the mean, to a vehicle within 45 m ahead
    other_path: float | None = None  # the share of the plans under way that offered one
    stop: float | None = None  # and the share that offered to stop, or nearly
    overtook: bool | None = None  # the first slow truck that had a free lane beside it
    # The rest is known only of a drive through the gate and the follower.
    frames: int = 0
    withheld: float | None = None  # the share of the frames that gave the follower no plan
    withheld_by: Mapping[str, int] = field(default_factory=dict)  # plans, by the source at fault
    on_plan: float | None = None  # the share of the time within 0.2 m of where the plan is by then
    on_path: float | None = None  # the same, but sideways only
    halts: tuple[Halt, ...] = ()
    fault_began: float | None = None
    time_to_brake: float | None = None

    @classmethod
    def of(cls, episode: Episode) -> "DriveResult":
        assert episode.outcome, "the episode is still running"
        referee, states = episode.referee, np.array(episode.referee.states)
        comfort = jerk = None
        if len(states) > STEPS:
            windows = sliding_window_view(states, STEPS + 1, 0).transpose(0, 2, 1)
            comfort = float(comfort_checks(windows).all(1).mean())
            jerk = float(rms_jerk(states, vehicle.WHEELBASE))
        return cls(
            seed=episode.seed,
            situations=tuple(episode.situations),
            outcome=episode.outcome.value,
            progress=referee.progress,
            seconds=round(episode.time, 1),
            near_misses=len(referee.near_misses),
            struck=len(referee.struck_by),
            mean_speed=float(states[:, SPEED].mean()),
            comfort=comfort,
            jerk=jerk,
            time_gap=float(np.mean(referee.time_gaps)) if referee.time_gaps else None,
        )


def run_drive(policy: Policy, seed: int, interval: float = 0.5) -> DriveResult:
    """Each plan goes straight to the oracle's tracker."""
    episode = Episode(seed)
    for _ in drive(episode, policy, interval):
        pass
    return DriveResult.of(episode)


def evaluate_drive(
    policy: Policy, seed: int, setup: Setup, watch: Watcher | None = None
) -> DriveResult:
    """A drive of `drivor evaluate --closed-loop`."""
    episode, watch, choices = Episode(seed), watch or _unwatched, Choices()
    chain = None if setup.direct else Chain(episode, policy, setup)
    verdicts = chain.drive() if chain else drive_direct(episode, policy, setup.interval)
    watch(episode, choices.watching(episode, verdicts))
    result = replace(
        DriveResult.of(episode),
        other_path=_share(np.array(choices.other_paths)),
        stop=_share(np.array(choices.stops)),
        overtook=next(iter(choices.overtaken.values()), None),
    )
    if not chain:
        return result

    lateral, longitudinal, _ = np.reshape(chain.errors, (-1, 3)).T
    return replace(
        result,
        frames=chain.frames,
        withheld=1 - chain.passed / chain.frames,
        withheld_by=dict(chain.withheld),
        on_plan=_share(np.hypot(lateral, longitudinal) <= ON_PLAN),
        on_path=_share(np.abs(lateral) <= ON_PLAN),
        halts=tuple(chain.halts),
        fault_began=chain.fault.began if chain.fault else None,
        time_to_brake=chain.time_to_brake,
    )


def _unwatched(_: Episode, verdicts: Iterator[Verdict | None]) -> None:
    for _verdict in verdicts:
        pass


def _share(events: Array) -> float | None:
    return float(events.mean()) if len(events) else None


@dataclass(frozen=True)
class Estimate:
    value: float | None  # None when no drive has the figure
    interval: tuple[float, float] | None


def summarise(drives: Sequence[DriveResult]) -> dict[str, Estimate]:
    """Rates are shares of the episodes. The rest are means, in which each episode counts once."""

    def ended(outcome: Outcome) -> Estimate:
        return _rate([drive.outcome == outcome.value for drive in drives])

    faulty = [drive for drive in drives if drive.fault_began is not None]
    times_to_brake = [drive.time_to_brake for drive in faulty if drive.time_to_brake is not None]
    return {
        "route_completion": ended(Outcome.ARRIVED),
        "route_progress": _mean([drive.progress for drive in drives], at_most=1.0),
        "collision_rate": ended(Outcome.COLLISION),
        "near_miss_rate": _rate([drive.near_misses > 0 for drive in drives]),
        "struck_rate": _rate([drive.struck > 0 for drive in drives]),
        "off_road_rate": ended(Outcome.OFF_ROAD),
        "off_route_rate": ended(Outcome.OFF_ROUTE),
        "timeout_rate": ended(Outcome.TIMEOUT),
        "stopped_rate": ended(Outcome.STOPPED),
        "comfort": _mean([drive.comfort for drive in drives], at_most=1.0),
        "jerk": _mean([drive.jerk for drive in drives]),
        "time_gap": _mean([drive.time_gap for drive in drives]),
        "mean_speed": _mean([drive.mean_speed for drive in drives], at_least=-np.inf),
        "other_path": _mean([drive.other_path for drive in drives], at_most=1.0),
        "stop": _mean([drive.stop for drive in drives], at_most=1.0),
        "overtaking_rate": _rate([d.overtook for d in drives if d.overtook is not None]),
        "withheld": _mean([drive.withheld for drive in drives], at_most=1.0),
        "on_plan": _mean([drive.on_plan for drive in drives], at_most=1.0),
        "on_path": _mean([drive.on_path for drive in drives], at_most=1.0),
        "braked_rate": _rate([drive.time_to_brake is not None for drive in faulty]),
        "time_to_brake": _mean(times_to_brake),
        "longest_time_to_brake": Estimate(max(times_to_brake, default=None), None),
    }


def _rate(events: list[bool]) -> Estimate:
    """Wilson's interval, which stays honest at 0 and 100 %."""
    if not events:
        return Estimate(None, None)
    low, high = stats.binomtest(sum(events), len(events)).proportion_ci(method="wilson")
    return Estimate(sum(events) / len(events), (float(low), float(high)))


def _mean(
    values: Sequence[float | None], at_least: float = 0.0, at_most: float = np.inf
) -> Estimate:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Estimate(known[0] if known else None, None)
    mean = float(np.mean(known))
    margin = float(stats.t.ppf(0.975, len(known) - 1) * stats.sem(known))
    return Estimate(mean, (max(mean - margin, at_least), min(mean + margin, at_most)))
