"""Readers, files, groups and datasets. Each leads to the others, so they share a module."""

from __future__ import annotations

import ctypes
import posixpath
import sys
from typing import Any, Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._array import Array
from ._attributes import Attributes, listing
from ._batch import Pending
from ._errors import Status, WrongTypeError, failure
from ._fields import Fields
from ._handle import Closable, Handle
from ._joined import joined_parts, open_joined
from ._library import KINDS, Statistics, check, decode, decode_optional, encode, lib
from ._many import ManyReads, name_list, open_all
from ._options import create_reader
from ._references import origin_of, path_of_group
from ._source import source_of
from ._types import Origin


def _as_dict(statistics: Statistics) -> dict[str, int]:
    return {entry[0]: getattr(statistics, entry[0]) for entry in statistics._fields_}


def require_file(file: object) -> File:
    """For an argument that users are likely to give as a path or as an h5py object."""
    if not isinstance(file, File):
        raise failure(Status.TYPE, f"expected an h5reader.File, not {file!r}; pass "
                                   "reader.open(path) or h5reader.File(path)")
    return file


def require_reader(reader: object) -> Reader:
    """None stands for a new one with the default options."""
    if not isinstance(reader, (Reader, type(None))):
        raise failure(Status.TYPE, f"reader must be an h5reader.Reader, not {reader!r}")
    return reader or Reader()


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
                    skip_absent: bool = False, origins: ArrayLike | None = None,
                    shape: Sequence[int] | None = None) -> Dataset:
        """Collective. The dataset `name` of each file, joined along `axis` into one.

        `paths` is a list of paths or shell patterns, or one. With `new_axis` each part becomes one
        index of that axis. With `origins`, each part's first element goes to its row of those, in
        an array of `shape` or else just large enough. The result's `file` is the first part's;
        close that to close it.
        """
        pointer = open_joined(self._handle, paths, name, axis, new_axis, skip_absent, origins,
                              shape)
        # A key that no dataset of the first file itself can have.
        return Dataset(self._file_of(pointer), pointer, (name, "\0joined"), None)

    def _file_of(self, dataset: int) -> File:
        """For a dataset whose file the library has opened."""
        pointer = lib.h5reader_retain_file(lib.h5reader_dataset_file(dataset))
        return File._owning(self, pointer, decode(lib.h5reader_file_path(pointer)))

    def __repr__(self) -> str:
        return f"<h5reader.Reader: rank {self.rank} of {self.rank_count}>"


