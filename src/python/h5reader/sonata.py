"""SONATA circuits, reports and spikes.

Opening is collective, and so is each read unless collective_transfer is false. A population stays
open for as long as its file does. Its name may be left out if the file has only one.
"""

from __future__ import annotations

import ctypes
import math
import operator
import os
import weakref
from typing import Any, Callable, Iterable, Mapping, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _sonata_library as native
from ._errors import Status, failure
from ._file import File, Reader, require_file
from ._handle import Closable, Handle
from ._library import TYPE_STRING, decode, decode_optional, encode, lib
from ._many import name_list
from ._selection import Selection, index_dataset, select_ids
from ._source import path_of
from ._types import NUMBERS, Form, Target, choose_form, copy_from, member, plain_form

__all__ = ["Circuit", "Column", "Edges", "Frames", "Nodes", "Population", "Report", "SpikeList",
           "Spikes", "populations"]

_KINDS = ("nodes", "edges", "report", "spikes")


def _list_names(handle: Handle, found: Any) -> list[str]:
    handle.created(found)
    try:
        return [decode(name) for name in found.contents.names[:found.contents.count]]
    finally:
        lib.h5reader_population_list_free(found)


def _list_populations(handle: Handle, function: Callable[[int, int], Any], kind: str) -> list[str]:
    with handle.preparing_call():
        if kind not in _KINDS:
            raise failure(Status.ARGUMENT, f"kind is one of {', '.join(_KINDS)}, not {kind!r}")
        pointer = handle.pointer
    return _list_names(handle, function(pointer, _KINDS.index(kind)))


def populations(file: File, kind: str) -> list[str]:
    """Collective. The names of the file's populations of "nodes", "edges", "report" or "spikes"."""
    return _list_populations(require_file(file)._handle, lib.h5reader_list_populations, kind)


def _open(file: File, kind: str, name: str | None) -> Handle:
    parent = require_file(file)._handle
    with parent.preparing_call():
        arguments = parent.pointer, None if name is None else encode(name)
    return _adopt(file, kind, parent.created(getattr(lib, "h5reader_open_" + kind)(*arguments)))


