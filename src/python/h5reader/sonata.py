"""SONATA circuits, reports and spikes.

Opening is collective, and so is each read unless collective_transfer is false. A population stays
open for as long as its file does. Its name may be left out if the file has only one.
"""

from __future__ import annotations

import ctypes
import math
import operator
import weakref
from typing import Any, Callable, Iterable, Mapping, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _sonata_library as native
from ._errors import Status, failure
from ._file import File, name_list
from ._handle import Handle
from ._library import TYPE_STRING, decode, decode_optional, encode, lib
from ._selection import Selection, index_dataset, select_ids
from ._types import NUMBERS, Form, Target, choose_form, copy_from, member, plain_form

__all__ = ["Column", "Edges", "Frames", "Nodes", "Population", "Report", "SpikeList", "Spikes",
           "populations"]

_KINDS = ("nodes", "edges", "report", "spikes")


def populations(file: File, kind: str) -> list[str]:
    """Collective. The names of the file's populations of "nodes", "edges", "report" or "spikes"."""
    if kind not in _KINDS:
        raise failure(Status.ARGUMENT, f"kind is one of {', '.join(_KINDS)}, not {kind!r}")
    found = file._handle.created(
        lib.h5reader_list_populations(file._handle.pointer, _KINDS.index(kind)))
    try:
        return [decode(name) for name in found.contents.names[:found.contents.count]]
    finally:
        lib.h5reader_population_list_free(found)


def _open(file: File, kind: str, name: str | None, release: Callable[[int], None]) -> Handle:
    opener = getattr(lib, "h5reader_open_" + kind)
    pointer = opener(file._handle.pointer, None if name is None else encode(name))
    return file._handle.adopt(pointer, release, file.path, (Population, kind, name))


class Column(NamedTuple):
    """What SONATA calls an attribute."""

    dtype: np.dtype[Any]
    stored_type: str
    width: int
    in_every_group: bool
    has_library: bool