class Dataset(Array):
    """Indexes like a NumPy array, except that each axis is selected on its own.

    Strings in a key name fields. The dataset stays open for as long as its file does.
    """

    _is_unnamed = False  # it was opened by reference

    def __init__(self, file: File, pointer: int, path: tuple[Any, ...], origin: Origin):
        handle = file._handle.adopt(pointer, lib.h5reader_close_dataset, file.path, path)
        super().__init__(file._handle, handle, path[0], origin)
        self._path = path  # the dataset's name, then what else tells it from others
        self.file = file

    def field(self, name: str) -> Dataset:
        """Collective. One field of a compound, as a dataset."""
        with self._handle.preparing_call():
            encoded = encode(name)
        pointer = lib.h5reader_open_field(self._handle.pointer, encoded)
        field = Dataset(self.file, pointer, self._path + (name,), self._origin)
        field._is_unnamed = self._is_unnamed
        return field

    def fields(self, names: str | Iterable[str]) -> Dataset | Fields:
        """Collective. As in h5py: one field, or with a list those fields, to be indexed."""
        with self._handle.preparing_call():
            listed = [names] if isinstance(names, str) else name_list(names)
            if not listed:
                raise failure(Status.ARGUMENT, f"{self.name}: the list of fields is empty")
        parts = {name: self.field(name) for name in listed}
        return parts[names] if isinstance(names, str) else Fields(self, parts)

    @property
    def attrs(self) -> Attributes:
        return Attributes(self.file._handle, self.name, self if self._is_unnamed else None)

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
        items = key if isinstance(key, tuple) else (key,)
        names = [item for item in items if isinstance(item, str)]
        if not names:
            return super()._item(key)
        rest = tuple(item for item in items if not isinstance(item, str))
        chosen = self.fields(names if len(names) > 1 else names[0])
        return chosen[rest[0] if len(rest) == 1 else rest]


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

    def __getitem__(self, name: str | np.void) -> Any:
        """The Dataset or Group at a path, or that an object reference names."""
        if isinstance(name, np.void):
            return self.file._follow(name)
        path = self._agreed_path(name)
        try:
            return Dataset(self.file, lib.h5reader_open_dataset(self._handle.pointer, encode(path)),
                           (path,), (path, None))
        except WrongTypeError:
            if self.kind(name) != "group":
                raise
        return Group(self.file, path)

    def open_datasets(self, names: Iterable[str]) -> dict[str, Dataset]:
        """Opens them all for the communication of one."""
        with self._handle.preparing_call():
            paths = {name: self._path_of(name) for name in name_list(names)}
        pointers = open_all(self._handle, paths.values())
        return {name: Dataset(self.file, pointer, (path,), (path, None))
                for (name, path), pointer in zip(paths.items(), pointers)}

    def read_many(self, names: Iterable[Any] | Mapping[Any, Any], key: Any = ..., *,
                  dtype: DTypeLike = None, out: Any = None) -> dict[Any, NDArray[Any]]:
        """Reads datasets in one batch, all at `key` or each at its key in a mapping.

        `out` maps the names to arrays, or is a structured array with a field for each. An open
        Dataset may stand for a name. Those of the file's views may differ from rank to rank.
        """
        return self._many(names, key, dtype, out).read()

    def start_read_many(self, names: Iterable[Any] | Mapping[Any, Any], key: Any = ..., *,
                        dtype: DTypeLike = None,
                        out: Any = None) -> Pending[dict[Any, NDArray[Any]]]:
        """Starts the same batch, and returns while it is read."""
        return self._many(names, key, dtype, out).start()

    def _many(self, names: Any, key: Any, dtype: DTypeLike, out: Any) -> ManyReads:
        keys = names if isinstance(names, Mapping) and not isinstance(names, Group) else {}
        return ManyReads(self._handle, self._path_of, names, lambda name: keys.get(name, key),
                         dtype, out)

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
        return listing(self._handle, function(self._handle.pointer, encode(path)))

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
        reader = require_reader(reader)
        with reader._handle.preparing_call():
            if mode != "r":
                raise failure(Status.ARGUMENT, f"h5reader only reads; use mode 'r', not {mode!r}")
            source = source_of(path)
        self._attach(reader, source.open(reader._handle.pointer), source.name)
        self._handle.kept = source

    @classmethod
    def _owning(cls, reader: Reader, pointer: int, path: str,
                viewed: Handle | None = None) -> File:
        """For a file that the library has opened."""
        file = cls.__new__(cls)
        file._attach(reader, pointer, path, viewed)
        return file

    def _attach(self, reader: Reader, pointer: int, path: str,
                viewed: Handle | None = None) -> None:
        self._handle = Handle(reader._handle.created(pointer), lib.h5reader_close_file, path,
                              parent=viewed or reader._handle, collective=False if viewed else None)
        self._holders: dict[Origin, Handle] = {}  # of the references that have been followed
        self.name = "/"
        self.reader = reader
        self.path = self.filename = path
        self.backend = decode(lib.h5reader_backend_name(pointer))
        self.fallback_reason = decode_optional(lib.h5reader_fallback_reason(pointer))

    @property
    def file(self) -> File:
        return self  # as a member, it would keep the file open until the next garbage collection

    def view(self, group: str | None = None) -> File:
        """Collective. The same file, on which every call is local, closing too.

        The metadata below `group` is read once for the job. The view closes with this file.
        """
        with self._handle.preparing_call():
            arguments = self._handle.pointer, None if group is None else encode(group)
        pointer = self._handle.created(lib.h5reader_open_view(*arguments))
        return File._owning(self.reader, pointer, self.path, self._handle)

    def _follow(self, reference: np.void) -> Dataset | Group:
        with self._handle.preparing_call():
            origin = path, attribute = origin_of(reference)
        if origin not in self._holders:
            self._holders[origin] = (self[path]._handle if attribute is None
                                     else Attributes(self._handle, path)._open(attribute))
        holder = self._holders[origin]
        number = int.from_bytes(reference.tobytes(), sys.byteorder)
        try:
            dataset = Dataset(self, lib.h5reader_open_reference(holder.pointer, number),
                              (f"reference {number}", origin), origin)
        except WrongTypeError:
            return Group(self, path_of_group(holder, reference))
        dataset._is_unnamed = True
        return dataset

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
