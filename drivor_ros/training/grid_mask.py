"""GridMask, the paper's only augmentation."""

import numpy as np

from drivor_ros.core.geometry import Array


def grid_mask(height: int, width: int, rng: np.random.Generator) -> Array:
    """(height, width), true in the bands that are kept and false in the squares between them."""
    period = int(rng.integers(2, height))
    rows, columns = (_bands(side, period, int(rng.integers(period))) for side in (height, width))
    return rows[:, None] | columns


def _bands(side: int, period: int, offset: int) -> Array:
    """Whole periods are laid on a canvas half as large again, and its centre is cut out."""
    canvas = int(1.5 * side)
    band, within = np.divmod(np.arange(side) + (canvas - side) // 2 - offset, period)
    return (band >= 0) & (band < canvas // period) & (within < min((period + 1) // 2, period - 1))
