"""Reads pickles of plain values and numeric arrays, and runs nothing that a pickle names."""

import io
import pickle
import re
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array


def load_plain(data: bytes) -> Any:
    try:
        return _Unpickler(io.BytesIO(data)).load()
    except DrivorError:
        raise
    except Exception as error:  # noqa: BLE001  a damaged pickle can raise almost anything
        raise DrivorError(f"the pickle is cut off or damaged: {error!r:.200}") from None


def dump_array(array: Array) -> bytes:
    """A pickle that any version of NumPy reads. NumPy 2's own name a module that 1.24 lacks."""
    return pickle.dumps(_PortableArray(array), protocol=4)


class _PortableArray:
    def __init__(self, array: Array) -> None:
        self._values = array.tolist()

    def __reduce__(self) -> tuple[Callable[..., Array], tuple[ArrayLike]]:
        return np.array, (self._values,)


class _NumberType:
    """Stands in for numpy.dtype, with which a pickle could pass raw bytes off as objects."""

    def __init__(self, code: str, *_flags: bool) -> None:
        if not re.fullmatch(r"[biuf]\d+", code):
            raise DrivorError(f"the pickle holds an array of {code!r:.40}, not of numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[int, Literal["<", ">", "|", "="]]) -> None:
        """NumPy's state goes on after the version and the byte order."""
        self.dtype = self.dtype.newbyteorder(state[1])


class _NumberArray(np.ndarray):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        version, shape, kind, fortran_order, data = state
        super().__setstate__((version, shape, kind.dtype, fortran_order, data))


def _empty_array(*_arguments: object) -> Array:
    return _NumberArray(0)


def _number(kind: _NumberType, data: bytes) -> bool | int | float:
    return np.frombuffer(data, kind.dtype).item()


def _from_buffer(
    data: bytes, kind: _NumberType, shape: tuple[int, ...], order: Literal["C", "F"]
) -> Array:
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


_STAND_INS: dict[str, Callable[..., object] | None] = {
    "numpy.dtype": _NumberType,
    "numpy.ndarray": None,  # only ever an argument of _reconstruct
    "numpy.core.multiarray._reconstruct": _empty_array,
    "numpy.core.multiarray.scalar": _number,
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., object] | None:
        wanted = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        if wanted not in _STAND_INS:
            raise DrivorError(
                f"the pickle asks for {wanted:.200}, and only arrays and plain values are loaded"
            )
        return _STAND_INS[wanted]
