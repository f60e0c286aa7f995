"""The names by which the workers know their readers, and what the tables call them."""

AUTO = "h5reader"
SERIAL = "h5reader:backend=serial"
AGGREGATING = "h5reader:backend=aggregating"
COLLECTIVE = "h5reader:backend=collective"
PHDF5 = "h5reader:backend=phdf5"
PRELOADED = "h5reader run"

# The model lies over a local disk, so auto must be told what it would see on a real mount.
AUTO_ON_MODEL = "h5reader:file_system=shared"

# A baseline is METHOD or METHOD:TUNING. A name that starts with a plus is a limit.
METHODS = {
    "ranges": "H5Dread a range",
    "points": "point selection",
    "union": "hyperslab union",
    "blocks": "4 MiB blocks",
    "collective": "collective H5Dread",
    "direct": "direct chunks",
    "H5Dread": "H5Dread",
    "h5py": "h5py",
    "all": "read all, then pick",
    "files": "h5py, file by file",
    "pytables": "PyTables",
    "each": "HDF5 on each rank",
    "broadcast": "rank 0 and a broadcast",
    "block-cache": "h5py on 4 MiB blocks",
    "blocking": "blocking reads",
    "thread": "a thread of its own",
    "program": "the program alone",
    "+computing": "limit, computing alone",
    "+bare": "limit, one thread",
    "+bare-threads": "limit, all cores",
    "+bare-many": "limit, 16 threads",
    "+bare-hinted": "limit, pages announced",
    "+file": "limit, the whole file",
    "+parts": "limit, h5reader on the parts",
}
TUNINGS = {"cache": "large cache", "1": "one reader", "4": "four readers"}


def role_of(reader: str) -> str:
    if reader.startswith("h5reader"):
        return "h5reader"
    return "limit" if reader.startswith("+") else "baseline"


def label_of(reader: str, io: str) -> str:
    method, _, tuning = reader.partition(":")
    if reader == PRELOADED:
        label = reader
    elif role_of(reader) == "h5reader":
        label = "h5reader " + (tuning.replace("backend=", "").replace(",", ", ") or "auto")
    else:
        label = ", ".join(filter(None, (METHODS.get(method, method), TUNINGS.get(tuning, tuning))))
    uses_mpi_io = reader == "collective" or role_of(reader) == "h5reader"
    return f"{label}, {io.upper()}" if io and uses_mpi_io else label
