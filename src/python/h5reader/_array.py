"""The values of a dataset or an attribute, and batches of reads from them."""

from __future__ import annotations

import ctypes
import math
from contextlib import nullcontext
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._casts import cast_exactly
from ._errors import Status, failure
from ._handle import Handle
from ._library import Read, buffer_of, check, decode, decode_optional, lib
from ._references import holds_references, with_paths
from ._selection import Index, index_dataset, index_points, index_union, select_ids
from ._types import NUMBERS, STRING, Target, choose_form, enum_members, natural_form

_BLOCK_BYTES = 8 << 20
_LARGEST_BLOCK_BYTES = 256 << 20


class Array:
    """Indexes like a NumPy array, except that each axis is selected on its own."""

    def __init__(self, handle: Handle, name: str):
        info = lib.h5reader_describe(handle.pointer).contents
        self._handle = handle
        self._form = natural_form(info.element.contents)
        self._null = info.axis_count == 0 and info.size == 0
        self.name = name
        self.shape: tuple[int, ...] = (0,) if self._null else tuple(info.shape[:info.axis_count])
        self.ndim = len(self.shape)
        self.size: int = info.size
        self.dtype = self._form.dtype
        self.stored_type = decode(info.element.contents.name)
        self.enum = enum_members(info.element.contents)
        self.layout = decode(info.layout)
        self.chunks: tuple[int, ...] | None = (
            tuple(info.chunk_shape[:info.axis_count]) if info.chunk_shape else None)
        self.filters = tuple(name for name in decode(info.filters).split(",") if name)
        self.slow_path_reason = decode_optional(info.slow_path_reason)
        self._row_shape = self.shape[1:]
        self._reads_rows_directly = (info.axis_count > 0 and not handle.reads_together
                                     and not self.dtype.hasobject)

    def read(self, key: Any = ..., *, dtype: DTypeLike = None,
             out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Collective. The values at `key`, converted to `dtype` or into `out`.

        A conversion that would change an integer is an error. `str` gives an enum's names, and a
        dtype such as "S18" gives strings as bytes.
        """
        with self._handle.preparing_read():
            request = self._request(self._index(key), dtype, out)
        return read_batch(self._handle, [request])[0]

    def read_points(self, coordinates: ArrayLike, *, dtype: DTypeLike = None,
                    out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Collective. One value for each row of `coordinates`, an array of [count, axes]."""
        with self._handle.preparing_read():
            request = self._request(index_points(coordinates, self.shape, self.name), dtype, out)
        return read_batch(self._handle, [request])[0]

    def read_boxes(self, keys: Iterable[Any], *, dtype: DTypeLike = None) -> list[NDArray[Any]]:
        """Collective. The values at each key, in one read that decodes each chunk once.

        The results are views of one array.
        """
        with self._handle.preparing_read():
            if isinstance(keys, tuple) or not isinstance(keys, Iterable):
                raise failure(Status.TYPE, f"{self.name}: expected a list of keys, not a "
                                           f"{type(keys).__name__}")
            boxes = [self._index(key) for key in keys]
            request = self._request(index_union(boxes), dtype, None)
        values = read_batch(self._handle, [request])[0]
        results = []
        for box in boxes:
            size = math.prod(box.shape)
            results.append(values[:size].reshape(box.shape + values.shape[1:]))
            values = values[size:]
        return results

    def read_paths(self, key: Any = ...) -> NDArray[Any]:
        """Collective. Like read, with each object reference turned into the path that it names."""
        if not holds_references(self._form):
            raise failure(Status.TYPE, f"{self.name} holds {self.stored_type} values, with no "
                                       "object references")
        with self._handle.preparing_call():  # the read itself may be local
            values = self.read(key)
        return with_paths(self._handle, self._form, values, self.name)

    def __getitem__(self, key: Any) -> Any:
        """Collective. A single element comes as a NumPy scalar."""
        if not self._reads_rows_directly:
            return self._item(key)
        # A loop over d[i] or d[i:j] would spend most of its time in the general way of read().
        length, shape = self.shape[0], self._row_shape
        if type(key) is int or isinstance(key, np.integer):
            begin = int(key) if key >= 0 else int(key) + length
            end = begin + 1
        elif type(key) is slice and key.step is None:
            begin, end, _ = key.indices(length)
            shape = (end - begin,) + shape
        else:
            return self._item(key)
        if not 0 <= begin < end <= length:
            return self._item(key)
        values = np.empty(shape, self.dtype)
        status = lib.h5reader_read_rows(self._handle.pointer, begin, end, self._form.code,
                                        buffer_of(values), values.nbytes)
        if status:
            self._handle.check(status, read=True)
        return values if shape else values[()]

    def _item(self, key: Any) -> Any:
        values = self.read(key)
        return values if values.ndim else values[()]

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        with self._handle.preparing_read():
            if copy is False:
                raise failure(Status.ARGUMENT,
                              f"{self.name}: a dataset cannot be viewed, only copied")
            wanted = self.dtype.base if dtype is None else np.dtype(dtype)
        library_converts = wanted in NUMBERS and self.dtype in NUMBERS
        values = self.read(dtype=wanted if library_converts else None)
        with self._handle.preparing_read():
            return cast_exactly(values, wanted, self.name)

    def __len__(self) -> int:
        if not self.shape:
            raise failure(Status.TYPE, f"{self.name} is a scalar, and has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        """Collective. Yields the rows, reading a block of them at a time."""
        row_bytes = max(1, math.prod(self._row_shape) * self.dtype.itemsize)
        rows = max(1, _BLOCK_BYTES // row_bytes)
        if self.chunks and self.filters:  # a chunk is decoded for each block that cuts it
            whole_chunks = -(-rows // self.chunks[0]) * self.chunks[0]
            rows = max(1, min(whole_chunks, _LARGEST_BLOCK_BYTES // row_bytes))
        for start in range(0, len(self), rows):
            yield from self.read(slice(start, start + rows))

    def _index(self, key: Any) -> Index:
        index = index_dataset(key, self.shape, self.name)
        if self._null and 0 in index.shape:
            return Index(select_ids(None), index.shape)
        return index

    def _request(self, index: Index, dtype: DTypeLike, out: NDArray[Any] | None) -> Request:
        # Checks the bounds before an output is allocated for a selection that is far too large.
        check(lib.h5reader_read_size(self._handle.pointer, index.selection._pointer,
                                     ctypes.c_uint64()))
        form = choose_form(self._form, dtype, out)
        return Request(self._handle.pointer, index,
                       Target(form, index.shape, len(index.shape), self.name, out),
                       self._form.kind == STRING)


class Request(NamedTuple):
    dataset: int
    selected: Index
    target: Target
    holds_strings: bool


def read_batch(handle: Handle, requests: Sequence[Request]) -> list[NDArray[Any]]:
    """Reads from datasets of one file. `handle` is that file's, or one of the datasets'."""
    if not requests:
        return []
    reads = (Read * len(requests))(*(
        Read(dataset, index.selection._pointer, target.form.code, target.address, target.nbytes,
             target.stride) for dataset, index, target, _ in requests))
    file = lib.h5reader_dataset_file(requests[0].dataset)
    handle.check(lib.h5reader_read_many(file, reads, len(reads)), read=True)
    try:
        # One rank alone may find a string that is too long for its dtype.
        may_fail = any(request.holds_strings for request in requests)
        with handle.preparing_read() if may_fail else nullcontext():
            return [request.target.values() for request in requests]
    finally:
        for request in requests:
            request.target.free(request.dataset)
