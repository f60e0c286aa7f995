"""Readers, files, groups and datasets. Each leads to the others, so they share a module."""

from __future__ import annotations

import ctypes
import posixpath
from typing import Any, Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView

from numpy.typing import DTypeLike, NDArray

from ._array import Array, read_batch
from ._attributes import Attributes, listing
from ._errors import Status, WrongTypeError, failure
from ._handle import Closable, Handle
from ._joined import joined_parts, open_joined
from ._library import KINDS, Statistics, check, decode, decode_optional, encode, lib
from ._options import create_reader
from ._selection import Index
from ._source import source_of
from ._types import member


def _as_dict(statistics: Statistics) -> dict[str, int]:
    return {entry[0]: getattr(statistics, entry[0]) for entry in statistics._fields_}


def name_list(names: Iterable[str]) -> list[str]:
    # A set's order differs from rank to rank.
    if isinstance(names, (str, bytes, set, frozenset)) or not isinstance(names, Iterable):
        raise failure(Status.TYPE, f"expected a list of names, not a {type(names).__name__}")
    return list(dict.fromkeys(names))


def require_file(file: object) -> File:
    """For an argument that users are likely to give as a path or as an h5py object."""
    if not isinstance(file, File):
        raise failure(Status.TYPE, f"expected an h5reader.File, not {file!r}; pass "
                                   "reader.open(path) or h5reader.File(path)")
    return file


class Reader(Closable):
    """Opens files with a backend. Options come as "key=value,..." or as keywords.

    With an mpi4py communicator, creating it and the calls marked "collective" are made by every
    rank in the same order, and it must be closed explicitly or by `with`.
    """

    def __init__(self, options: str = "", comm: Any = None, **more_options: object):
        self._handle = create_reader(options, more_options, comm)
        self.rank: int = lib.h5reader_rank(self._handle.pointer)
        self.rank_count: int = lib.h5reader_rank_count(self._handle.pointer)

    def open(self, path: Any) -> File:
        """Collective. `path` may also be a binary file object, with seek and read or readinto."""
        return File(path, reader=self)

    def open_joined(self, paths: Any, name: str, *, axis: int = 0, new_axis: bool = False,
                    skip_absent: bool = False) -> Dataset:
        """Collective. The dataset `name` of each file, joined along `axis` into one.

        `paths` is a list of paths or shell patterns, or one. With `new_axis` each part becomes one
        index of that axis. The result's `file` is the first part's; close that to close it.
        """
        pointer = open_joined(self._handle, paths, name, axis, new_axis, skip_absent)
        first = lib.h5reader_retain_file(lib.h5reader_dataset_file(pointer))
        file = File._owning(self, first, decode(lib.h5reader_file_path(first)))
        # A key that no dataset of the first file itself can have.
        return Dataset(file, pointer, (name, "\0joined"))

    def __repr__(self) -> str:
        return f"<h5reader.Reader: rank {self.rank} of {self.rank_count}>"


class Dataset(Array):
    """Indexes like a NumPy array, except that each axis is selected on its own.

    A string names a field. The dataset stays open for as long as its file does.
    """

    def __init__(self, file: File, pointer: int, path: tuple[str, ...]):
        super().__init__(file._handle.adopt(pointer, lib.h5reader_close_dataset, file.path, path),
                         path[0])
        self._path = path  # the dataset's name, then any fields
        self.file = file

    def field(self, name: str) -> Dataset:
        """Collective. One field of a compound, as a dataset."""
        with self._handle.preparing_call():
            encoded = encode(name)
        pointer = lib.h5reader_open_field(self._handle.pointer, encoded)
        return Dataset(self.file, pointer, self._path + (name,))

    @property
    def attrs(self) -> Attributes:
        return Attributes(self.file._handle, self.name)

    @property
    def parts(self) -> list[tuple[str, range]]:
        """Of a joined dataset: each file's path, and its indices along the joined axis."""
        return joined_parts(self._handle)

    def attributes(self) -> dict[str, Any]:
        """Collective. All of the dataset's attributes."""
        return dict(self.attrs)

    def __repr__(self) -> str:
        return f"<h5reader.Dataset {self.name!r}: shape {self.shape}, {self.stored_type}>"

    def _item(self, key: Any) -> Any:
        return self.field(key)[...] if isinstance(key, str) else super()._item(key)


