"""Object references: where they were read, and the paths that they name."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from ._errors import Status, failure
from ._handle import Handle
from ._library import TYPE_STRING, lib
from ._types import ARRAY, REFERENCE, SEQUENCE, Form, Origin, Target, plain_form


def origin_of(reference: np.void) -> tuple[str, str | None]:
    notes = reference.dtype.metadata
    origin: Origin = notes.get("h5reader") if notes else None
    if origin is None or reference.nbytes != 8:
        raise failure(Status.TYPE, f"{reference!r} is not an object reference as read() gives them "
                                   "from one file")
    return origin


def path_of_group(holder: Handle, reference: np.void) -> str:
    """Collective. The library opens only datasets by reference, so this walks the file."""
    if lib.h5reader_describe(holder.pointer)[0].is_linked:
        raise failure(Status.UNSUPPORTED, "the reference names a group of the file that an "
                                          "external link leads to; open that file instead")
    target = Target(plain_form(TYPE_STRING), (), 0, "a reference")
    holder.check(lib.h5reader_reference_paths(holder.pointer, reference.tobytes(), 1,
                                              target.address))
    path: str = target.result().item()
    if not path:
        raise failure(Status.NOT_FOUND, "no path leads to the group that the reference names")
    return path


def holds_references(form: Form) -> bool:
    return form.kind == REFERENCE or any(map(holds_references, form.parts.values()))


def with_paths(dataset: Handle, form: Form, values: NDArray[Any], name: str) -> NDArray[Any]:
    """Collective. However the references are nested, the library is asked once for all of them."""
    found = [np.empty(0, np.uint64)]

    def collect(references: NDArray[Any]) -> NDArray[Any]:
        found.append(np.frombuffer(references.tobytes(), np.uint64))
        return references

    with dataset.preparing_call():
        _replace_references(form, values, collect)
        distinct, places = np.unique(np.concatenate(found), return_inverse=True)
        target = Target(plain_form(TYPE_STRING), distinct.shape, 1, name)
    dataset.check(lib.h5reader_reference_paths(dataset.pointer, distinct.ctypes.data, distinct.size,
                                               target.address))
    paths = iter(np.split(target.result()[places], np.cumsum([part.size for part in found]))[1:])
    return _replace_references(form, values, lambda old: next(paths).reshape(old.shape))


def _replace_references(form: Form, values: NDArray[Any],
                        replace: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    if not holds_references(form):
        return values
    if form.kind == REFERENCE:
        return replace(values)
    if form.kind == ARRAY:
        return _replace_references(form.parts[""], values, replace)
    if form.kind == SEQUENCE:
        out = np.empty(values.shape, object)
        for place, sequence in np.ndenumerate(values):
            out[place] = _replace_references(form.parts[""], sequence, replace)
        return out
    fields = {name: _replace_references(part, values[name], replace)
              for name, part in form.parts.items()}
    out = np.empty(values.shape, [(name, field.dtype, field.shape[values.ndim:])
                                  for name, field in fields.items()])
    for name, field in fields.items():
        out[name] = field
    return out
