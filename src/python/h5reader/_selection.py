"""Selections, and NumPy's indexing turned into them."""

from __future__ import annotations

import ctypes
import math
import operator
from typing import Any, Callable, Iterator, NamedTuple, Protocol, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._casts import cast_exactly
from ._errors import Status, failure
from ._library import check, created, lib

_NO_EXTENT = 2**64 - 1


def _integers(values: Any) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind in "iu":
        return array
    if array.size == 0:
        return array.astype(np.int64)
    # NumPy makes floats of a list in which its uint64, as ids come, meets Python's int.
    if isinstance(values, (list, tuple)) and array.dtype.kind == "f":
        items = np.array(values, object)
        if all(isinstance(item, (int, np.integer)) and abs(int(item)) < 2**63
               for item in items.flat):
            return items.astype(np.int64)
    found = array.dtype if array.ndim else f"a {type(values).__name__}"
    raise failure(Status.TYPE, "indices must be integers of up to 64 bits, in a list, an array or "
                               f"a range, not {found}")


def _unsigned(array: NDArray[Any]) -> NDArray[np.uint64]:
    """Contiguous uint64, without a copy of NumPy's usual int64."""
    if array.dtype.kind == "i" and array.size and array.min() < 0:
        raise failure(Status.BOUNDS, f"id {array.min()} is negative")
    if array.dtype == np.int64:
        array = array.view(np.uint64)
    return np.require(array, np.uint64, ["C", "A"])


def rows_of_indices(values: Any, what: str) -> NDArray[np.uint64]:
    """A flat list is one column."""
    array = _integers(values)
    if array.ndim not in (1, 2) or array.size == 0 or array.min() < 0:
        raise failure(Status.ARGUMENT, f"{what} must be rows of indices, none of them negative")
    return _unsigned(array.reshape(len(array), -1))


class HasRanges(Protocol):
    """Another library's selection, such as libsonata's."""

    @property
    def ranges(self) -> Any: ...


def _has_ranges(key: Any) -> bool:
    return hasattr(key, "ranges") and not isinstance(key, Selection)


def _is_pairs(indices: Any, array: NDArray[Any]) -> bool:
    """Python's ranges mean the same ids either way."""
    return (array.ndim > 1 and array.shape[-1] == 2 and array.size > 0
            and not all(isinstance(each, range) for each in indices))


