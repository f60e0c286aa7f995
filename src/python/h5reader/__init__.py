"""Read selections from HDF5 datasets into NumPy arrays, on one process or many.

    with h5reader.make_collective_reader(comm, False, True) as reader:
        values = reader.open("edges.h5")["/edges/default/0/delay"][edge_ids]
"""

from . import sonata
from ._attributes import Attributes
from ._errors import (ArgumentError, BoundsError, ConversionError, Error, MismatchError,
                      NotFoundError, OutOfMemoryError, ReadError, Status, UnsupportedError,
                      WrongTypeError)
from ._file import Dataset, File, Group, Reader
from ._reader import (BuildInfo, build_info, make_aggregating_reader, make_collective_reader,
                      make_default_reader)
from ._selection import Selection

__version__ = build_info().version

__all__ = [
    "ArgumentError", "Attributes", "BoundsError", "BuildInfo", "ConversionError", "Dataset",
    "Error", "File", "Group", "MismatchError", "NotFoundError", "OutOfMemoryError", "ReadError",
    "Reader", "Selection", "Status", "UnsupportedError", "WrongTypeError", "build_info",
    "make_aggregating_reader", "make_collective_reader", "make_default_reader", "sonata",
]
