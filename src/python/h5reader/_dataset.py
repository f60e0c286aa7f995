"""Datasets, and batches of reads from them."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import Status, failure
from ._handle import Handle
from ._library import Read, check, decode, decode_optional, encode, lib
from ._selection import Index, index_dataset, select_ids
from ._types import Target, choose_form, enum_members, natural_form

if TYPE_CHECKING:
    from ._file import File

_BLOCK_BYTES = 8 << 20
_LARGEST_BLOCK_BYTES = 256 << 20


class Dataset:
    """Indexes like a NumPy array, except that each axis is selected on its own.

    It stays open for as long as its file does.
    """

    def __init__(self, file: File, handle: Handle, path: tuple[str, ...]):
        info = lib.h5reader_describe(handle.pointer).contents
        self._handle = handle
        self._path = path  # the dataset's name, then any fields
        self._form = natural_form(info.element.contents)
        self._null = info.axis_count == 0 and info.size == 0
        self.file = file
        self.name = path[0]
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

    def read(self, key: Any = ..., *, dtype: DTypeLike = None,
             out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Collective. The values at `key`, converted to `dtype` or into `out`.

        A conversion that would change an integer is an error. `str` gives an enum's names.
        """
        with self.file._preparing():
            request = self._request(self._index(key), dtype, out)
        return read_batch(self.file._handle, [request])[0]

    def field(self, name: str) -> Dataset:
        """Collective. One field of a compound, as a dataset."""
        pointer = lib.h5reader_open_field(self._handle.pointer, encode(name))
        return self.file._adopt_dataset(pointer, self._path + (name,))

    def attributes(self) -> dict[str, Any]:
        """Collective. All of the dataset's attributes."""
        return self.file.attributes(self.name)

    def __getitem__(self, key: Any) -> Any:
        """Collective. A single element comes as a NumPy scalar, and a string names a field."""
        values = self.field(key).read() if isinstance(key, str) else self.read(key)
        return values[()] if values.ndim == 0 else values

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise failure(Status.ARGUMENT, f"{self.name}: a dataset cannot be viewed, only copied")
        return np.asarray(self.read(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise failure(Status.TYPE, f"{self.name} is a scalar, and has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        """Collective. Yields the rows, reading a block of them at a time."""
        row_bytes = max(1, self.size // max(1, len(self)) * self.dtype.itemsize)
        rows = max(1, _BLOCK_BYTES // row_bytes)
        if self.chunks and self.filters:  # a chunk is decoded for each block that cuts it
            whole_chunks = -(-rows // self.chunks[0]) * self.chunks[0]
            rows = max(1, min(whole_chunks, _LARGEST_BLOCK_BYTES // row_bytes))
        for start in range(0, len(self), rows):
            yield from self.read(slice(start, start + rows))

    def __repr__(self) -> str:
        return f"<h5reader.Dataset {self.name!r}: shape {self.shape}, {self.stored_type}>"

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
                       Target(form, index.shape, len(index.shape), self.name, out))


class Request(NamedTuple):
    dataset: int
    selected: Index
    target: Target


def read_batch(file: Handle, requests: Sequence[Request]) -> list[NDArray[Any]]:
    reads = (Read * len(requests))(*(
        Read(dataset, index.selection._pointer, target.form.code, target.address, target.nbytes,
             target.stride) for dataset, index, target in requests))
    file.check(lib.h5reader_read_many(file.pointer, reads, len(reads)), read=True)
    return [request.target.result(request.dataset) for request in requests]
