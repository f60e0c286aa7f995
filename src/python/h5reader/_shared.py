"""Results that are held once a node: <h5reader/shared.h>."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._handle import Handle
from ._library import declare, decode_optional, fields, lib
from ._selection import Index
from ._types import Form


class _Shared(ctypes.Structure):
    _fields_ = fields(("values", c_void_p), ("size", c_uint64), ("bytes", c_size_t),
                      ("private_reason", c_char_p))


declare("read_shared", POINTER(_Shared), c_void_p, c_void_p, c_int)
declare("shared_abandon", None, POINTER(_Shared))


class _Memory:
    """The base of the array and all its views. Ranks let go of it at different times."""

    _abandon = lib.h5reader_shared_abandon

    def __init__(self, shared: Any):
        self._shared = shared
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (shared[0].bytes,),
                                    "data": (shared[0].values, True)}

    def __del__(self) -> None:
        self._abandon(self._shared)


def read_shared(dataset: Handle, index: Index, form: Form) -> tuple[NDArray[Any], str | None]:
    """The values, and why this rank has a copy of its own."""
    shared = dataset.created(
        lib.h5reader_read_shared(dataset.pointer, index.selection._pointer, form.code))
    values: NDArray[Any] = np.ndarray(index.shape, form.dtype, np.asarray(_Memory(shared)).data)
    return values, decode_optional(shared[0].private_reason)
