"""The learning rate at each step."""

import math

from drivor_ros.training.recipe import Recipe

_FIRST_SHARE = 1e-6
_NOMINAL_BATCH = 64


def rate_at(step: int, steps: int, recipe: Recipe) -> float:
    """A linear rise, a plateau unless `cool_down` is 1, then half a cosine that ends at zero."""
    peak = recipe.rate * math.sqrt(recipe.batch / _NOMINAL_BATCH)
    rising = math.floor(recipe.warm_up * steps)
    if step < rising:
        return peak * (_FIRST_SHARE + (1 - _FIRST_SHARE) * step / rising)
    falling = recipe.cool_down * (steps - rising)
    if steps - step >= falling:
        return peak
    return peak * (1 - math.cos(math.pi * (steps - step) / falling)) / 2
