"""A structured grid, cut into a block for each rank."""

from __future__ import annotations

import ctypes
import operator
import sys
from ctypes import POINTER, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Iterable, Sequence

from ._errors import Status, failure
from ._library import STATUS, check, declare, fields, lib
from ._options import family_and_handle, has_standard_abi
from ._selection import Index, Selection

_NO_COMM = -2**63


class _Block(ctypes.Structure):
    _fields_ = fields(("struct_size axis_count", c_size_t), ("shape", POINTER(c_uint64)),
                      ("dims coords", POINTER(c_int)), ("halo", POINTER(c_uint64)),
                      ("periods", POINTER(c_int)), ("chunk_shape", POINTER(c_uint64)))


class _BlockAxis(ctypes.Structure):
    _fields_ = fields(("begin end halo_before halo_after size", c_uint64))


declare("select_block", c_void_p, POINTER(_Block), POINTER(_BlockAxis))
declare("dims_create_weighted", STATUS, c_int, c_int, POINTER(c_double), POINTER(c_int))
declare("cart_create_weighted_from_handle", STATUS, c_int, c_int64, c_int, POINTER(c_double),
        *[POINTER(c_int)] * 3, POINTER(c_int64))


def counts(values: Any, length: int, what: str, ctype: Any = c_uint64) -> Any:
    """A C array with a number for each axis. A single number stands for all."""
    try:
        numbers = [operator.index(value) if what != "periods" else bool(value) for value in
                   (values if isinstance(values, Iterable) else [values] * length)]
    except TypeError:
        raise failure(Status.TYPE, f"{what} must be whole numbers, not {values!r}") from None
    if len(numbers) != length:
        raise failure(Status.ARGUMENT, f"{what} has {len(numbers)} numbers for {length} axes")
    if not all(0 <= number < 2**(8 * ctypes.sizeof(ctype) - 1) for number in numbers):
        raise failure(Status.ARGUMENT, f"{what} is negative or too large: {values!r}")
    return (ctype * length)(*numbers)


def _weights(shape: Sequence[int]) -> Any:
    return (c_double * len(shape))(*(1 / max(n, 1) for n in counts(shape, len(shape), "shape")))


def decompose(shape: Sequence[int], processes: int, dims: Any = 0) -> tuple[int, ...]:
    """The blocks along each axis that make the least surface. Entries of `dims` but 0 are kept."""
    result = counts(dims, len(shape), "dims", c_int)
    check(lib.h5reader_dims_create_weighted(counts([processes], 1, "processes", c_int)[0],
                                            len(shape), _weights(shape), result))
    return tuple(result)


class Block:
    """The block at `coords` among `dims`, with `halo` ghost cells on both sides of each axis.

    As a dataset's key it gives an array of `padded_shape`, in which `interior` is the cells
    `owned`. The halo wraps around on axes with `periods`. Ghost cells beyond a wall are 0, or are
    left as they were in `out`. With `chunks`, blocks begin at multiples of that shape.
    """

    def __init__(self, shape: Sequence[int], dims: Any, coords: Any, *, halo: Any = 0,
                 periods: Any = False, chunks: Any = None):
        count = len(shape)
        block = _Block(ctypes.sizeof(_Block), count, counts(shape, count, "shape"),
                       counts(dims, count, "dims", c_int), counts(coords, count, "coords", c_int),
                       counts(halo, count, "halo"), counts(periods, count, "periods", c_int),
                       None if chunks is None else counts(chunks, count, "chunks"))
        axes = (_BlockAxis * count)()
        self._selection = Selection._owning(lib.h5reader_select_block(block, axes))
        self.shape: tuple[int, ...] = tuple(block.shape[:count])
        self.halo: tuple[int, ...] = tuple(block.halo[:count])
        self.owned = tuple(slice(axis.begin, axis.end) for axis in axes)
        pairs = list(zip(axes, self.halo))
        self.interior = tuple(slice(width, width + axis.end - axis.begin) for axis, width in pairs)
        self.padded_shape = tuple(axis.end - axis.begin + 2 * width for axis, width in pairs)
        self._filled = tuple(slice(width - axis.halo_before, width - axis.halo_before + axis.size)
                             for axis, width in pairs)

    def _index(self, shape: tuple[int, ...], name: str) -> Index:
        if shape[:len(self.shape)] != self.shape:
            raise failure(Status.BOUNDS, f"{name} has the shape {shape}, but the block is of a "
                                         f"grid of {self.shape}")
        rest = shape[len(self.shape):]
        return Index(self._selection, tuple(each.stop - each.start for each in self._filled) + rest,
                     self.padded_shape + rest, self._filled)

    def __repr__(self) -> str:
        owned = ", ".join(f"{each.start}:{each.stop}" for each in self.owned)
        return f"<h5reader.Block [{owned}] of {self.shape}, halo {self.halo}>"


class Grid:
    """Collective. Arranges the ranks of `comm` for a grid of `shape`, so that a node holds a box.

    `dims` and `coords` are the blocks along each axis, and this rank's place among them. `comm`
    becomes a Cartesian communicator for the program to free. Without one there is a single block.
    """

    def __init__(self, shape: Sequence[int], comm: Any = None, *, periods: Any = False,
                 dims: Any = 0):
        given = (0, 0) if comm is None else family_and_handle(comm)
        cart = c_int64(_NO_COMM)
        try:
            count = len(shape)
            arguments = (_weights(shape), counts(periods, count, "periods", c_int),
                         counts(dims, count, "dims", c_int), (c_int * count)())
        except Exception:  # a call with no axes fails on every rank, so that none waits
            lib.h5reader_cart_create_weighted_from_handle(*given, 0, None, None, None, None, cart)
            raise
        check(lib.h5reader_cart_create_weighted_from_handle(*given, count, *arguments, cart))
        self.shape = tuple(map(int, shape))
        self.periods = tuple(map(bool, arguments[1]))
        self.dims: tuple[int, ...] = tuple(arguments[2])
        self.coords: tuple[int, ...] = tuple(arguments[3])
        self.comm: Any = None
        if cart.value != _NO_COMM:
            mpi = sys.modules["mpi4py.MPI"]
            self.comm = mpi.Cartcomm(mpi.Comm.fromint(cart.value) if has_standard_abi(mpi)
                                     else mpi.Comm.f2py(cart.value))

    def block(self, halo: Any = 0, *, chunks: Any = None) -> Block:
        """This rank's block."""
        return Block(self.shape, self.dims, self.coords, halo=halo, periods=self.periods,
                     chunks=chunks)

    def __repr__(self) -> str:
        return f"<h5reader.Grid of {self.shape}: block {self.coords} of {self.dims}>"
