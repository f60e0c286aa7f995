"""The attributes of a group or a dataset."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping

from numpy.typing import DTypeLike, NDArray

from ._array import Array
from ._handle import Handle
from ._library import KINDS, decode, encode, lib


def listing(file: Handle, made: Any) -> dict[str, str | None]:
    """The names that one of the h5reader_list functions gave, each with its kind."""
    found = file.created(made).contents
    try:
        return {decode(found.names[i]): KINDS[found.kinds[i]] for i in range(found.count)}
    finally:
        lib.h5reader_listing_free(made)


class Attributes(Mapping[str, Any]):
    """A read-only mapping, like h5py's `attrs`. Every use of it is collective."""

    def __init__(self, file: Handle, path: str, unnamed: Array | None = None):
        self._file = file
        self._path = path
        self._unnamed = unnamed  # a dataset that was opened by reference has no path

    def read(self, name: str, *, dtype: DTypeLike = None) -> Any:
        def converted(attribute: Array) -> NDArray[Any]:
            with self._file.preparing_call():  # the read itself may be local
                return attribute.read(dtype=dtype)
        return self._take(name, converted)

    def read_paths(self, name: str) -> Any:
        """Like read, with each object reference turned into the path that it names."""
        return self._take(name, Array.read_paths)

    def _open(self, name: str) -> Handle:
        with self._file.preparing_call():
            encoded = encode(name)
        pointer = (lib.h5reader_open_attribute_of(self._unnamed._handle.pointer, encoded)
                   if self._unnamed else
                   lib.h5reader_open_attribute(self._file.pointer, encode(self._path), encoded))
        return Handle(self._file.created(pointer), lib.h5reader_close_dataset, name,
                      parent=self._file)

    def _take(self, name: str, read: Callable[[Array], NDArray[Any]]) -> Any:
        handle = self._open(name)
        origin = self._unnamed._origin if self._unnamed else (self._path, name)
        try:
            values = read(Array(self._file, handle, f"{self._path}@{name}", origin))
        finally:
            handle.close()
        return values if values.ndim else values[()]

    def __getitem__(self, name: str) -> Any:
        return self.read(name)

    def __contains__(self, name: Any) -> bool:
        with self._file.preparing_call():
            name = decode(encode(name))
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<h5reader.Attributes of {self._path!r}>"

    def _names(self) -> dict[str, str | None]:
        return listing(self._file, lib.h5reader_list_attributes_of(self._unnamed._handle.pointer)
                       if self._unnamed else
                       lib.h5reader_list_attributes(self._file.pointer, encode(self._path)))
