"""Who closes what, and when.

On a reader with a communicator any close may be collective, and ranks collect garbage at different
times. There, only an explicit close() closes anything: a parent keeps its children until then, and
closes them in the order they were opened, which is the same on every rank.
"""

from __future__ import annotations

import warnings
import weakref
from contextlib import contextmanager, nullcontext
from types import TracebackType
from typing import Any, Callable, ContextManager, Hashable, Iterator, NoReturn, TypeVar

from ._callbacks import take_interruption
from ._errors import Status, failure, status_of
from ._library import fail, last_failure, lib

_ALONE = nullcontext()


class Handle:
    """A pointer of the library's, and its place in the tree of reader, files and datasets.

    It is collective if its parent is, unless `collective` says otherwise.
    """

    __slots__ = ("_pointer", "_release", "_what", "_parent", "_key", "_children", "_holds",
                 "_is_closing", "kept", "collective", "reads_together", "shared_errors",
                 "__weakref__")

    def __init__(self, pointer: int, release: Callable[[int], None], what: str, *,
                 parent: Handle | None = None, collective: bool | None = None,
                 key: Hashable = None):
        self._pointer = pointer
        self._release = release
        self._what = what
        self._parent = parent
        self._key = object() if key is None else key
        self._children: dict[Hashable, Callable[[], Handle | None]] = {}
        self._holds = 0
        self._is_closing = False
        self.kept: object = None  # what the library uses until this is closed
        if parent and collective is None:
            self.collective: bool = parent.collective
            self.reads_together: bool = parent.reads_together
            # The reader's errors that are known to have been raised on every rank.
            self.shared_errors: weakref.WeakSet[BaseException] = parent.shared_errors
        else:
            self.collective = bool(collective)
            self.reads_together = self.collective and lib.h5reader_reads_are_collective(pointer)
            self.shared_errors = weakref.WeakSet()
        if parent and self.collective:
            parent._children[self._key] = lambda: self
        elif parent:
            parent._children[self._key] = weakref.ref(self)

    @property
    def is_open(self) -> bool:
        return bool(self._pointer)

    @property
    def pointer(self) -> int:
        if not self._pointer:
            raise failure(Status.ARGUMENT, f"{self._what} is closed")
        return self._pointer

    def check(self, status: int, *, read: bool = False) -> None:
        """Takes the status of a collective call, or of a read."""
        if status != Status.OK:
            raise self._failure(read)

    def created(self, pointer: Any, *, read: bool = False) -> Any:
        """Takes what such a call returned, unless that is NULL."""
        if not pointer:
            raise self._failure(read)
        return pointer

    def _failure(self, read: bool) -> BaseException:
        error = last_failure()
        if self.reads_together or not read:
            self.shared_errors.add(error)
        return take_interruption() or error

    def preparing_call(self) -> ContextManager[None]:
        """Surrounds a rank's own work for a collective call, such as checking the arguments.

        An exception on one rank is then raised on all, where they would wait for that rank.
        """
        return self._one_outcome() if self.collective else _ALONE

    def preparing_read(self) -> ContextManager[None]:
        """The same for a read, which is local with collective_transfer=false."""
        return self._one_outcome() if self.reads_together else _ALONE

    @contextmanager
    def _one_outcome(self) -> Iterator[None]:
        reader = self
        while reader._parent:
            reader = reader._parent
        try:
            yield
        except Exception as error:
            if error in self.shared_errors:
                raise
            lib.h5reader_agree(reader.pointer, fail(status_of(error), str(error)), None)
            raise self._failure(read=False) from error
        self.check(lib.h5reader_agree(reader.pointer, Status.OK, None))

    def adopt(self, pointer: int, release: Callable[[int], None], what: str,
              key: Hashable) -> Handle:
        """A child with no close() of its own. Where it must stay until its parent closes, opening
        the same `key` again gives the first handle, so that a loop does not pile them up."""
        self.created(pointer)
        if not self.collective:
            return Handle(pointer, release, what, parent=self)
        first = self._children[key]() if key in self._children else None
        if first is None:
            return Handle(pointer, release, what, parent=self, key=key)
        release(pointer)
        return first

    def hold(self) -> None:
        """For a started read, which needs its datasets' types at its end: puts off the closing."""
        self._holds += 1

    def let_go(self) -> None:
        self._holds -= 1
        if self._is_closing:
            self.close()

    def close(self) -> None:
        self._is_closing = True
        if self._holds:
            return
        for reference in list(self._children.values()):
            if child := reference():
                child.close()
        pointer, self._pointer = self._pointer, 0
        if pointer:
            if self._parent:
                self._parent._children.pop(self._key, None)
            self._release(pointer)
            self.kept = None

    def __reduce__(self) -> NoReturn:
        raise failure(Status.TYPE, f"{self._what} belongs to this process, and cannot be pickled "
                                   "or copied; pass the file's path and open it again")

    def __del__(self) -> None:
        if not self.collective:
            self.close()
        elif self._pointer and not self._parent:
            warnings.warn("a reader with a communicator was never closed", ResourceWarning)


Self = TypeVar("Self", bound="Closable")


class Closable:
    """A reader, a file or a series."""

    _handle: Handle

    def close(self) -> None:
        """Collective. Closes this and all that was opened from it. Closing twice does nothing."""
        self._handle.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        # A rank that leaves alone would wait here for the others, and never show its traceback.
        if error is None or not self._handle.collective or error in self._handle.shared_errors:
            self.close()
