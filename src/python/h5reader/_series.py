"""The small values of a series of steps: <h5reader/series.h>."""

from __future__ import annotations

import ctypes
import operator
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._errors import Status, failure
from ._file import Dataset, Reader, require_reader
from ._grid import counts
from ._handle import Closable, Handle
from ._library import (STATUS, TYPE_NATIVE, TYPE_STRING, check, declare, decode, decode_optional,
                       encode, fields, lib)
from ._source import path_of
from ._types import OPAQUE, Form, Target, choose_form, copy_from, plain_form


class _Options(ctypes.Structure):
    _fields_ = fields(("struct_size", c_size_t), ("group_pattern time_name", c_char_p),
                      ("max_dataset_bytes max_held_bytes", c_uint64))


class _Info(ctypes.Structure):
    _fields_ = fields(("layout", c_char_p), ("step_count", c_size_t), ("steps times", c_void_p),
                      ("name_count", c_size_t))


class _ValueInfo(ctypes.Structure):
    _fields_ = fields(("axis_count", c_size_t), ("shape", POINTER(c_uint64)), ("size", c_uint64),
                      ("type_class type", c_int), ("element_bytes", c_size_t), ("held", c_bool),
                      ("file group", c_char_p), ("row", c_int64))


_VALUE = c_void_p, c_int64, c_char_p, c_char_p
declare("open_series", c_void_p, c_void_p, c_char_p, POINTER(_Options))
declare("close_series", None, c_void_p)
declare("describe_series", POINTER(_Info), c_void_p)
declare("series_name_at", STATUS, c_void_p, c_size_t, POINTER(c_char_p), POINTER(c_char_p))
declare("find_step", STATUS, c_void_p, c_double, POINTER(c_int64))
declare("read_step_value", STATUS, *_VALUE, c_int, c_void_p, c_size_t)
declare("describe_step_value", STATUS, *_VALUE, POINTER(_ValueInfo), c_size_t)
declare("series_varies", STATUS, c_void_p, c_char_p, c_char_p, POINTER(c_bool))
declare("open_step_dataset", c_void_p, c_void_p, c_int64, c_char_p)


class StepValue(NamedTuple):
    """What a step has under a name."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    held: bool  # whether Series.value can give it
    file: str
    group: str
    row: int | None  # of an H5MD element's dataset


def _optional(text: str | None) -> bytes | None:
    return None if text is None else encode(text)


def _step(step: int) -> int:
    if not isinstance(step, (int, np.integer)):
        raise failure(Status.TYPE, f"a step is a whole number, not {step!r}; for a time, use "
                                   "find_step")
    if not -2**63 <= operator.index(step) < 2**63:
        raise failure(Status.NOT_FOUND, f"there is no step {step}")
    return int(step)


def _form_of(info: _ValueInfo) -> Form:
    if info.type <= TYPE_STRING:
        return plain_form(info.type)
    raw = np.dtype(f"V{info.element_bytes}")
    return Form(TYPE_NATIVE, OPAQUE, raw, raw)


class Series(Closable):
    """Collective. The steps of openPMD, H5Part or H5MD files, or of groups named by a pattern.

    `path` is one file or, with %T for the number, one file a step. After the opening, all but
    dataset() is local. In the methods, `path` starts from the step's group, and `name` is an
    attribute there; without a name, they mean the dataset itself.
    """

    def __init__(self, path: Any, *, reader: Reader | None = None,
                 group_pattern: str | None = None, time_name: str | None = None,
                 max_dataset_bytes: int = 0, max_held_bytes: int = 0):
        self.reader = require_reader(reader)
        parent = self.reader._handle
        with parent.preparing_call():
            encoded = path_of(path)
            options = _Options(ctypes.sizeof(_Options), _optional(group_pattern),
                               _optional(time_name),
                               *counts([max_dataset_bytes, max_held_bytes], 2, "a size in bytes"))
        self.path = os.fsdecode(encoded)
        pointer = parent.created(lib.h5reader_open_series(parent.pointer, encoded, options))
        self._handle = Handle(pointer, lib.h5reader_close_series, self.path, parent=parent)
        info = lib.h5reader_describe_series(pointer).contents
        self.layout = decode(info.layout)
        self.steps = copy_from(info.steps, info.step_count, np.int64)
        self.times = copy_from(info.times, info.step_count, np.float64)

    def names(self) -> list[tuple[str, str | None]]:
        """Each path and name that some step has."""
        series = self._handle.pointer
        path, name = c_char_p(), c_char_p()
        found = []
        for index in range(lib.h5reader_describe_series(series).contents.name_count):
            check(lib.h5reader_series_name_at(series, index, path, name))
            found.append((decode(path.value or b""), decode_optional(name.value)))
        return found

    def find_step(self, time: float) -> int:
        """The step whose time is nearest."""
        step = c_int64()
        check(lib.h5reader_find_step(self._handle.pointer, float(time), step))
        return step.value

    def value(self, step: int, path: str, name: str | None = None, *,
              dtype: DTypeLike = None) -> Any:
        """A whole value, from memory."""
        info = self._describe(step, path, name)
        shape = _shape_of(info) if info.held else (0,)  # the library says why it is not held
        target = Target(choose_form(_form_of(info), dtype, None), shape, len(shape), path)
        check(lib.h5reader_read_step_value(self._handle.pointer, _step(step), encode(path),
                                           _optional(name), target.form.code, target.address,
                                           target.nbytes))
        values = target.result()
        return values if values.ndim else values[()]

    def describe(self, step: int, path: str, name: str | None = None) -> StepValue:
        """Works for datasets that are too large to be held, too."""
        info = self._describe(step, path, name)
        return StepValue(_shape_of(info), _form_of(info).dtype, info.held, os.fsdecode(info.file),
                         decode(info.group), info.row if info.row >= 0 else None)

    def varies(self, path: str, name: str | None = None) -> bool:
        """False only if every step has the same value."""
        varies = c_bool()
        check(lib.h5reader_series_varies(self._handle.pointer, encode(path), _optional(name),
                                         varies))
        return varies.value

    def dataset(self, step: int, path: str) -> Dataset:
        """Collective. Opens a step's dataset. Close its `file` to close it."""
        with self._handle.preparing_call():
            arguments = self._handle.pointer, _step(step), encode(path)
        pointer = self._handle.created(lib.h5reader_open_step_dataset(*arguments))
        name = decode(lib.h5reader_describe(pointer).contents.name)
        return Dataset(self.reader._file_of(pointer), pointer, (name,), (name, None))

    def _describe(self, step: int, path: str, name: str | None) -> _ValueInfo:
        info = _ValueInfo()
        check(lib.h5reader_describe_step_value(self._handle.pointer, _step(step), encode(path),
                                               _optional(name), info, ctypes.sizeof(info)))
        return info

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"<h5reader.Series {self.path!r}: {len(self)} steps of {self.layout}>"


def _shape_of(info: _ValueInfo) -> tuple[int, ...]:
    return tuple(info.shape[:info.axis_count]) if info.size or info.axis_count else (0,)
