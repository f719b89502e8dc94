"""Keeps the garbage collector away from what lives as long as the process."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def long_lived() -> Iterator[None]:
    """For importing torch and loading a network, which make a million objects and no garbage.

    Searching them takes a second while they are made, 0.1 s at any later time, and 0.5 s at exit.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
