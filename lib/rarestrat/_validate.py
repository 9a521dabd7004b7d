"""Checks of arguments, whose errors name the argument, its value and the valid values."""

import difflib
import itertools
import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if not (_is_number(value) and low <= value <= high):
        raise ValueError(f"{name} must be a number {_span(low, high)}; got {_shown(value)}")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise ValueError(f"{name} must be a whole number {_span(low, high)}; got {_shown(value)}")
    return int(value)


def choice(name: str, value: Any, valid: Collection[str]) -> str:
    if isinstance(value, str) and value in valid:
        return value
    close = difflib.get_close_matches(str(value).lower(), valid, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise ValueError(f"unknown {name} {value!r}{hint}; valid: {', '.join(valid)}")


def listed(name: str, values: Any) -> list[Any]:
    """One value or several, each once."""
    each = list(dict.fromkeys(np.ravel(np.asarray(values, dtype=object)).tolist()))
    if not each:
        raise ValueError(f"{name} is empty; give at least one")
    return each


def numeric_array(name: str, values: Any, *, compact: bool = False) -> NDArray[Any]:
    """Floats, with NaN for masked or NA values. With `compact`, other numbers stay as they are."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(np.float64), np.nan)
        if compact and (plain := np.asarray(values)).dtype.kind in "biuf":
            return plain
        if hasattr(values, "isna"):
            return values.astype("Float64").to_numpy(np.float64, na_value=np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None


def finite_array(name: str, values: Any) -> NDArray[np.float64]:
    array = numeric_array(name, values)
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise ValueError(f"{name} must hold finite numbers; found {array[where]} at {where}")
    return array


def points(coordinates: Any, n: int, needed: Any = slice(None)) -> NDArray[np.float64]:
    """The coordinates of the `needed` people, with a column for each axis."""
    array = numeric_array("coordinates", coordinates)
    if array.ndim not in (1, 2) or len(array) != n or not array.size:
        raise ValueError(
            f"coordinates must have a row for each of the {n:,} individuals; "
            f"got shape {array.shape}"
        )
    array = array.reshape(n, -1)
    if len(bad := np.arange(n)[needed][~np.isfinite(array[needed]).all(axis=1)]):
        raise ValueError(
            f"coordinates must hold finite numbers, but are missing or infinite for {len(bad):,} "
            f"of the individuals, such as number {bad[0]}"
        )
    return array[needed]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(value) != math.inf


def _span(low: float, high: float) -> str:
    if high == math.inf:
        return f"of at least {low:,.12g}"
    return f"from {low:,.12g} to {high:,.12g}"


def _shown(value: Any) -> str:
    return str(value) if isinstance(value, Real) else repr(value)


def same_order(what: str = "individuals", /, **tables: Any) -> None:
    """Rows are matched by position, so refuse pandas objects that put a label in two places."""
    indexed = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (name, index), (other, labels) in itertools.combinations(indexed, 2):
        if index.equals(labels) or len(index) != len(labels):
            continue
        ours, theirs = np.asarray(index, dtype=object), np.asarray(labels, dtype=object)
        if len(moved := ours[index.isin(labels) & (ours != theirs)]):
            raise ValueError(
                f"{name} and {other} list the same {what} in different orders, such as "
                f"{moved[0]!r}; align them with .loc, or pass arrays to match by position"
            )