def _fits(number: float, dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "f":
        return not float(np.finfo(dtype).max) < abs(number) < math.inf
    return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number == int(number)


def _default_cell(value: Any, form: Form, name: str) -> Any:
    """One value in memory, as the library reads a default."""
    is_text = form.code == TYPE_STRING
    if not isinstance(value, str if is_text else (int, float, np.integer, np.floating, np.bool_)):
        raise failure(Status.TYPE, f"{name}: the default must be one "
                                   f"{'string' if is_text else 'number'}, not {value!r}")
    if isinstance(value, str):
        return ctypes.c_char_p(encode(value))
    if not _fits(value.item() if isinstance(value, np.generic) else value, form.raw):
        raise failure(Status.CONVERSION, f"{name}: the default {value} does not fit {form.raw}")
    return ctypes.create_string_buffer(form.raw.type(value).tobytes())


class Population:
    """A table with a row for each node or edge."""

    def __init__(self, file: File, kind: str, name: str | None):
        self._handle = _open(file, kind, name, lib.h5reader_close_population)
        info = lib.h5reader_describe_population(self._handle.pointer).contents
        described = [column.contents for column in info.columns[:info.column_count]]
        self._forms = {decode(column.name): plain_form(min(column.type, TYPE_STRING))
                       for column in described}
        self._library_sizes = {decode(column.name): column.library_size for column in described}
        self.file = file
        self.name = decode(info.name)
        self.size: int = info.size
        self.columns = {
            name: Column(form.dtype, decode(column.stored_type), column.width,
                         column.in_every_group, column.has_library)
            for (name, form), column in zip(self._forms.items(), described)}

    def read(self, name: str, rows: Any = ..., *, dtype: DTypeLike = None,
             default: Any = None) -> NDArray[Any]:
        """One column. A column with a library gives strings, or with an integer dtype its codes."""
        defaults = {} if default is None else {name: default}
        return self.read_many([name], rows, dtype=dtype, defaults=defaults)[name]

    def read_many(self, names: Iterable[str], rows: Any = ..., *, dtype: DTypeLike = None,
                  defaults: Mapping[str, Any] | None = None,
                  out: Any = None) -> dict[str, NDArray[Any]]:
        """Columns in one batch. `defaults` serve the rows that lack a column.

        `out` maps the names to arrays, or is a structured array with a field for each.
        """
        names = name_list(names)
        columns = (native.Column * len(names))()
        targets = {}
        cells = []
        with self.file._preparing():
            selection, shape = index_dataset(... if rows is None else rows, (self.size,), self.name)
            for i, name in enumerate(names):
                default = (defaults or {}).get(name)
                width = self.columns[name].width if name in self.columns else 1
                form = choose_form(self._natural_form(name, default), dtype, member(out, name))
                target = targets[name] = Target(form, shape + ((width,) if width != 1 else ()),
                                                len(shape), name, member(out, name))
                columns[i] = native.Column(ctypes.sizeof(native.Column), encode(name), form.code,
                                           target.address, target.nbytes, target.stride, width)
                if default is not None:
                    cells.append(_default_cell(default, form, name))
                    columns[i].default_value = ctypes.addressof(cells[-1])
        self._handle.check(lib.h5reader_read_columns(self._handle.pointer, selection._pointer,
                                                     columns, len(names)), read=True)
        return {name: target.result() for name, target in targets.items()}

    def library(self, name: str) -> NDArray[Any]:
        """The strings that a column's codes stand for."""
        with self.file._preparing():
            target = Target(plain_form(TYPE_STRING), (self._library_sizes.get(name, 0),), 1, name)
        self._handle.check(lib.h5reader_read_library(self._handle.pointer, encode(name),
                                                     target.address, target.nbytes), read=True)
        return target.result()

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<h5reader.sonata.{type(self).__name__} {self.name!r}: {self.size} rows>"

    def _natural_form(self, name: str, default: Any) -> Form:
        if name in self._forms:
            return self._forms[name]
        if isinstance(default, str):
            return plain_form(TYPE_STRING)
        whole = isinstance(default, (int, np.integer))
        return plain_form(NUMBERS.index(np.dtype(np.int64 if whole else np.float64)))


class Nodes(Population):
    def __init__(self, file: File, name: str | None = None):
        super().__init__(file, "nodes", name)


class Edges(Population):
    """`nodes` are ids in a list, an array, a range or a Selection.

    None stands for all, except in the forms that give offsets.
    """

    def __init__(self, file: File, name: str | None = None):
        super().__init__(file, "edges", name)
        info = lib.h5reader_describe_population(self._handle.pointer).contents
        self.source = decode_optional(info.source)
        self.target = decode_optional(info.target)
        self.has_afferent_index: bool = info.has_afferent_index
        self.has_efferent_index: bool = info.has_efferent_index

    def afferent_edges(self, nodes: Any) -> Selection:
        """The ids of the edges that end at these nodes, ascending, each once."""
        return self._edges(lib.h5reader_afferent_edges, nodes)

    def efferent_edges(self, nodes: Any) -> Selection:
        """The ids of the edges that start at these nodes, ascending, each once."""
        return self._edges(lib.h5reader_efferent_edges, nodes)

    def afferent_edges_by_node(self, nodes: Any) -> tuple[Selection, NDArray[np.int64]]:
        """Edge ids and offsets: node i's edges are at offsets[i]:offsets[i + 1]."""
        return self._edges_by_node(lib.h5reader_afferent_edges_by_node, nodes)

    def efferent_edges_by_node(self, nodes: Any) -> tuple[Selection, NDArray[np.int64]]:
        """Edge ids and offsets: node i's edges are at offsets[i]:offsets[i + 1]."""
        return self._edges_by_node(lib.h5reader_efferent_edges_by_node, nodes)

    def count_targets(self) -> int:
        """The length of the afferent index or, with none, the largest target id plus one."""
        return self._count(lib.h5reader_count_targets)

    def count_sources(self) -> int:
        """The length of the efferent index or, with none, the largest source id plus one."""
        return self._count(lib.h5reader_count_sources)

    def check_indices(self) -> None:
        """Collective. Raises ReadError if an index contradicts the id columns."""
        self._handle.check(lib.h5reader_check_indices(self._handle.pointer))

    def _edges(self, function: Callable[..., int], nodes: Any) -> Selection:
        with self.file._preparing():
            selection = select_ids(nodes)
        pointer = function(self._handle.pointer, selection._pointer)
        return Selection._owning(self._handle.created(pointer, read=True))

    def _edges_by_node(self, function: Callable[..., int],
                       nodes: Any) -> tuple[Selection, NDArray[np.int64]]:
        with self.file._preparing():
            if nodes is None or nodes is Ellipsis:
                raise failure(Status.ARGUMENT, "name the nodes, as range(edges.count_targets())")
            selection = select_ids(nodes)
            offsets = np.empty(len(selection) + 1, np.int64)
        pointer = function(self._handle.pointer, selection._pointer, offsets.ctypes.data,
                           offsets.nbytes)
        return Selection._owning(self._handle.created(pointer, read=True)), offsets

    def _count(self, function: Callable[..., int]) -> int:
        count = ctypes.c_uint64()
        self._handle.check(function(self._handle.pointer, count), read=True)
        return count.value


def _window(start: float | None, stop: float | None) -> tuple[float, float]:
    return -math.inf if start is None else float(start), math.inf if stop is None else float(stop)


class Frames(NamedTuple):
    """Part of a report. Node i has the columns offsets[i]:offsets[i + 1] of `values`."""

    times: NDArray[np.float64]
    node_ids: NDArray[np.uint64]
    offsets: NDArray[np.int64]
    element_ids: NDArray[np.uint64]
    values: NDArray[Any]


def _take_values(pointer: Any) -> NDArray[Any]:
    """A report can be large, so the array keeps the library's memory instead of a copy."""
    frames = pointer.contents
    shape = (frames.frame_count, frames.element_count)
    dtype = NUMBERS[frames.type]
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(frames.values or 1)
    weakref.finalize(memory, lib.h5reader_frames_free, pointer).atexit = False
    return np.ndarray(shape, dtype, memory)


class Report:
    def __init__(self, file: File, name: str | None = None):
        self._handle = _open(file, "report", name, lib.h5reader_close_report)
        info = lib.h5reader_describe_report(self._handle.pointer).contents
        self._form = plain_form(info.type)
        self.file = file
        self.name = decode(info.name)
        self.node_ids: NDArray[np.uint64] = copy_from(info.node_ids, info.node_count, np.uint64)
        self.shape: tuple[int, int] = (info.frame_count, info.element_count)
        self.dtype = self._form.dtype
        self.start: float = info.start
        self.stop: float = info.stop
        self.step: float = info.step
        self.units = decode_optional(info.units)
        self.time_units = decode_optional(info.time_units)

    def read(self, nodes: Any = None, start: float | None = None, stop: float | None = None,
             stride: int = 1, *, dtype: DTypeLike = None) -> Frames:
        """Every `stride`th frame with start <= time < stop, for these nodes in their order."""
        with self.file._preparing():
            selection = select_ids(nodes)
            window = _window(start, stop)
            form = choose_form(self._form, dtype, None)
            if not 1 <= operator.index(stride) < 2**64:
                raise failure(Status.ARGUMENT, f"the stride must be positive, not {stride}")
        pointer = lib.h5reader_read_report(self._handle.pointer, selection._pointer, *window,
                                           int(stride), form.code)
        values = _take_values(self._handle.created(pointer, read=True))
        frames = pointer.contents
        return Frames(copy_from(frames.times, frames.frame_count, np.float64),
                      copy_from(frames.node_ids, frames.node_count, np.uint64),
                      copy_from(frames.offsets, frames.node_count + 1, np.int64),
                      copy_from(frames.element_ids, frames.element_count, np.uint64), values)

    def __repr__(self) -> str:
        return f"<h5reader.sonata.Report {self.name!r}: shape {self.shape}>"


class SpikeList(NamedTuple):
    node_ids: NDArray[np.uint64]
    times: NDArray[np.float64]


class Spikes:
    def __init__(self, file: File, name: str | None = None):
        self._handle = _open(file, "spikes", name, lib.h5reader_close_spikes)
        info = lib.h5reader_describe_spikes(self._handle.pointer).contents
        self.file = file
        self.name = decode(info.name)
        self.size: int = info.size
        self.order: str = ("unsorted", "by_node", "by_time")[info.order]
        self.time_units = decode_optional(info.time_units)

    def read(self, nodes: Any = None, start: float | None = None,
             stop: float | None = None) -> SpikeList:
        """The spikes of these nodes with start <= time < stop, in the file's order."""
        with self.file._preparing():
            selection = select_ids(nodes)
            window = _window(start, stop)
        pointer = lib.h5reader_read_spikes(self._handle.pointer, selection._pointer, *window)
        spikes = self._handle.created(pointer, read=True).contents
        try:
            return SpikeList(copy_from(spikes.node_ids, spikes.count, np.uint64),
                             copy_from(spikes.times, spikes.count, np.float64))
        finally:
            lib.h5reader_spike_list_free(pointer)

    def __repr__(self) -> str:
        return f"<h5reader.sonata.Spikes {self.name!r}: {self.size} spikes>"
