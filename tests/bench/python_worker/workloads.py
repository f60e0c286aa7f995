"""The Python workloads. Each makes its file, whose dataset is "data", if that is missing."""

import os
import resource
from collections import namedtuple
from functools import partial

import h5py
import numpy as np

import h5reader

BLOCK = 2**20  # elements: 4 MiB
GZIP = {"shuffle": True, "compression": "gzip", "compression_opts": 4}

# `ways` maps each method to a function that gives the values. It takes the open dataset or, with
# `times_opening`, the path.
Workload = namedtuple("Workload", "path expected ways times_opening", defaults=[False])


class Skipped(Exception):
    """Says what the workload lacks."""


def scaled(scale, full_size):
    return max(1, int(full_size * scale))


def random():
    return np.random.default_rng(1)


def noise(shape, dtype=np.float32):
    return random().standard_normal(shape, dtype).round(2)


def cached_file(folder, name, write):
    path = folder / f"python-{name}.h5"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}.draft")
        write(draft)
        draft.rename(path)
    return path


def stored(folder, name, values, **storage):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=values, **storage)
    return cached_file(folder, f"{name}-{len(values)}", write)


def same_for_both(read):
    return {"h5reader": read, "h5py": read}


# ---- One large read ----

def floats(folder, scale):
    values = random().random(scaled(scale, 64_000_000), np.float32)
    return stored(folder, "floats", values), values


def gzip_floats(folder, scale):
    values = noise(scaled(scale, 16_000_000))
    return stored(folder, "gzip", values, chunks=(min(16384, len(values)),), **GZIP), values


def by_blocks(ids, dataset):
    """Reads 4 MiB at a time, and picks the sorted `ids` out."""
    out = np.empty(len(ids), dataset.dtype)
    bounds = np.searchsorted(ids, np.arange(0, len(dataset) + BLOCK, BLOCK))
    for low, high in zip(bounds, bounds[1:]):
        if high > low:
            out[low:high] = dataset[ids[low]:ids[high - 1] + 1][ids[low:high] - ids[low]]
    return out


def by_points(ids, dataset):
    out = np.empty(len(ids), dataset.dtype)
    space = dataset.id.get_space()
    space.select_elements(ids[:, None])
    dataset.id.read(h5py.h5s.create_simple(out.shape), space, out)
    return out


def by_ranges(ranges, dataset):
    return np.concatenate([dataset[begin:end] for begin, end in ranges.tolist()])


def by_selection(ranges, dataset):
    return dataset[h5reader.Selection.from_ranges(ranges)]


def sample(size, count):
    return np.sort(random().choice(size, max(count, 1), replace=False))


def whole(make, folder, scale):
    return Workload(*make(folder, scale), same_for_both(lambda dataset: dataset[:]))


