"""A batch of datasets that are given by name. It makes no Dataset, since there may be very many."""

from __future__ import annotations

import ctypes
from contextlib import contextmanager
from typing import Any, Callable, Collection, Iterable, Iterator

from numpy.typing import DTypeLike, NDArray

from ._array import Array
from ._batch import Batch, Description, Pending, Request
from ._errors import Status, failure
from ._handle import Handle
from ._library import encode, lib
from ._selection import Index
from ._types import member

_MOST_OPEN = 256


def name_list(names: Iterable[Any]) -> list[Any]:
    # A set's order differs from rank to rank.
    if isinstance(names, (str, bytes, set, frozenset, Array)) or not isinstance(names, Iterable):
        raise failure(Status.TYPE, f"expected a list of names, not a {type(names).__name__}")
    return list(dict.fromkeys(names))


def open_all(file: Handle, paths: Collection[str]) -> list[int]:
    encoded = (ctypes.c_char_p * len(paths))(*map(encode, paths))
    pointers: Any = (ctypes.c_void_p * len(paths))()
    file.check(lib.h5reader_open_datasets(file.pointer, encoded, len(paths), pointers))
    return list(pointers)


class ManyReads:
    """Collective. `names` holds paths or open datasets, and `key_of` gives the key of each."""

    def __init__(self, file: Handle, path_of: Callable[[str], str], names: Iterable[Any],
                 key_of: Callable[[Any], Any], dtype: DTypeLike, out: Any):
        self._file = file
        self._key_of = key_of
        self._dtype = dtype
        self._out = out
        # One selection for all that it fits, so that ranks exchange it once.
        self._indexes: dict[tuple[int, tuple[int, ...], bool], tuple[Index, Any]] = {}
        with file.preparing_call():
            self._paths = {name: name.name if isinstance(name, Array) else path_of(name)
                           for name in name_list(names)}

    def read(self) -> dict[Any, NDArray[Any]]:
        names = list(self._paths)
        # Alone, a larger batch would gain nothing, and each open dataset takes memory.
        groups = [names] if self._file.collective else (
            names[first:first + _MOST_OPEN] for first in range(0, len(names), _MOST_OPEN))
        results: dict[Any, NDArray[Any]] = {}
        for group in groups:
            with self._batch(group) as (batch, _):
                results.update(zip(group, batch.read()))
        return results

    def start(self) -> Pending[dict[Any, NDArray[Any]]]:
        names = list(self._paths)
        with self._batch(names) as (batch, datasets):
            return Pending(batch, datasets, lambda values: dict(zip(names, values)))

    @contextmanager
    def _batch(self, names: list[Any]) -> Iterator[tuple[Batch, list[Handle]]]:
        """Also gives the handles that the batch reads from."""
        file = self._file
        paths = [self._paths[name] for name in names if not isinstance(name, Array)]
        pointers = open_all(file, paths)

        def close_all(_: int) -> None:
            for pointer in pointers:
                lib.h5reader_close_dataset(pointer)

        handles = [Handle(file.pointer, close_all, "the batch", parent=file)]
        try:
            opened = zip(pointers, paths)
            requests = []
            with file.preparing_read():
                for name in names:
                    if isinstance(name, Array):
                        handles.append(name._handle)
                        pointer, dataset = name._handle.pointer, name._description
                    else:
                        pointer, path = next(opened)
                        dataset = Description(lib.h5reader_describe(pointer)[0], path, (path, None))
                    requests.append(self._request(name, pointer, dataset))
            yield Batch(file, requests, ranks_differ=True), handles
        finally:
            handles[0].close()

    def _request(self, name: Any, pointer: int, dataset: Description) -> Request:
        key = self._key_of(name)
        same = id(key), dataset.shape, dataset.is_null
        if same not in self._indexes:  # it keeps the key, so that no other gets its id
            self._indexes[same] = dataset.index(key, pointer), key
        return dataset.request(pointer, self._indexes[same][0], self._dtype,
                               member(self._out, name))
