"""A batch of datasets that are given by name. It makes no Dataset, since there may be very many."""

from __future__ import annotations

import ctypes
from contextlib import contextmanager
from typing import Any, Callable, Collection, Iterable, Iterator

from numpy.typing import DTypeLike

from ._array import Array
from ._batch import Batch, Description
from ._errors import Status, failure
from ._handle import Handle
from ._library import encode, lib
from ._selection import Index
from ._types import member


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


@contextmanager
def prepared(file: Handle, path_of: Callable[[str], str], names: Iterable[Any],
             key_of: Callable[[Any], Any], dtype: DTypeLike,
             out: Any) -> Iterator[tuple[list[Any], Batch, list[Handle]]]:
    """Collective. Gives the names, their batch, and the handles that it reads from."""
    with file.preparing_call():
        listed = name_list(names)
        paths = [path_of(name) for name in listed if not isinstance(name, Array)]
    pointers = open_all(file, paths)

    def close_all(_: int) -> None:
        for pointer in pointers:
            lib.h5reader_close_dataset(pointer)

    handles = [Handle(file.pointer, close_all, "the batch", parent=file)]
    try:
        opened = zip(pointers, paths)
        # One selection for all that it fits, so that ranks exchange it once.
        indexes: dict[tuple[int, tuple[int, ...], bool], tuple[Index, Any]] = {}
        requests = []
        with file.preparing_read():
            for name in listed:
                if isinstance(name, Array):
                    handles.append(name._handle)
                    pointer, dataset = name._handle.pointer, name._description
                else:
                    pointer, path = next(opened)
                    dataset = Description(lib.h5reader_describe(pointer)[0], path, (path, None))
                key = key_of(name)
                same = id(key), dataset.shape, dataset.is_null
                if same not in indexes:  # it keeps the key, so that no other gets its id
                    indexes[same] = dataset.index(key, pointer), key
                requests.append(dataset.request(pointer, indexes[same][0], dtype,
                                                member(out, name)))
        yield listed, Batch(file, requests, ranks_differ=True), handles
    finally:
        handles[0].close()
