"""Batches of reads, made at once or started and waited for."""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import weakref
from contextlib import nullcontext
from typing import Any, Callable, Generic, NamedTuple, Sequence, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._callbacks import take_interruption
from ._errors import Error, Status, failure
from ._grid import Block
from ._handle import Handle
from ._library import DatasetInfo, Read, check, decode_optional, lib
from ._selection import Index, Selection, index_dataset, placed, select_ids
from ._types import STRING, Origin, Target, check_out, choose_form, natural_form

Result = TypeVar("Result")


class Request(NamedTuple):
    dataset: int
    selection: Selection
    target: Target
    padded: NDArray[Any] | None  # the result, if the target is only its inside


class Description:
    """What it takes to turn a key into a request. A batch may need many, so it is small."""

    __slots__ = "name", "shape", "form", "is_null"

    def __init__(self, info: DatasetInfo, name: str, origin: Origin):
        axis_count = info.axis_count
        self.name = name
        self.is_null: bool = axis_count == 0 and info.size == 0
        self.shape: tuple[int, ...] = (0,) if self.is_null else tuple(info.shape[:axis_count])
        self.form = natural_form(info.element[0], origin)

    def index(self, key: Any, dataset: int) -> Index:
        if isinstance(key, Block):
            return key._index(self.shape, self.name)
        index = index_dataset(key, self.shape, self.name)
        if self.is_null and 0 in index.shape:
            return Index(select_ids(None), index.shape)
        return self.checked(index, dataset)

    @staticmethod
    def checked(index: Index, dataset: int) -> Index:
        """Checks the bounds, before an output is made for a selection that is far too large."""
        check(lib.h5reader_read_size(dataset, index.selection._pointer, ctypes.c_uint64()))
        return index

    def request(self, dataset: int, index: Index, dtype: DTypeLike,
                out: NDArray[Any] | None) -> Request:
        form = choose_form(self.form, dtype, out)
        padded = None
        if index.inside:
            padded = np.zeros(index.padded_shape, form.dtype) if out is None else out
            check_out(padded, form, index.padded_shape, self.name)
            out = padded[index.inside]
        target = Target(form, index.shape, len(index.shape), self.name, out, any_strides=True)
        selection = index.selection
        if target.strides:
            selection = placed(selection, index.shape, target.strides)
        return Request(dataset, selection, target, padded)


class Batch:
    """Reads from the datasets of one file, or of its views.

    If `ranks_differ`, the other ranks' requests may be of other datasets.
    """

    def __init__(self, file: Handle, requests: Sequence[Request], ranks_differ: bool = False):
        self.file = file
        self._requests = requests
        self._ranks_differ = ranks_differ
        self.reads: Any = (Read * len(requests))()
        for i, (dataset, selection, target, _) in enumerate(requests):
            self.reads[i] = (dataset, selection._pointer, target.form.code, target.address,
                             target.nbytes, target.stride)

    def read(self) -> list[NDArray[Any]]:
        return self.results(lib.h5reader_read_many(self.file.pointer, self.reads, len(self.reads)))

    def results(self, status: int) -> list[NDArray[Any]]:
        self.file.check(status, read=True)
        try:
            # One rank alone may find a string that is too long for its dtype.
            may_fail = self._ranks_differ or any(each.target.form.kind == STRING
                                                 for each in self._requests)
            with self.file.preparing_read() if may_fail else nullcontext():
                values = [each.target.values() for each in self._requests]
        finally:
            for each in self._requests:
                each.target.free(each.dataset)
        return [inside if each.padded is None else each.padded
                for each, inside in zip(self._requests, values)]


class _Flight:
    """What the library's threads may use until the wait, and then the outcome."""

    def __init__(self, batch: Batch, datasets: Sequence[Handle]):
        self._used: tuple[Batch, Sequence[Handle]] | None = batch, datasets
        self.outcome: list[NDArray[Any]] | Error = failure(
            Status.INTERRUPTED, "the wait for this read was interrupted")
        # This reference is the library's. Neither the collector nor Python's exit can take it.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        for dataset in datasets:
            dataset.hold()

    def land(self, pending: int) -> None:
        assert self._used
        try:
            self.outcome = self._used[0].results(lib.h5reader_wait(pending))
        except Error as error:
            self.outcome = error
        finally:
            self.let_go()

    def let_go(self) -> None:
        assert self._used
        (_, datasets), self._used = self._used, None
        for dataset in datasets:
            dataset.let_go()
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(self))


class Pending(Generic[Result]):
    """A read that goes on while the program computes. Leave its `out` alone until wait().

    Closing its file completes it, and wait() still gives the values afterwards.
    """

    def __init__(self, batch: Batch, datasets: Sequence[Handle],
                 arrange: Callable[[list[NDArray[Any]]], Result]):
        file = batch.file.pointer
        self._arrange = arrange
        self._lock = threading.RLock()
        self._flight = _Flight(batch, datasets)
        pointer = lib.h5reader_start_reads(file, batch.reads, len(batch.reads))
        if not pointer:
            try:
                batch.file.created(pointer, read=True)
            finally:
                self._flight.let_go()
        self._handle = Handle(pointer, self._flight.land, "the read", parent=batch.file)
        self.blocking_reason = decode_optional(lib.h5reader_blocking_reason(pointer))
        if not self._handle.collective:
            _local_reads.add(self)
        _raise_interruption()

    def done(self) -> bool:
        """Local. Makes progress, and never waits. Call it now and then in a long computation."""
        if not self._lock.acquire(blocking=False):
            return False  # another thread is waiting
        try:
            is_done = not self._handle.is_open or lib.h5reader_is_done(self._handle.pointer)
        finally:
            self._lock.release()
        _raise_interruption()
        return bool(is_done)

    def wait(self) -> Result:
        """Collective. The values, or the read's error. A second call gives the same again."""
        self._complete()
        if isinstance(self._flight.outcome, Error):
            raise self._flight.outcome
        return self._arrange(self._flight.outcome)

    def _complete(self) -> None:
        with self._lock:
            self._handle.close()


def _raise_interruption() -> None:
    error = take_interruption()
    if error:
        raise error


_local_reads: weakref.WeakSet[Pending[Any]] = weakref.WeakSet()


def _complete_local_reads() -> None:
    """A forked child has none of the threads that were reading. And once Python is exiting, they
    could no longer call a file object."""
    for pending in list(_local_reads):
        pending._complete()


atexit.register(_complete_local_reads)
os.register_at_fork(before=_complete_local_reads)