class Group(Mapping[str, Any]):
    """A read-only mapping from names to datasets and groups, as in h5py.

    Paths start from this group unless they start with "/". Every use of it is collective.
    """

    _handle: Handle

    def __init__(self, file: File, path: str):
        self._file = file
        self._handle = file._handle
        self.name = "/" + "/".join(part for part in path.split("/") if part not in ("", "."))

    @property
    def file(self) -> File:
        return self._file

    @property
    def attrs(self) -> Attributes:
        return Attributes(self._handle, self.name)

    def __getitem__(self, name: str) -> Any:
        """The Dataset or Group at a path."""
        path = self._agreed_path(name)
        try:
            return Dataset(self.file, lib.h5reader_open_dataset(self._handle.pointer, encode(path)),
                           (path,))
        except WrongTypeError:
            if self.kind(name) != "group":
                raise
        return Group(self.file, path)

    def open_datasets(self, names: Iterable[str]) -> dict[str, Dataset]:
        """Opens them all for the communication of one."""
        with self._handle.preparing_call():
            paths = {name: self._path_of(name) for name in name_list(names)}
        encoded = (ctypes.c_char_p * len(paths))(*map(encode, paths.values()))
        pointers = (ctypes.c_void_p * len(paths))()
        self._handle.check(
            lib.h5reader_open_datasets(self._handle.pointer, encoded, len(paths), pointers))
        return {name: Dataset(self.file, pointer, (path,))
                for (name, path), pointer in zip(paths.items(), pointers)}

    def read_many(self, names: Iterable[str] | Mapping[str, Any], key: Any = ..., *,
                  dtype: DTypeLike = None, out: Any = None) -> dict[str, NDArray[Any]]:
        """Reads datasets in one batch, all at `key` or each at its key in a mapping.

        `out` maps the names to arrays, or is a structured array with a field for each.
        """
        keys = names if isinstance(names, Mapping) and not isinstance(names, Group) else {}
        datasets = self.open_datasets(names)
        # One selection for all that it fits, so that ranks exchange it once.
        indexes: dict[tuple[int, tuple[int, ...]], Index] = {}
        requests = []
        with self._handle.preparing_read():
            keys = {name: keys.get(name, key) for name in datasets}
            for name, dataset in datasets.items():
                same = (id(keys[name]), dataset.shape)
                if same not in indexes:
                    indexes[same] = dataset._index(keys[name])
                requests.append(dataset._request(indexes[same], dtype, member(out, name)))
        return dict(zip(datasets, read_batch(self._handle, requests)))

    def kind(self, path: str) -> str | None:
        """One of "group", "dataset" and "other"; None if there is no such object."""
        encoded = encode(self._agreed_path(path))
        kind = ctypes.c_int()
        self._handle.check(lib.h5reader_find_object(self._handle.pointer, encoded, kind))
        return KINDS[kind.value]

    def members(self, group: str = ".", *, recursive: bool = False) -> dict[str, str | None]:
        """The names in a group, or the paths below it, each with its kind."""
        with self._handle.preparing_call():
            path = self._path_of(group)
            function = lib.h5reader_list_tree if recursive else lib.h5reader_list_group
        return listing(self._handle, function, path)

    def items(self) -> ItemsView[str, Any]:
        """A link that leads nowhere, or a named type, has the value None."""
        return ItemsView(_Members(self))

    def values(self) -> ValuesView[Any]:
        return ValuesView(_Members(self))

    def visit(self, function: Callable[[str], Any]) -> Any:
        """Calls `function` with each path below, until it returns something other than None."""
        results = (function(path) for path, kind in self.members(recursive=True).items()
                   if kind != "other")
        return next((result for result in results if result is not None), None)

    def visititems(self, function: Callable[[str, Any], Any]) -> Any:
        """Like visit, with the dataset or group as a second argument."""
        return self.visit(lambda path: function(path, self[path]))

    def attribute(self, path: str, name: str, *, dtype: DTypeLike = None) -> Any:
        """An attribute of the object at `path`."""
        return Attributes(self._handle, self._agreed_path(path)).read(name, dtype=dtype)

    def attributes(self, path: str = ".") -> dict[str, Any]:
        """All attributes of the object at `path`."""
        return dict(Attributes(self._handle, self._agreed_path(path)))

    def __contains__(self, path: Any) -> bool:
        return self.kind(path) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.members())

    def __len__(self) -> int:
        return len(self.members())

    # Mapping's own versions of the next three would read the whole group.
    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and (self._handle, self.name) == (other._handle, other.name)

    def __hash__(self) -> int:
        return hash((self._handle, self.name))

    def __repr__(self) -> str:
        return f"<h5reader.Group {self.name!r} of {self.file.path!r}>"

    def _path_of(self, name: str) -> str:
        path = decode(encode(name))
        if path == ".":
            return self.name
        return path if self is self.file else posixpath.join(self.name, path)

    def _agreed_path(self, name: str) -> str:
        with self._handle.preparing_call():
            return self._path_of(name)


class _Members(Mapping[str, Any]):
    """One listing of a group, whose members are opened as they are asked for."""

    def __init__(self, group: Group):
        self._group = group
        self._kinds = group.members()

    def __getitem__(self, name: str) -> Any:
        return None if self._kinds[name] == "other" else self._group[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)


class File(Group, Closable):
    """An open file, and its root group. Without a `reader`, it has one with the default options."""

    path: str

    def __init__(self, path: Any, mode: str = "r", *, reader: Reader | None = None):
        if not isinstance(reader, (Reader, type(None))):
            raise failure(Status.TYPE, f"reader must be an h5reader.Reader, not {reader!r}")
        reader = reader or Reader()
        with reader._handle.preparing_call():
            if mode != "r":
                raise failure(Status.ARGUMENT, f"h5reader only reads; use mode 'r', not {mode!r}")
            source = source_of(path)
        self._attach(reader, source.open(reader._handle.pointer), source.name)
        self._handle.kept = source

    @classmethod
    def _owning(cls, reader: Reader, pointer: int, path: str) -> File:
        """For a file that the library has opened."""
        file = cls.__new__(cls)
        file._attach(reader, pointer, path)
        return file

    def _attach(self, reader: Reader, pointer: int, path: str) -> None:
        self._handle = Handle(reader._handle.created(pointer), lib.h5reader_close_file, path,
                              parent=reader._handle)
        self.name = "/"
        self.reader = reader
        self.path = self.filename = path
        self.backend = decode(lib.h5reader_backend_name(pointer))
        self.fallback_reason = decode_optional(lib.h5reader_fallback_reason(pointer))

    @property
    def file(self) -> File:
        return self  # as a member, it would keep the file open until the next garbage collection

    def statistics(self) -> dict[str, int]:
        """Local. This rank's work on the file, with the names of h5reader_statistics."""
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
