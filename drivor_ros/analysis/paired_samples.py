"""Compares checkpoints by their plans for the same samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from drivor_ros.analysis import paired
from drivor_ros.analysis.open_loop import OpenLoop, Tally, add_planned
from drivor_ros.analysis.open_loop_cases import Case, Place
from drivor_ros.analysis.paired_report import Comparison, print_comparisons, print_json
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import SUBSCORES, Profile
from drivor_ros.planning import Planner

_LABELS = {
    "pdm_score": "PDM score",
    **{name: f"  {name}" for name in SUBSCORES},
    "epdms": "EPDMS",
    "ade": "ADE (m)",
    "fde": "FDE (m)",
    "jerk": "Jerk (m/s³)",
    "best_pdm_score": "Best candidate's PDM score",
    "best_ade": "Best candidate's ADE (m)",
}


@dataclass(frozen=True)
class Measured:
    result: OpenLoop
    by_sample: Mapping[Place, Mapping[str, float]]


def measure(planner: Planner, cases: Iterable[Case], profile: Profile, refine: int) -> Measured:
    tally = Tally([profile])
    by_sample = {place: add_planned(tally, planner, sample, refine) for place, sample in cases}
    return Measured(tally.result(), by_sample)


def compare_samples(first: Measured, second: Measured) -> dict[str, paired.Difference]:
    """A bag's images are checked against each checkpoint's cameras, so the samples may differ."""
    shared = [place for place in first.by_sample if place in second.by_sample]
    if not shared:
        raise DrivorError("the checkpoints share no sample; evaluate each alone to see why")
    metrics = {}
    for name in _LABELS:
        a, b = ([side.by_sample[place][name] for place in shared] for side in (first, second))
        if difference := paired.of_means(a, b, [place.group for place in shared]):
            metrics[name] = difference
    return metrics


def print_paired_samples(
    checkpoints: Sequence[str], measured: Sequence[Measured], as_json: bool
) -> None:
    each = list(zip(checkpoints, measured, strict=True))
    (first, reference), *others = each
    comparisons = [Comparison(first, name, compare_samples(reference, own)) for name, own in others]
    if as_json:
        print_json(comparisons, [{"checkpoint": name, **asdict(own.result)} for name, own in each])
        return
    (profile,), samples = reference.result.profiles, len(reference.by_sample)
    groups = len({place.group for place in reference.by_sample})
    cases = f"Profile {profile}; {samples} samples, in "
    if groups > 1:
        cases += f"{groups} groups that count as independent."
    else:
        cases += f"one drive, log or stretch of {paired.STRETCH:g} s. An interval needs two."
    for comparison in comparisons:
        if missing := samples - comparison.metrics["ade"].pairs:
            cases += f"\n{comparison.second} could not use {missing}, which its table leaves out."
    print_comparisons(comparisons, {name: (label, ".3f") for name, label in _LABELS.items()}, cases)
