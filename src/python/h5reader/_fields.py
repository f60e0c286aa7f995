"""Some fields of a compound dataset."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._array import Array
from ._batch import Batch
from ._errors import Status, failure


class Fields:
    """Indexes like its dataset, and gives a packed structured array of these fields only."""

    def __init__(self, whole: Array, parts: Mapping[str, Array]):
        self._whole = whole
        self._parts = parts
        self.shape = whole.shape
        self.dtype = np.dtype([(name, part.dtype) for name, part in parts.items()])

    def read(self, key: Any = ..., *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Collective. `out` needs a field of each name, and the values are converted to those."""
        whole = self._whole
        with whole._handle.preparing_read():
            index = whole._index(key)
            if out is None:
                out = np.zeros(index.padded_shape or index.shape, self.dtype)
            elif not isinstance(out, np.ndarray) or set(self._parts) - set(out.dtype.names or ()):
                raise failure(Status.ARGUMENT, f"{whole.name}: out must be a structured array "
                                               f"with the fields {', '.join(self._parts)}")
            requests = [part._request(index, None, out[name]) for name, part in self._parts.items()]
        Batch(whole._file, requests).read()
        return out

    def __getitem__(self, key: Any) -> Any:
        values = self.read(key)
        return values if values.ndim else values[()]

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        return self.read(out=None if dtype is None else np.zeros(self.shape, dtype))

    def __len__(self) -> int:
        return len(self._whole)