def listed(make, most, folder, scale):
    path, values = make(folder, scale)
    ids = sample(len(values), min(most, len(values) // 100))
    return Workload(path, values[ids], {"h5reader": lambda dataset: dataset[ids],
                                        "blocks": partial(by_blocks, ids),
                                        "points": partial(by_points, ids)})


def cells(folder, scale):
    path, values = floats(folder, scale)
    ranges = np.arange(0, len(values) - 400, 25600)[:, None] + [0, 400]
    ids = (ranges[:, :1] + np.arange(400)).ravel()
    return Workload(path, values[ids], {"h5reader": partial(by_selection, ranges),
                                        "blocks": partial(by_blocks, ids),
                                        "h5py": partial(by_ranges, ranges)})


def shuffled(folder, scale):
    def sorting_first(dataset):
        distinct, places = np.unique(ids, return_inverse=True)
        return by_blocks(distinct, dataset)[places]

    path, values = floats(folder, scale)
    ids = sample(len(values), len(values) // 100)
    ids = random().permutation(np.concatenate([ids, ids[::10]]))
    return Workload(path, values[ids], {"h5reader": lambda dataset: dataset[ids],
                                        "blocks": sorting_first,
                                        "all": lambda dataset: dataset[:][ids]})


# ---- A call for each key ----

def loop(path, values, keys):
    def read(dataset):
        return [dataset[key] for key in keys]
    return Workload(path, read(values), {**same_for_both(read), "pytables": read})


def slices(folder, scale):
    values = noise(scaled(scale, 1024) * 1024, np.float64)
    path = stored(folder, "signal", values, chunks=(min(65536, len(values)),), **GZIP)
    return loop(path, values, [slice(at, at + 1024) for at in range(0, len(values), 1024)])


def rows(folder, scale):
    values = noise((scaled(scale, 100_000), 32))
    path = stored(folder, "features", values, compression="gzip")
    return loop(path, values, range(min(500, len(values))))


def samples(folder, scale):
    values = random().random((scaled(scale, 100_000), 128), np.float32)
    keys = random().integers(len(values), size=scaled(scale, 5000)).tolist()
    return loop(stored(folder, "samples", values), values, keys)


def planes(folder, scale):
    def write(path):
        with tables.open_file(path, "w") as file:
            file.create_carray("/", "data", obj=values, chunkshape=(side // 2,) * 3,
                               filters=tables.Filters(5, "blosc2:lz4"))

    try:
        import hdf5plugin  # noqa: F401 (gives h5py the filter)
        import tables
    except ImportError as error:
        raise Skipped("it needs a Python with hdf5plugin and PyTables") from error
    if not tables.which_lib_version("blosc2"):
        raise Skipped("it needs a PyTables with Blosc2")
    side = max(8, int(256 * scale ** (1 / 3)))
    values = noise((side,) * 3)
    path = cached_file(folder, f"planes-{side}", write)
    with h5reader.Reader() as reader:
        if reader.open(path)["data"].slow_path_reason:
            raise Skipped("it needs a build with c-blosc2")
    return loop(path, values, [(slice(None),) * axis + (side // 3,) for axis in range(3)])


# ---- Virtual datasets ----

def virtual_file(folder, name, like, mappings):
    """Each mapping is a key of `like`, and the h5py.VirtualSource that fills it."""
    def write(path):
        layout = h5py.VirtualLayout(like.shape, like.dtype)
        for key, source in mappings:
            layout[key] = source
        with h5py.File(path, "w", libver=("v110", "v110")) as file:
            file.create_virtual_dataset("data", layout)
    return cached_file(folder, f"{name}-{len(like)}", write)


def in_parts(folder, name, values, count, **storage):
    """The virtual file, and the files of its equal parts."""
    parts = np.split(values, count)
    size = len(parts[0])
    subfolder = folder / f"{name}-parts"
    subfolder.mkdir(exist_ok=True)
    paths = [stored(subfolder, index, part, **storage) for index, part in enumerate(parts)]
    mappings = ((slice(index * size, (index + 1) * size),
                 h5py.VirtualSource(str(path.relative_to(folder)), "data", parts[0].shape))
                for index, path in enumerate(paths))
    return virtual_file(folder, name, values, mappings), paths


def snapshot(folder, scale):
    def from_parts(_):
        with h5reader.Reader() as reader:
            return np.concatenate([
                by_selection(np.clip(ranges - index * size, 0, size), reader.open(part)["data"])
                for index, part in enumerate(parts)])

    size = max(300, scaled(scale, 2**19))
    values = noise((8 * size, 3), np.float64)
    path, parts = in_parts(folder, "snapshot", values, 8, chunks=True, **GZIP)
    ranges = sample(len(values) // 300, scaled(scale, 1000))[:, None] * 300 + [0, 300]
    return Workload(path, by_ranges(ranges, values), {"h5reader": partial(by_selection, ranges),
                                                      "h5py": partial(by_ranges, ranges),
                                                      "+parts": from_parts})


def many_sources(folder, scale):
    """HDF5 keeps every source open, so the baseline opens them itself."""
    def read_part(part):
        with h5py.File(part) as file:
            return file["data"][:]

    count = scaled(scale, 1500)
    values = noise(count * 1000)
    path, parts = in_parts(folder, "sources", values, count)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, hard_limit), hard_limit))
    return Workload(path, values, {"h5reader": lambda dataset: dataset[:],
                                   "files": lambda _: np.concatenate(list(map(read_part, parts)))})


def tiled(folder, scale):
    values = noise((10 * scaled(scale, 100), 10_000))
    source = h5py.VirtualSource(stored(folder, "tile-source", values).name, "data", values.shape)
    keys = (np.s_[row:row + 10, column:column + 100]
            for row in range(0, len(values), 10) for column in range(0, 10_000, 100))
    return virtual_file(folder, "tiles", values, ((key, source[key]) for key in keys)), values


def tile_column(folder, scale):
    return loop(*tiled(folder, scale), [np.s_[:, 5050]])


def tile_elements(folder, scale):
    path, values = tiled(folder, scale)
    return loop(path, values, list(map(tuple, random().integers(values.shape, size=(10, 2)))))


# ---- Strings ----

def barcodes(scale):
    letters = random().choice(list(b"ACGT"), (scaled(scale, 1_000_000), 18)).astype(np.uint8)
    letters[:, 16:] = list(b"-1")
    return letters.view("S18").ravel()


def fixed_barcodes(folder, scale):
    values = barcodes(scale)
    return Workload(stored(folder, "fixed-barcodes", values), values,
                    {"h5reader": lambda dataset: dataset.read(dtype="S18"),
                     "h5py": lambda dataset: dataset[:]})


def variable_barcodes(folder, scale):
    values = barcodes(scale).astype(str).astype(object)
    return Workload(stored(folder, "barcodes", values, dtype=h5py.string_dtype()), values,
                    {"h5reader": lambda dataset: dataset[:],
                     "h5py": lambda dataset: dataset.asstr()[:]})


WORKLOADS = {
    "whole": partial(whole, floats),
    "scatter": partial(listed, floats, np.inf),
    "sparse": partial(listed, floats, 1000),
    "cells": cells,
    "shuffled": shuffled,
    "gzip-whole": partial(whole, gzip_floats),
    "gzip-scatter": partial(listed, gzip_floats, np.inf),
    "slices": slices,
    "rows": rows,
    "samples": samples,
    "planes": planes,
    "snapshot": snapshot,
    "many-sources": many_sources,
    "tile-column": tile_column,
    "tile-elements": tile_elements,
    "fixed-barcodes": fixed_barcodes,
    "barcodes": variable_barcodes,
}