def _select_ranges(ranges: Any) -> Any:
    if isinstance(ranges, (list, tuple)):
        ranges = [_ends(each) if isinstance(each, range) else each for each in ranges]
    array = _unsigned(_integers(ranges))
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise failure(Status.ARGUMENT, f"ranges must have shape (n, 2), not {array.shape}")
    return lib.h5reader_select_ranges(array.ctypes.data, array.size // 2)


def _select(indices: Any) -> Any:
    if isinstance(indices, range) and indices and indices.step > 0 and indices.start >= 0:
        if indices[-1] >= _NO_EXTENT:
            raise failure(Status.BOUNDS, f"{indices} passes 64 bits")
        step = min(indices.step, indices[-1] + 1)
        return lib.h5reader_select_strided(indices.start, indices[-1] + 1, step)
    if _has_ranges(indices):
        return _select_ranges(indices.ranges() if callable(indices.ranges) else indices.ranges)
    array = _unsigned(_integers(_expanded(indices)))
    if _is_pairs(indices, array):
        raise failure(Status.ARGUMENT, "pairs could be ids or half-open (begin, end) ranges; use "
                                       "Selection.from_ranges for ranges, or give the ids flat")
    return lib.h5reader_select_indices(array.ctypes.data, array.size)


class Selection:
    """Indices on one axis, in any order and with repeats, prepared once for any number of reads.

    `|`, `&`, `-` and `==` treat selections as sets, so they ignore order and repeats.
    """

    _pointer = 0
    _free = lib.h5reader_selection_free

    def __init__(self, indices: ArrayLike | range | HasRanges):
        self._pointer = created(_select(indices))

    @classmethod
    def from_ranges(cls, ranges: ArrayLike) -> Selection:
        """From half-open (begin, end) pairs, or Python's ranges."""
        return cls._owning(_select_ranges(ranges))

    @classmethod
    def _owning(cls, pointer: int | None) -> Selection:
        selection = cls.__new__(cls)
        selection._pointer = created(pointer)
        return selection

    def indices(self) -> NDArray[np.uint64]:
        out = np.empty(len(self), np.uint64)
        check(lib.h5reader_selection_indices(self._pointer, _NO_EXTENT, out.ctypes.data,
                                             out.nbytes))
        return out

    def ranges(self) -> NDArray[np.uint64]:
        """The fewest ascending half-open ranges that hold the indices, as an array of [n, 2]."""
        count = ctypes.c_size_t()
        check(lib.h5reader_selection_ranges(self._pointer, None, 0, count))
        out = np.empty((count.value, 2), np.uint64)
        check(lib.h5reader_selection_ranges(self._pointer, out.ctypes.data, out.nbytes, count))
        return out

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        wanted = np.dtype(np.uint64 if dtype is None else dtype)
        return cast_exactly(self.indices(), wanted, "the selection")

    def __or__(self, other: Selection) -> Selection:
        return self._combine(lib.h5reader_set_union, other)

    def __and__(self, other: Selection) -> Selection:
        return self._combine(lib.h5reader_set_intersection, other)

    def __sub__(self, other: Selection) -> Selection:
        return self._combine(lib.h5reader_set_difference, other)

    def _combine(self, function: Callable[[int, int], int], other: object) -> Selection:
        if not isinstance(other, Selection):
            raise failure(Status.TYPE, "a Selection combines with another, not with a "
                                       f"{type(other).__name__}; wrap it in h5reader.Selection()")
        return Selection._owning(function(self._pointer, other._pointer))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Selection):
            return NotImplemented
        equal = ctypes.c_bool()
        check(lib.h5reader_sets_equal(self._pointer, other._pointer, equal))
        return equal.value

    def __hash__(self) -> int:
        return hash(self.ranges().tobytes())

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices().tolist())

    def __len__(self) -> int:
        return int(lib.h5reader_selection_size(self._pointer))

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self.indices(),)  # a copy must not share the pointer

    def __repr__(self) -> str:
        return f"<h5reader.Selection of {len(self)} indices>"

    def __del__(self) -> None:
        self._free(self._pointer)


_ALL = Selection._owning(lib.h5reader_select_all())


def _ends(span: range) -> tuple[int, int]:
    """As a sequence, range(1, 3) would pass for the pair (1, 2)."""
    if span.step != 1:
        raise failure(Status.ARGUMENT, f"{span} has a step, so it is not one range")
    return span.start, max(span.start, span.stop)


def _expanded(indices: Any) -> Any:
    if isinstance(indices, range):
        return np.arange(indices.start, indices.stop, indices.step)
    return indices


def select_ids(ids: Any) -> Selection:
    """Ids that are names rather than places, so that none is negative. None stands for all."""
    if ids is None or ids is Ellipsis:
        return _ALL
    if isinstance(ids, slice):
        raise failure(Status.TYPE, "node ids are a list, an array or a range, not a slice")
    return ids if isinstance(ids, Selection) else Selection(ids)


class Index(NamedTuple):
    """What a key selects from a dataset, and the shape of those values."""

    selection: Selection
    shape: tuple[int, ...]
    # Of a block with ghost cells: the result's shape, and where the values go in it.
    padded_shape: tuple[int, ...] = ()
    inside: tuple[slice, ...] = ()


def placed(selection: Selection, shape: tuple[int, ...], strides: tuple[int, ...]) -> Selection:
    """For the values' part of an array with these strides."""
    axes = [(length, stride) for length, stride in zip(shape, strides) if length != 1]
    return Selection._owning(lib.h5reader_select_placed(
        selection._pointer, (ctypes.c_uint64 * len(axes))(*(length for length, _ in axes)),
        (ctypes.c_int64 * len(axes))(*(stride for _, stride in axes)), len(axes)))


def _index_array(key: Any, extent: int, name: str) -> Index:
    key = _expanded(key)
    array = np.asarray(key)
    if array.dtype == np.bool_:
        if array.shape != (extent,):
            raise failure(Status.BOUNDS, f"{name}: a mask of shape {array.shape} does not fit an "
                                         f"axis of length {extent}")
        array = np.flatnonzero(array)
    elif array.dtype.kind not in "iu":
        array = _integers(key)
    return Index(Selection(_from_end(array, extent, name).reshape(-1)), array.shape)


