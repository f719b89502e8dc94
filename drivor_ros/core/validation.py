"""Checks a parameter's value with pydantic, and says in one sentence what it must be."""

import functools
import re
from types import GenericAlias
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from drivor_ros.core.declared import UNBOUNDED, Setting
from drivor_ros.core.errors import DrivorError


def checked(name: str, kind: Any, setting: Setting, value: object) -> Any:
    """The value as that type: bool, int, float, str, or a tuple of one of them."""
    try:
        return _adapter(kind, setting).validate_python(value)
    except ValidationError:
        raise DrivorError(f"{name} must be {_wanted(kind, setting)}; got {value!r}") from None


@functools.cache
def _adapter(kind: type, setting: Setting) -> TypeAdapter:
    return TypeAdapter(_constrained(kind, setting))


def _constrained(kind: type, setting: Setting) -> Any:
    """The type with the setting's limits, as pydantic reads them."""
    if items := get_args(kind):
        sequence = GenericAlias(tuple, (_constrained(items[0], setting), ...))
        if setting.choices:
            in_order = AfterValidator(functools.partial(_in_order, setting.choices))
            return Annotated[sequence, BeforeValidator(_split_names), in_order]
        length = Field(min_length=len(items), max_length=len(items))
        return Annotated[sequence, length, BeforeValidator(_split_numbers)]
    if setting.choices:
        return Literal[setting.choices]
    if kind in (bool, str):
        return kind
    low, high = (None, None) if setting.bounds == UNBOUNDED else setting.bounds
    limits = Field(ge=low, le=high, allow_inf_nan=False)
    return Annotated[kind, limits, BeforeValidator(_refuse_boolean)]


def _refuse_boolean(value: object) -> object:
    """pydantic would take `on` for the number 1."""
    if isinstance(value, bool):
        raise ValueError("not a number")
    return value


def _split_numbers(value: object) -> object:
    """Besides the command line, ROS passes a list as text if it mixes 1 and 1.5."""
    return value.strip("[] ").split(",") if isinstance(value, str) else value


def _split_names(value: object) -> object:
    return re.findall(r"[^][\s,'\"]+", value) if isinstance(value, str) else value


def _in_order(choices: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    if choices[0] not in names:
        raise ValueError("the first choice is missing")
    return tuple(choice for choice in choices if choice in names)


def _wanted(kind: object, setting: Setting) -> str:
    items, choices = get_args(kind), setting.choices
    if choices and items:
        return f"a list with {choices[0]} and any of {', '.join(choices[1:])}"
    if choices:
        return f"one of {', '.join(choices)}"
    if kind is bool:
        return "true or false"
    if kind is str:
        return "text"
    number = "whole number" if int in (kind, *items) else "finite number"
    amount = f"a list of {len(items)} {number}s" if items else f"a {number}"
    low, high = setting.bounds
    return amount if setting.bounds == UNBOUNDED else f"{amount} from {low:g} to {high:g}"