def _adopt(file: File, kind: str, pointer: int) -> Handle:
    """The key has the population's own name, which only some ranks may have given."""
    noun = "population" if kind in ("nodes", "edges") else kind
    info = getattr(lib, "h5reader_describe_" + noun)(pointer).contents
    key = (Population, kind, info.name, getattr(info, "type_table", None))
    return file._handle.adopt(pointer, getattr(lib, "h5reader_close_" + noun), file.path, key)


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
        self._attach(file, _open(file, kind, name))

    def _attach(self, file: File, handle: Handle) -> None:
        self._handle = handle
        info = lib.h5reader_describe_population(handle.pointer).contents
        described = [column.contents for column in info.columns[:info.column_count]]
        self._forms = {decode(column.name): plain_form(min(column.type, TYPE_STRING))
                       for column in described}
        self._library_sizes = {decode(column.name): column.library_size for column in described}
        self.file = file
        self.name = decode(info.name)
        self.size: int = info.size
        self.type_table = None if info.type_table is None else os.fsdecode(info.type_table)
        self.config_type = decode_optional(info.config_type)
        self.columns = {
            name: Column(form.dtype, decode(column.stored_type), column.width,
                         column.in_every_group, column.has_library)
            for (name, form), column in zip(self._forms.items(), described)}

    def read(self, name: str, rows: Any = ..., *, dtype: DTypeLike = None,
             default: Any = None) -> NDArray[Any]:
        """One column. A column with a library gives strings, or with an integer dtype its codes."""
        defaults = {name: default} if isinstance(name, (str, bytes)) else None
        return self.read_many([name], rows, dtype=dtype, defaults=defaults)[name]

    def read_many(self, names: Iterable[str], rows: Any = ..., *, dtype: DTypeLike = None,
                  defaults: Mapping[str, Any] | None = None,
                  out: Any = None) -> dict[str, NDArray[Any]]:
        """Columns in one batch. `defaults` serve the rows that lack a column.

        `out` maps the names to arrays, or is a structured array with a field for each.
        """
        targets = {}
        cells = []
        with self._handle.preparing_read():
            pointer = self._handle.pointer
            names = list(names) if isinstance(names, (set, frozenset)) else name_list(names)
            columns = (native.Column * len(names))()
            selection, shape, *_ = index_dataset(... if rows is None else rows, (self.size,),
                                                 self.name)
            # Sorted, so that ranks may give the names in any order, as those from a set come.
            for i, name in enumerate(sorted(names, key=encode)):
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
        self._handle.check(lib.h5reader_read_columns(pointer, selection._pointer, columns,
                                                     len(names)), read=True)
        results = {name: target.result() for name, target in targets.items()}
        return {name: results[name] for name in names}

    def library(self, name: str) -> NDArray[Any]:
        """The strings that a column's codes stand for."""
        with self._handle.preparing_read():
            arguments = self._handle.pointer, encode(name)
            target = Target(plain_form(TYPE_STRING), (self._library_sizes.get(name, 0),), 1, name)
        self._handle.check(lib.h5reader_read_library(*arguments, target.address, target.nbytes),
                           read=True)
        return target.result()

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<h5reader.sonata.{type(self).__name__} {self.name!r}: {self.size} rows>"

    def _natural_form(self, name: str, default: Any) -> Form:
        """A type table's text has no type of its own, so there the default has a say."""
        form = self._forms.get(name)
        whole = isinstance(default, (int, np.integer))
        if form is not None and (default is None or self.columns[name].stored_type != "text"
                                 or (whole and form.code != TYPE_STRING)):
            return form
        if isinstance(default, str):
            return plain_form(TYPE_STRING)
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

    def _attach(self, file: File, handle: Handle) -> None:
        super()._attach(file, handle)
        info = lib.h5reader_describe_population(handle.pointer).contents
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

    def connecting_edges(self, sources: Any, targets: Any) -> Selection:
        """The ids of the edges from any of `sources` to any of `targets`, ascending."""
        return self._edges(lib.h5reader_connecting_edges, sources, targets)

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
        with self._handle.preparing_call():
            pointer = self._handle.pointer
        self._handle.check(lib.h5reader_check_indices(pointer))

    def _edges(self, function: Callable[..., int], *nodes: Any) -> Selection:
        with self._handle.preparing_read():
            pointer = self._handle.pointer
            selections = [select_ids(each) for each in nodes]
        found = function(pointer, *(selection._pointer for selection in selections))
        return Selection._owning(self._handle.created(found, read=True))

    def _edges_by_node(self, function: Callable[..., int],
                       nodes: Any) -> tuple[Selection, NDArray[np.int64]]:
        with self._handle.preparing_read():
            if nodes is None or nodes is Ellipsis:
                raise failure(Status.ARGUMENT, "name the nodes, as range(edges.count_targets())")
            selection = select_ids(nodes)
            offsets = np.empty(len(selection) + 1, np.int64)
            pointer = self._handle.pointer
        found = function(pointer, selection._pointer, offsets.ctypes.data, offsets.nbytes)
        return Selection._owning(self._handle.created(found, read=True)), offsets

    def _count(self, function: Callable[..., int]) -> int:
        count = ctypes.c_uint64()
        with self._handle.preparing_read():
            pointer = self._handle.pointer
        self._handle.check(function(pointer, count), read=True)
        return count.value


_Kind = TypeVar("_Kind", Nodes, Edges)


