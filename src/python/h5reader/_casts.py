"""NumPy's casts, with an error where they would silently change a value."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Status, failure


def cast_exactly(values: NDArray[Any], dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """Follows the library's rule: a float may be rounded, but nothing may wrap or be cut short."""
    if values.dtype == dtype:
        return values
    try:
        with np.errstate(all="ignore"):
            result = values.astype(dtype)
    except OverflowError as error:
        raise failure(Status.CONVERSION, f"{name}: a value does not fit {dtype}") from error
    _compare(values, result, name)
    return result


def _compare(before: NDArray[Any], after: NDArray[Any], name: str) -> None:
    if before.dtype.names and after.dtype.names:  # NumPy pairs the fields by position
        for old, new in zip(before.dtype.names, after.dtype.names):
            _compare(before[old], after[new], f"{name}, field {old}")
        return
    is_number = before.dtype.kind in "iufc"
    if is_number and after.dtype.kind in "iu":
        changed = before != after
    elif is_number and after.dtype.kind in "fc":
        changed = np.isfinite(before) & ~np.isfinite(after)
    elif after.dtype.kind in "SU":
        changed = before.astype(after.dtype.kind) != after
    else:
        return
    if np.any(changed):
        raise failure(Status.CONVERSION, f"{name}: the value {before[changed].tolist()[0]!r} does "
                                         f"not fit {after.dtype}")