def _from_end(array: NDArray[Any], extent: int, name: str) -> NDArray[Any]:
    """Counts negative indices from the end of the axis."""
    if array.dtype.kind == "i" and array.size and array.min() < 0:
        _check_inside(name, int(array.min()), extent)
        array = array.astype(np.int64)
        array[array < 0] += extent
    return array


def _check_inside(name: str, index: int, extent: int) -> None:
    if not -extent <= index < extent:
        raise failure(Status.BOUNDS, f"{name}: index {index} is outside an axis of length {extent}")


def index_axis(key: Any, extent: int, name: str) -> Index:
    if isinstance(key, slice):
        key = range(*key.indices(extent))
    elif isinstance(key, range) and key:  # before it is written out
        _check_inside(name, key[0], extent)
        _check_inside(name, key[-1], extent)
    if (isinstance(key, range) and key.step > 0 and key.start >= 0) or _has_ranges(key):
        key = Selection(key)
    if isinstance(key, Selection):
        return Index(key, (len(key),))
    if isinstance(key, (int, np.integer)) and not isinstance(key, bool):
        index = operator.index(key)
        _check_inside(name, index, extent)
        return Index(Selection(range(index % extent, index % extent + 1)), ())
    return _index_array(key, extent, name)


def _one_item_an_axis(key: Any, axis_count: int, name: str) -> list[Any]:
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    missing = axis_count - sum(item is not None and item is not Ellipsis for item in items)
    if len(ellipses) > 1:
        raise failure(Status.BOUNDS, f"{name}: an index can have only one '...'")
    if missing < 0:
        raise failure(Status.BOUNDS, f"{name}: too many indices for {axis_count} axes")
    place = ellipses[0] if ellipses else len(items)
    items[place:place + 1] = [slice(None)] * missing
    return items


def index_points(coordinates: Any, shape: tuple[int, ...], name: str) -> Index:
    if isinstance(coordinates, tuple) and coordinates and isinstance(coordinates[0], np.ndarray):
        raise failure(Status.TYPE, f"{name}: give a row for each point; for a tuple with an array "
                                   "for each axis, pass np.column_stack() of it")
    array = _integers(coordinates)
    if array.ndim == 1 and shape and (len(shape) == 1 or array.size == 0):
        array = array.reshape(-1, len(shape))
    if array.shape[1:] != (len(shape),) or not shape:
        raise failure(Status.ARGUMENT, f"{name}: points must have shape (n, {len(shape)}), not "
                                       f"{array.shape}")
    if array.dtype.kind == "i" and array.size and array.min() < 0:
        array = np.column_stack([_from_end(array[:, k].astype(np.int64), extent, name)
                                 for k, extent in enumerate(shape)])
    array = _unsigned(array)
    return Index(Selection._owning(lib.h5reader_select_points(array.ctypes.data, *array.shape)),
                 (len(array),))


def index_union(parts: Sequence[Index]) -> Index:
    """Their values in one flat array, part after part."""
    pointers = (ctypes.c_void_p * len(parts))(*(part.selection._pointer for part in parts))
    return Index(Selection._owning(lib.h5reader_select_union(pointers, len(parts))),
                 (sum(math.prod(part.shape) for part in parts),))


def index_dataset(key: Any, shape: tuple[int, ...], name: str) -> Index:
    if key is Ellipsis or (type(key) is tuple and not key):
        return Index(_ALL, shape)
    if isinstance(key, np.ndarray) and key.dtype == np.bool_ and key.ndim > 1:
        if key.shape != shape:
            raise failure(Status.BOUNDS, f"{name}: a mask of shape {key.shape} fits neither one "
                                         f"axis nor the whole shape {shape}")
        return index_points(np.argwhere(key), shape, name)
    axes: list[Selection] = []
    result: tuple[int, ...] = ()
    for item in _one_item_an_axis(key, len(shape), name):
        if item is None:
            result += (1,)
        else:
            index = index_axis(item, shape[len(axes)], name)
            axes.append(index.selection)
            result += index.shape
    if len(axes) < 2:
        return Index(axes[0] if axes else select_ids(None), result)
    pointers = (ctypes.c_void_p * len(axes))(*(axis._pointer for axis in axes))
    return Index(Selection._owning(lib.h5reader_select_product(pointers, len(axes))), result)