class Circuit(Closable):
    """A circuit config, or a simulation or top-level config that names one.

    Every call is collective. Closing it closes the files that it has opened.
    """

    def __init__(self, reader: Reader, config_path: str | bytes | os.PathLike[str]):
        if not isinstance(reader, Reader):
            raise failure(Status.TYPE, f"expected an h5reader.Reader, not {reader!r}")
        with reader._handle.preparing_call():
            arguments = reader._handle.pointer, path_of(config_path)
        self.reader = reader
        self.path = os.fsdecode(arguments[1])
        self._handle = Handle(reader._handle.created(lib.h5reader_open_circuit(*arguments)),
                              lib.h5reader_close_circuit, self.path, parent=reader._handle)
        self._opened: dict[tuple[str, bytes | None], Population] = {}

    def populations(self, kind: str) -> list[str]:
        """The names of the populations of "nodes" or "edges"."""
        return _list_populations(self._handle, lib.h5reader_circuit_populations, kind)

    def nodes(self, name: str | None = None) -> Nodes:
        """The population, with the columns of its type table. It is opened on first use."""
        return self._population(Nodes, "nodes", name)

    def edges(self, name: str | None = None) -> Edges:
        """The population, with the columns of its type table. It is opened on first use."""
        return self._population(Edges, "edges", name)

    def node_sets(self) -> list[str]:
        """The names in the node set files. A node population's name is a node set too."""
        with self._handle.preparing_call():
            pointer = self._handle.pointer
        return _list_names(self._handle, lib.h5reader_circuit_node_sets(pointer))

    def add_node_sets(self, path: str | bytes | os.PathLike[str]) -> None:
        """Adds the sets of one more file. They replace those of the same name."""
        with self._handle.preparing_call():
            arguments = self._handle.pointer, path_of(path)
        self._handle.check(lib.h5reader_circuit_add_node_sets(*arguments))

    def node_set(self, name: str, population: str | Nodes | None = None) -> Selection:
        """The ids of the population's nodes that are in the set: the same on every rank."""
        nodes = population if isinstance(population, Population) else self.nodes(population)
        with self._handle.preparing_call():
            arguments = self._handle.pointer, encode(name), nodes._handle.pointer
        return Selection._owning(self._handle.created(lib.h5reader_circuit_node_set(*arguments)))

    def close(self) -> None:
        for population in self._opened.values():
            population.file.close()
        super().close()

    def __repr__(self) -> str:
        return f"<h5reader.sonata.Circuit {self.path!r}>"

    def _population(self, cls: type[_Kind], kind: str, name: str | None) -> _Kind:
        with self._handle.preparing_call():
            arguments = self._handle.pointer, None if name is None else encode(name)
        known = self._opened.get((kind, arguments[1]))
        known = known if known is not None and known._handle._pointer else None
        # A rank that has it open already must not leave while another starts to open one.
        subject = f"Circuit.{kind}({name!r}){'' if known is None else ', which is open'}"
        self._handle.check(lib.h5reader_agree(self.reader._handle.pointer, Status.OK,
                                              encode(subject)))
        if isinstance(known, cls):
            return known
        pointer = self._handle.created(getattr(lib, "h5reader_circuit_" + kind)(*arguments))
        own = lib.h5reader_retain_file(lib.h5reader_describe_population(pointer).contents.file)
        file = File._owning(self.reader, own, os.fsdecode(lib.h5reader_file_path(own)))
        population = cls.__new__(cls)
        population._attach(file, _adopt(file, kind, pointer))
        self._opened[kind, arguments[1]] = population
        return population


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
        self._handle = _open(file, "report", name)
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
             stride: int = 1, *, dtype: DTypeLike = None, include_stop: bool = False) -> Frames:
        """Every `stride`th frame with start <= time < stop, for these nodes in their order.

        With `include_stop`, the window is start <= time <= stop.
        """
        with self._handle.preparing_read():
            report = self._handle.pointer
            read = lib.h5reader_read_report_inclusive if include_stop else lib.h5reader_read_report
            selection = select_ids(nodes)
            window = _window(start, stop)
            form = choose_form(self._form, dtype, None)
            if not 1 <= operator.index(stride) < 2**64:
                raise failure(Status.ARGUMENT, f"the stride must be positive, not {stride}")
        pointer = read(report, selection._pointer, *window, int(stride), form.code)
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
        self._handle = _open(file, "spikes", name)
        info = lib.h5reader_describe_spikes(self._handle.pointer).contents
        self.file = file
        self.name = decode(info.name)
        self.size: int = info.size
        self.order: str = ("unsorted", "by_node", "by_time")[info.order]
        self.time_units = decode_optional(info.time_units)

    def read(self, nodes: Any = None, start: float | None = None, stop: float | None = None, *,
             include_stop: bool = False) -> SpikeList:
        """The spikes of these nodes with start <= time < stop, in the file's order.

        With `include_stop`, the window is start <= time <= stop.
        """
        with self._handle.preparing_read():
            table = self._handle.pointer
            read = lib.h5reader_read_spikes_inclusive if include_stop else lib.h5reader_read_spikes
            selection = select_ids(nodes)
            window = _window(start, stop)
        pointer = read(table, selection._pointer, *window)
        spikes = self._handle.created(pointer, read=True).contents
        try:
            return SpikeList(copy_from(spikes.node_ids, spikes.count, np.uint64),
                             copy_from(spikes.times, spikes.count, np.float64))
        finally:
            lib.h5reader_spike_list_free(pointer)

    def __repr__(self) -> str:
        return f"<h5reader.sonata.Spikes {self.name!r}: {self.size} spikes>"
