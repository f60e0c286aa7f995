"""Open files."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any, Callable, ContextManager, Iterable, Iterator, Mapping

from numpy.typing import DTypeLike, NDArray

from ._dataset import Dataset, read_batch
from ._errors import Status, failure
from ._handle import Closable, Handle, one_outcome
from ._library import Statistics, check, decode, decode_optional, encode, lib
from ._selection import Index
from ._types import member

if TYPE_CHECKING:
    from ._reader import Reader

_KINDS = (None, "group", "dataset", "attribute", "other")


def _as_dict(statistics: Statistics) -> dict[str, int]:
    return {entry[0]: getattr(statistics, entry[0]) for entry in statistics._fields_}


def name_list(names: Iterable[str]) -> list[str]:
    if isinstance(names, (str, set, frozenset)):  # a set's order differs from rank to rank
        raise failure(Status.TYPE, f"expected a list of names, not a {type(names).__name__}")
    return list(dict.fromkeys(names))


class File(Closable):
    """What Reader.open returns."""

    def __init__(self, reader: Reader, pointer: int, path: str):
        self._handle = Handle(pointer, lib.h5reader_close_file, path, parent=reader._handle)
        self.reader = reader
        self.path = path
        self.backend = decode(lib.h5reader_backend_name(pointer))
        self.fallback_reason = decode_optional(lib.h5reader_fallback_reason(pointer))

    def __getitem__(self, name: str) -> Dataset:
        """Collective. Opens a dataset by its path."""
        pointer = lib.h5reader_open_dataset(self._handle.pointer, encode(name))
        return self._adopt_dataset(pointer, (name,))

    def open_datasets(self, names: Iterable[str]) -> dict[str, Dataset]:
        """Collective. Opens them all for the communication of one."""
        names = name_list(names)
        encoded = (ctypes.c_char_p * len(names))(*map(encode, names))
        pointers = (ctypes.c_void_p * len(names))()
        self._handle.check(
            lib.h5reader_open_datasets(self._handle.pointer, encoded, len(names), pointers))
        return {name: self._adopt_dataset(pointer, (name,))
                for name, pointer in zip(names, pointers)}

    def read_many(self, names: Iterable[str] | Mapping[str, Any], key: Any = ..., *,
                  dtype: DTypeLike = None, out: Any = None) -> dict[str, NDArray[Any]]:
        """Collective. Reads datasets in one batch, all at `key` or each at its key in a mapping.

        `out` maps the names to arrays, or is a structured array with a field for each.
        """
        datasets = self.open_datasets(names)
        keys = {name: names[name] if isinstance(names, Mapping) else key for name in datasets}
        # One selection for all that it fits, so that ranks exchange it once.
        indexes: dict[tuple[int, tuple[int, ...]], Index] = {}
        requests = []
        with self._preparing():
            for name, dataset in datasets.items():
                same = (id(keys[name]), dataset.shape)
                if same not in indexes:
                    indexes[same] = dataset._index(keys[name])
                requests.append(dataset._request(indexes[same], dtype, member(out, name)))
        return dict(zip(datasets, read_batch(self._handle, requests)))

    def kind(self, path: str) -> str | None:
        """Collective. "group", "dataset" or "other"; None if there is no such object."""
        kind = ctypes.c_int()
        self._handle.check(lib.h5reader_find_object(self._handle.pointer, encode(path), kind))
        return _KINDS[kind.value]

    def __contains__(self, path: str) -> bool:
        return self.kind(path) is not None

    def members(self, group: str = "/", *, recursive: bool = False) -> dict[str, str | None]:
        """Collective. The names in a group, or the paths below it, each with its kind."""
        return self._list(lib.h5reader_list_tree if recursive else lib.h5reader_list_group, group)

    def __iter__(self) -> Iterator[str]:
        return iter(self.members())

    def attribute(self, path: str, name: str, *, dtype: DTypeLike = None) -> Any:
        """Collective. An attribute of the object at `path`."""
        pointer = lib.h5reader_open_attribute(self._handle.pointer, encode(path), encode(name))
        handle = Handle(self._handle.created(pointer), lib.h5reader_close_dataset, name,
                        parent=self._handle)
        try:
            values = Dataset(self, handle, (f"{path}@{name}",)).read(dtype=dtype)
        finally:
            handle.close()
        return values[()] if values.ndim == 0 else values

    def attributes(self, path: str = "/") -> dict[str, Any]:
        """Collective. All attributes of the object at `path`."""
        return {name: self.attribute(path, name)
                for name in self._list(lib.h5reader_list_attributes, path)}

    def statistics(self) -> dict[str, int]:
        """This rank's work on the file, with the names of h5reader_statistics."""
        own = Statistics()
        check(lib.h5reader_file_statistics(self._handle.pointer, own, ctypes.sizeof(own)))
        return _as_dict(own)

    def job_statistics(self) -> dict[str, dict[str, int]]:
        """Collective. The "least", "total" and "most" of the ranks' statistics."""
        parts = {"least": Statistics(), "total": Statistics(), "most": Statistics()}
        self._handle.check(lib.h5reader_job_statistics(self._handle.pointer, *parts.values(),
                                                       ctypes.sizeof(Statistics)))
        return {name: _as_dict(part) for name, part in parts.items()}

    @property
    def independent_reason(self) -> str | None:
        """Why the last batch was not read collectively as usual; None if it was."""
        return decode_optional(lib.h5reader_independent_reason(self._handle.pointer))

    def __repr__(self) -> str:
        return f"<h5reader.File {self.path!r}: {self.backend}>"

    def _preparing(self) -> ContextManager[None]:
        return one_outcome(self.reader._handle)

    def _adopt_dataset(self, pointer: int, path: tuple[str, ...]) -> Dataset:
        handle = self._handle.adopt(pointer, lib.h5reader_close_dataset, self.path, path)
        return Dataset(self, handle, path)

    def _list(self, function: Callable[[int, bytes], Any], path: str) -> dict[str, str | None]:
        pointer = self._handle.created(function(self._handle.pointer, encode(path)))
        listing = pointer.contents
        try:
            return {decode(listing.names[i]): _KINDS[listing.kinds[i]]
                    for i in range(listing.count)}
        finally:
            lib.h5reader_listing_free(pointer)
