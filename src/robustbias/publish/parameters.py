"""Refuse a chapter's parameters in its first cell, and not by a raw error far below."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from robustbias._errors import InputError
from robustbias.publish.outputs import say


def check_parameters(**ranges: tuple[Any, ...]) -> None:
    """Check that each of a chapter's parameters lies in the range that the chapter was made for.

    Args:
        **ranges: For each name, `(value, least, most)`. If both ends are ints, the value must be
            one too. A fourth entry asks for a list, in rising order, of at least that many values.

    Raises:
        ValueError: Names every parameter that is out of its range, and the range.

    >>> from robustbias.publish import check_parameters
    >>> check_parameters(seeds=(1, 3, 100), sizes=([8, 16], 2, 4096, 2))
    Traceback (most recent call last):
    robustbias._errors.InputError: seeds must be a whole number from 3 to 100, not 1
    """
    faults = [_fault(name, *given) for name, given in ranges.items()]
    if any(faults):
        raise InputError("; ".join(filter(None, faults)))


def written_for(values: Mapping[str, Any], /, **defaults: Any) -> None:
    """Tell the reader if a parameter is no longer the one that the chapter's prose describes.

    Args:
        values: The chapter's `globals()`.
        **defaults: The value of each parameter for which the text was written.

    >>> from robustbias.publish import written_for
    >>> written_for({"seeds": 5}, seeds=5)
    """
    moved = [name for name, value in defaults.items() if not np.array_equal(values[name], value)]
    if moved:
        usual = ", ".join(f"`{name} = {defaults[name]!r}`" for name in moved)
        say(
            f"**⚠ The text of this chapter was written for {usual}.** Its numbers, figures and "
            "verdicts follow your parameters, but the words around them may no longer fit."
        )


def _fault(name: str, value: Any, least: float, most: float, count: int = 0) -> str | None:
    whole = isinstance(least, int) and isinstance(most, int)
    kind = "whole number" if whole else "number"
    span = f"from {least:g} to {most:g}"

    def fits(number: Any) -> bool:
        number = np.inf if str(number) == "inf" else number  # a literal can spell it only as text
        typed = hasattr(number, "__index__") if whole else isinstance(number, Real)
        return typed and not isinstance(number, bool) and least <= number <= most

    if not count:
        return None if fits(value) else f"{name} must be a {kind} {span}, not {value!r}"
    listed = isinstance(value, list | tuple) and len(value) >= count and all(map(fits, value))
    if listed and list(value) == sorted(set(value)):
        return None
    return f"{name} must be a rising list of at least {count} {kind}s {span}, not {value!r}"
