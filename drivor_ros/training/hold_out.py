"""Sets a share of the bags aside, so that a run can show what it has gained."""

import math
from collections.abc import Sequence

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import POSE_INTERVAL
from drivor_ros.datasets.sample import LONG_POSES


def split(counts: Sequence[int], share: float, rate: float) -> tuple[range, range]:
    """Which samples to learn from and which to hold out, for bags with so many samples each.

    It holds out the last bags whole, or the end of a lone one. `rate` is in samples a second.
    """
    total = sum(counts)
    if not share:
        return range(total), range(0)
    if len(counts) > 1:
        held_bags = min(max(round(share * len(counts)), 1), len(counts) - 1)
        first_held = sum(counts[:-held_bags])
        return range(first_held), range(first_held, total)
    first_held = total - math.ceil(share * total)
    # The samples just before it have the held-out part's own path for their target.
    learned = first_held - math.ceil(LONG_POSES * POSE_INTERVAL * rate)
    if learned < 1:
        raise DrivorError(
            f"the bag gives only {total} samples, which is too few to hold any out. Give a longer "
            "bag or a second one"
        )
    return range(learned), range(first_held, total)
