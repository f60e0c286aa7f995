"""Python functions that the library calls, and the exceptions that interrupt them."""

from __future__ import annotations

import ctypes
import functools
import gc
import threading
from typing import Any, Callable, Generator

from ._library import lib

# What signal handlers raised inside a callback, until the library's call has returned.
_interruptions: list[BaseException] = []


def guarded(function: Callable[..., int], interrupted: Callable[[], int]) -> Callable[..., Any]:
    """Wraps `function` for ctypes, for one call at a time. After an exception such as Ctrl-C's, the
    library gets the result of `interrupted`, and the exception waits in take_interruption().

    ctypes discards what a callback raises. A try block inside `function` would come too late,
    because Python runs signal handlers as it enters a function. So the calls are served by a
    generator that is always suspended inside a try block, and no Python code runs on the way there.
    """
    def serve() -> Generator[int, BaseException, None]:
        reply = 0
        while True:
            try:
                while True:
                    call = yield reply
                    reply = _without_collection(function, call.args)
            except GeneratorExit:
                return
            except BaseException as error:
                # Whoever clears the frames of a traceback would end this generator with them.
                _interruptions.append(error.with_traceback(None))
                reply = interrupted()

    server = serve()
    next(server)

    class Call(BaseException):
        """This base class stores its arguments in C. ctypes then asks for the integer result."""

        __index__ = property(functools.partial(functools.partial, server.send))

    return Call


def _without_collection(function: Callable[..., int], arguments: tuple[Any, ...]) -> int:
    """The collector might close a dataset, in the middle of the HDF5 call that is waiting."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        return int(function(*arguments))
    finally:
        if was_enabled:
            gc.enable()


def on_main_thread() -> bool:
    """Only the main thread runs signal handlers."""
    return threading.current_thread() is threading.main_thread()


def let_signals_stop_reads() -> None:
    """A long read calls this check now and then, which gives the signal handlers a turn."""
    if on_main_thread():
        lib.h5reader_set_stop_check(_stop_check)


def take_interruption() -> BaseException | None:
    if not _interruptions or not on_main_thread():
        return None
    error = _interruptions[0]
    _interruptions.clear()
    return error


_stop_check = ctypes.CFUNCTYPE(ctypes.c_uint8)(guarded(lambda: False, lambda: 1))
let_signals_stop_reads()
