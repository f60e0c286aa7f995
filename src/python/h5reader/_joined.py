"""Declares <h5reader/joined.h> to ctypes."""

from __future__ import annotations

import ctypes
import itertools
import operator
import os
from ctypes import POINTER, c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from typing import Any, Iterable

from ._errors import Status, failure
from ._grid import counts
from ._handle import Handle
from ._library import declare, encode, fields, lib
from ._selection import rows_of_indices
from ._source import path_of


class _Options(ctypes.Structure):
    _fields_ = fields(("struct_size axis", c_size_t), ("new_axis skip_absent", c_bool),
                      ("origins", c_void_p), ("origin_count origin_axes", c_size_t),
                      ("shape", POINTER(c_uint64)))


declare("open_joined", c_void_p, c_void_p, POINTER(c_char_p), c_size_t, c_char_p, POINTER(_Options))
declare("joined_part", c_char_p, c_void_p, c_size_t, c_void_p)


def open_joined(reader: Handle, paths: Any, name: str, axis: int, new_axis: bool,
                skip_absent: bool, origins: Any, shape: Any) -> int:
    with reader.preparing_call():
        if isinstance(paths, (set, frozenset)):
            raise failure(Status.TYPE, "expected a list of paths, since a set has no order")
        several = isinstance(paths, Iterable) and not isinstance(paths, (str, bytes))
        encoded = [path_of(path) for path in (paths if several else [paths])]
        if not 0 <= operator.index(axis) < 2**31:
            raise failure(Status.ARGUMENT, f"the axis counts from 0, and cannot be {axis}")
        options = _Options(ctypes.sizeof(_Options), axis, bool(new_axis), bool(skip_absent))
        if origins is not None:
            rows = rows_of_indices(origins, "origins")
            options.origins = rows.ctypes.data
            options.origin_count, options.origin_axes = rows.shape
        if shape is not None:
            if origins is None:
                raise failure(Status.ARGUMENT, "a shape needs origins")
            options.shape = counts(shape, options.origin_axes, "shape")
        encoded_name = encode(name)
    pointer: int = reader.created(lib.h5reader_open_joined(
        reader.pointer, (c_char_p * len(encoded))(*encoded), len(encoded), encoded_name, options))
    return pointer


def joined_parts(dataset: Handle) -> list[tuple[str, range]]:
    parts = []
    ends = (c_uint64 * 2)()
    for index in itertools.count():
        path = lib.h5reader_joined_part(dataset.pointer, index, ends)
        if path is None:
            break
        parts.append((os.fsdecode(path), range(*ends)))
    return parts
