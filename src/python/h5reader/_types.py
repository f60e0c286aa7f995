"""The library's types as NumPy's, and the arrays that reads fill."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass, field, replace
from typing import Any, Optional

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._casts import cast_exactly
from ._errors import Status, failure
from ._library import TYPE_NATIVE, TYPE_STRING, TypeInfo, buffer_of, decode, lib

INTEGER, FLOAT, STRING, ENUM, COMPOUND, ARRAY, SEQUENCE, OPAQUE = range(8)
REFERENCE = -1  # to the library, an opaque type of this name

NUMBERS = [np.dtype(name) for name in "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()]
_POINTER = np.dtype(np.uintp)
_OBJECT = np.dtype(object)
_SEQUENCE = np.dtype([("length", _POINTER), ("values", _POINTER)])
_STRINGS_AT_ONCE = 1 << 14

# The path of a dataset, or a path and an attribute's name. An object reference means something
# only in the file that holds it, which a link may have led to. So its dtype notes its origin.
Origin = Optional[tuple[str, Optional[str]]]


@dataclass(frozen=True)
class Form:
    """An element as the library writes it (`raw`), and as the caller gets it (`dtype`)."""

    code: int  # the h5reader_type to ask for
    kind: int
    raw: np.dtype[Any]
    dtype: np.dtype[Any]
    parts: dict[str, Form] = field(default_factory=dict)  # fields; "" for an array's elements
    stored: TypeInfo | None = None  # of a dataset's whole element, while the dataset is open

    def convert(self, raw: NDArray[Any]) -> NDArray[Any]:
        """Copies what `raw` points to into Python objects."""
        if self.kind == STRING and self.dtype.kind == "S":
            return raw if raw.dtype.kind == "S" else np.array(_bytes(raw), "S").reshape(raw.shape)
        if not self.dtype.hasobject:
            return raw
        if self.kind == ARRAY:
            return self.parts[""].convert(raw)
        out = np.empty(raw.shape, self.dtype)
        if self.kind == COMPOUND:
            for name, part in self.parts.items():
                out[name] = part.convert(raw[name])
        elif self.kind == STRING:
            _decode_strings(raw.reshape(-1), out.reshape(-1))
        else:
            flat = out.reshape(-1)
            for i, (length, address) in enumerate(raw.ravel().tolist()):
                flat[i] = self.parts[""].convert(copy_from(address, length, self.parts[""].raw))
        return out


def _bytes(raw: NDArray[Any]) -> list[bytes]:
    if raw.dtype.kind == "S":
        return list(raw.ravel().tolist())
    texts: list[Any] = (ctypes.c_char_p * raw.size).from_buffer_copy(raw.tobytes())[:]
    return texts if raw.all() else [text or b"" for text in texts]


def _decode_strings(raw: NDArray[Any], out: NDArray[Any]) -> None:
    for start in range(0, len(raw), _STRINGS_AT_ONCE):
        part = slice(start, start + _STRINGS_AT_ONCE)
        texts = _bytes(raw[part])
        strings = decode(b"\0".join(texts)).split("\0")  # far faster than one at a time
        has_inner_nul = len(strings) != len(texts)
        out[part] = [decode(text) for text in texts] if has_inner_nul else strings


def copy_from(address: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
    array = np.empty(count, dtype)
    if array.nbytes:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


_PLAIN_FORMS = [*(Form(code, FLOAT if dtype.kind == "f" else INTEGER, dtype, dtype)
                  for code, dtype in enumerate(NUMBERS)),
                Form(TYPE_STRING, STRING, _POINTER, _OBJECT)]


def plain_form(code: int) -> Form:
    return _PLAIN_FORMS[code]


def requested_form(dtype: DTypeLike) -> Form:
    wanted = np.dtype(dtype)
    if wanted == _OBJECT or wanted == np.dtype(str):
        return plain_form(TYPE_STRING)
    if wanted not in NUMBERS:
        raise failure(Status.TYPE, f"cannot convert to {wanted}; there are int8 to int64, uint8 to "
                                   "uint64, float32, float64, str and, for strings, S")
    return plain_form(NUMBERS.index(wanted))


def enum_members(info: TypeInfo) -> dict[str, int] | None:
    if info.type_class != ENUM:
        return None
    unsigned = info.type < len(NUMBERS) and NUMBERS[info.type].kind == "u"
    return {decode(info.member_names[i]): info.enum_values[i] % 2**64 if unsigned
            else info.enum_values[i] for i in range(info.member_count)}


def _compound_form(info: TypeInfo, origin: Origin) -> Form:
    parts = {decode(info.member_names[i]): _native_form(info.field_types[i].contents, origin)
             for i in range(info.member_count)}
    formats = [part.raw for part in parts.values()]
    raw = np.dtype({"names": list(parts), "formats": formats, "itemsize": info.native_bytes,
                    "offsets": info.field_offsets[:info.member_count]})
    # h5py stores complex numbers as such a pair.
    if list(parts) == ["r", "i"] and formats[0] == formats[1] and formats[0].char in "fd":
        raw = np.dtype(f"c{info.native_bytes}")
    dtype = np.dtype([(name, part.dtype) for name, part in parts.items()])
    return Form(TYPE_NATIVE, COMPOUND, raw, dtype if dtype.hasobject else raw, parts)


def _scalar_dtype(info: TypeInfo) -> np.dtype[Any]:
    if info.native_bytes == 1 and enum_members(info) == {"FALSE": 0, "TRUE": 1}:
        return np.dtype(bool)  # as h5py stores it
    if info.type_class == FLOAT:
        return np.dtype(f"f{info.native_bytes}")
    if info.type_class in (INTEGER, ENUM) and info.type < len(NUMBERS):
        return np.dtype(f"{NUMBERS[info.type].kind}{info.native_bytes}")
    return np.dtype(f"V{info.native_bytes}")


def _native_form(info: TypeInfo, origin: Origin) -> Form:
    kind = info.type_class
    if info.name == b"reference":
        note: dict[str, Any] = {"metadata": {"h5reader": origin}}  # NumPy 1's stubs lack it
        reference = np.dtype(f"V{info.native_bytes}", **note)
        return Form(TYPE_NATIVE, REFERENCE, reference, reference)
    if kind == COMPOUND:
        return _compound_form(info, origin)
    if kind == STRING:
        raw = _POINTER if info.holds_pointers else np.dtype(f"S{info.native_bytes}")
        return Form(TYPE_NATIVE, kind, raw, _OBJECT)
    if kind not in (ARRAY, SEQUENCE):
        return Form(TYPE_NATIVE, kind, _scalar_dtype(info), _scalar_dtype(info))
    base = _native_form(info.base.contents, origin)
    if kind == SEQUENCE:
        return Form(TYPE_NATIVE, kind, _SEQUENCE, _OBJECT, {"": base})
    shape = tuple(info.array_shape[:info.array_axis_count])
    return Form(TYPE_NATIVE, kind, np.dtype((base.raw, shape)), np.dtype((base.dtype, shape)),
                {"": base})


def natural_form(info: TypeInfo, origin: Origin) -> Form:
    kind, code = info.type_class, info.type
    if code < TYPE_STRING and kind <= FLOAT and info.native_bytes <= 8:  # not a long double
        return plain_form(code)
    is_plain = kind == STRING and info.holds_pointers
    return replace(plain_form(code) if is_plain else _native_form(info, origin), stored=info)


class Target:
    """Where one read's values go: straight into the result, unless they hold pointers.

    The first `row_axes` axes number the rows. One such axis may have any positive `stride`. With
    `any_strides`, the caller can also place the rows by `strides`. Where neither describes `out`,
    the values are copied to it.
    """

    __slots__ = "form", "address", "nbytes", "stride", "strides", "_out", "_name", "_count", "_raw"

    def __init__(self, form: Form, shape: tuple[int, ...], row_axes: int, name: str,
                 out: NDArray[Any] | None = None, *, any_strides: bool = False):
        self.form = form
        self._out = out
        self._name = name
        self._count = math.prod(shape)
        self.stride = 0
        self.strides: tuple[int, ...] = ()
        if out is not None:
            check_out(out, form, shape, name)
            if form.raw == form.dtype and self._fill_in_place(out, row_axes, any_strides):
                return
        self._raw: NDArray[Any] = np.empty(shape, form.raw)
        self.address: int = (ctypes.addressof(buffer_of(self._raw)) if form.code < TYPE_STRING
                             else self._raw.ctypes.data)
        self.nbytes: int = self._raw.nbytes

    def _fill_in_place(self, out: NDArray[Any], row_axes: int, any_strides: bool) -> bool:
        self.nbytes = out.nbytes
        if not out.flags.c_contiguous:
            row = out[(0,) * row_axes + (...,)]
            strides = out.strides[:row_axes]
            if not row.flags.c_contiguous:
                return False
            if row_axes == 1 and strides[0] >= row.nbytes:
                self.stride = strides[0]
            elif any_strides and self.form.kind != STRING:  # trimming knows only one stride
                self.strides = strides
            else:
                return False
            self.nbytes = row.nbytes + sum(max(stride, 0) * (length - 1)
                                           for stride, length in zip(strides, out.shape))
        self._raw = out
        self.address = out.ctypes.data
        return True

    def values(self) -> NDArray[Any]:
        """After a read that succeeded: what the caller gets."""
        form = self.form
        if form.code == TYPE_NATIVE and form.stored and not self.strides:
            lib.h5reader_trim_strings(form.stored, self.address, self._count, self.stride)
        if self._raw is self._out or (self._out is None and form.raw is form.dtype):
            return self._raw
        values = form.convert(self._raw)
        if form.dtype.kind == "S" and form.dtype.itemsize:
            values = cast_exactly(values, form.dtype, self._name)
        if self._out is None:
            return values
        self._out[...] = values
        return self._out

    def free(self, dataset: int | None = None) -> None:
        """After a read that succeeded: frees the strings and sequences that the library made."""
        if self.form.code == TYPE_STRING:
            lib.h5reader_free_strings(self.address, self._count)
        elif self.form.dtype.hasobject:
            lib.h5reader_free_values(dataset, self.address, self._count)

    def result(self) -> NDArray[Any]:
        """values(), then free(), for a read of numbers or strings."""
        try:
            return self.values()
        finally:
            self.free()


def check_out(out: NDArray[Any], form: Form, shape: tuple[int, ...], name: str) -> None:
    if not isinstance(out, np.ndarray) or not out.flags.writeable:
        raise failure(Status.ARGUMENT, f"{name}: out must be a writeable NumPy array")
    if out.shape != shape + form.dtype.shape or out.dtype != form.dtype.base:
        raise failure(Status.BUFFER, f"{name}: out is {out.dtype} of shape {out.shape}, where the "
                                     f"values are {form.dtype.base} of {shape + form.dtype.shape}")


def choose_form(natural: Form, dtype: DTypeLike, out: NDArray[Any] | None) -> Form:
    if dtype is None and isinstance(out, np.ndarray) and out.dtype != natural.dtype.base:
        dtype = out.dtype
    if dtype is None:
        return natural
    wanted = np.dtype(dtype)
    if wanted == natural.dtype or (natural.kind == STRING and wanted == np.dtype(str)):
        return natural
    if natural.kind == STRING and natural.stored and wanted.kind == "S":
        keeps_length = wanted.itemsize == 0 and natural.raw.kind == "S"
        return replace(natural, dtype=natural.raw if keeps_length else wanted)
    return requested_form(dtype)


def member(out: Any, name: str) -> Any:
    """The array for `name` in a mapping or a structured array of outputs."""
    try:
        return None if out is None else out[name]
    except (LookupError, TypeError, ValueError):
        raise failure(Status.ARGUMENT, f"out has no array or field named '{name}'") from None
