"""Read selections from HDF5 datasets into NumPy arrays, on one process or many.

    with h5reader.make_collective_reader(comm, False, True) as reader:
        values = reader.open("edges.h5")["/edges/default/0/delay"][edge_ids]
"""

from . import sonata
from ._attributes import Attributes
from ._batch import Pending
from ._errors import (ArgumentError, BoundsError, ChangedError, ConversionError, Error,
                      MismatchError, NotFoundError, OutOfMemoryError, ReadError, Status,
                      UnsupportedError, WrongTypeError)
from ._fields import Fields
from ._file import Dataset, File, Group, Reader
from ._grid import Block, Grid, decompose
from ._reader import (BuildInfo, build_info, make_aggregating_reader, make_collective_reader,
                      make_default_reader)
from ._selection import Selection
from ._series import Series, StepValue

__version__ = build_info().version

__all__ = [
    "ArgumentError", "Attributes", "Block", "BoundsError", "BuildInfo", "ChangedError",
    "ConversionError", "Dataset", "Error", "Fields", "File", "Grid", "Group", "MismatchError",
    "NotFoundError", "OutOfMemoryError", "Pending", "ReadError", "Reader", "Selection", "Series",
    "Status", "StepValue", "UnsupportedError", "WrongTypeError", "build_info", "decompose",
    "make_aggregating_reader", "make_collective_reader", "make_default_reader", "sonata",
]
