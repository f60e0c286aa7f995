"""The values of a dataset or an attribute."""

from __future__ import annotations

import math
from typing import Any, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._batch import Batch, Description, Pending, Request
from ._casts import cast_exactly
from ._errors import Status, failure
from ._handle import Handle
from ._library import buffer_of, decode, decode_optional, lib
from ._references import holds_references, with_paths
from ._selection import Index, index_points, index_union
from ._shared import read_shared
from ._types import NUMBERS, STRING, Origin, choose_form, enum_members

_BLOCK_BYTES = 8 << 20
_LARGEST_BLOCK_BYTES = 256 << 20


class Array:
    """Indexes like a NumPy array, except that each axis is selected on its own."""

    private_reason: str | None = None  # why the last read_shared gave this rank its own copy

    def __init__(self, file: Handle, handle: Handle, name: str, origin: Origin):
        info = lib.h5reader_describe(handle.pointer)[0]
        element = info.element[0]
        self._file = file
        self._handle = handle
        self._origin = origin
        self._description = Description(info, name, origin)
        self._form = self._description.form
        self.name = name
        self.shape = self._description.shape
        self.ndim = len(self.shape)
        self.size: int = info.size
        self.dtype = self._form.dtype
        self.stored_type = decode(element.name)
        self.enum = enum_members(element)
        self.layout = decode(info.layout)
        self.chunks: tuple[int, ...] | None = (
            tuple(info.chunk_shape[:info.axis_count]) if info.chunk_shape else None)
        self.filters = tuple(decode(info.filters).split(",")) if info.filters else ()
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
        return Batch(self._file, [request]).read()[0]

    def start_read(self, key: Any = ..., *, dtype: DTypeLike = None,
                   out: NDArray[Any] | None = None) -> Pending[NDArray[Any]]:
        """Collective. Starts the same read, and returns while it goes on."""
        with self._handle.preparing_read():
            request = self._request(self._index(key), dtype, out)
        return Pending(Batch(self._file, [request]), [self._handle], lambda values: values[0])

    def read_shared(self, key: Any = ..., *, dtype: DTypeLike = None) -> NDArray[Any]:
        """Collective, with one key for all. The values, read-only and held once a node."""
        with self._handle.preparing_call():
            index = self._index(key)
            form = choose_form(self._form, dtype, None)
            if form.dtype.hasobject or form.kind == STRING:
                raise failure(Status.TYPE, f"{self.name}: strings and sequences cannot be shared "
                                           "between processes; use read()")
            if index.inside:
                raise failure(Status.TYPE, f"{self.name}: a block is one rank's own; use read()")
        values, self.private_reason = read_shared(self._handle, index, form)
        return values

    def read_direct(self, dest: NDArray[Any], source_sel: Any = None, dest_sel: Any = None) -> None:
        """Collective. As in h5py: dest[dest_sel] = self[source_sel], in place where it can be."""
        with self._handle.preparing_read():
            if not isinstance(dest, np.ndarray):
                raise failure(Status.TYPE, f"{self.name}: dest must be a NumPy array")
            index = self._index(... if source_sel is None else source_sel)
            place = ... if dest_sel is None else dest_sel
            view = dest[place]
            converts = dest.dtype in NUMBERS and self.dtype in NUMBERS
            in_place = (isinstance(view, np.ndarray) and np.may_share_memory(view, dest)
                        and (converts or dest.dtype == self.dtype.base)
                        and view.shape == (index.padded_shape or index.shape) + self.dtype.shape)
            request = self._request(index, dest.dtype if converts else None,
                                    view if in_place else None)
        values = Batch(self._file, [request]).read()[0]
        with self._handle.preparing_read():
            if not in_place:
                dest[place] = cast_exactly(values, dest.dtype, self.name)

    def read_points(self, coordinates: ArrayLike, *, dtype: DTypeLike = None,
                    out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Collective. One value for each row of `coordinates`, an array of [count, axes]."""
        with self._handle.preparing_read():
            index = index_points(coordinates, self.shape, self.name)
            request = self._request(Description.checked(index, self._handle.pointer), dtype, out)
        return Batch(self._file, [request]).read()[0]

    def read_boxes(self, keys: Iterable[Any], *, dtype: DTypeLike = None) -> list[NDArray[Any]]:
        """Collective. The values at each key, in one read that decodes each chunk once.

        The results are views of one array.
        """
        with self._handle.preparing_read():
            if isinstance(keys, tuple) or not isinstance(keys, Iterable):
                raise failure(Status.TYPE, f"{self.name}: expected a list of keys, not a "
                                           f"{type(keys).__name__}")
            boxes = [self._index(key) for key in keys]
            if any(box.inside for box in boxes):
                raise failure(Status.TYPE, f"{self.name}: read a block with read()")
            request = self._request(index_union(boxes), dtype, None)
        values = Batch(self._file, [request]).read()[0]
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
        elif key is Ellipsis:
            begin, end, shape = 0, length, self.shape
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
        return self._description.index(key, self._handle.pointer)

    def _request(self, index: Index, dtype: DTypeLike, out: NDArray[Any] | None) -> Request:
        return self._description.request(self._handle.pointer, index, dtype, out)
