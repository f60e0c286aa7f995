"""Python workloads of many small objects. Each reader gets the path, and opening it is timed."""

import io
import time
from functools import partial

import h5py
import numpy as np

import h5reader
from workloads import Workload, cached_file, in_parts, noise, sample, scaled


def in_h5reader(read, path):
    with h5reader.Reader() as reader:
        return read(reader.open(path))


def in_h5py(read, path):
    with h5py.File(path) as file:
        return read(file)


def by_path(path, expected, h5reader_way, h5py_way):
    return Workload(path, expected, {"h5reader": partial(in_h5reader, h5reader_way),
                                     "h5py": partial(in_h5py, h5py_way)}, times_opening=True)


def cell_array(folder, count):
    """As MATLAB stores one: a small dataset for each cell, and a dataset of references to them."""
    def write(path):
        with h5py.File(path, "w") as file:
            cells = [file.create_dataset(name, data=row).ref for name, row in zip(names, values)]
            file.create_dataset("cells", data=cells, dtype=h5py.ref_dtype)

    names = [f"#refs#/{index}" for index in range(count)]
    values = noise((count, 16), np.float64)
    return cached_file(folder, f"cells-{count}", write), names, values


def read_low_level(dataset):
    out = np.empty(dataset.shape, np.float64)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, out)
    return out


def small_datasets(folder, scale):
    def in_one_batch(file):
        return list(file.read_many(names).values())

    def one_by_one(file):
        return [read_low_level(h5py.h5d.open(file.id, name.encode())) for name in names]

    path, names, values = cell_array(folder, scaled(scale, 20_000))
    return by_path(path, values, in_one_batch, one_by_one)


def references(most, folder, scale):
    def follow(file):
        return [file[reference][...] for reference in file["cells"][chosen]]

    path, _, values = cell_array(folder, scaled(scale, 20_000))
    chosen = sample(len(values), most) if most < len(values) else slice(None)
    return by_path(path, values[chosen], follow, follow)


def source_elements(folder, scale):
    """Few enough sources for HDF5, which keeps them all open."""
    def read(file):
        return file["data"][::1000]

    count = scaled(scale, 500)
    values = noise(count * 1000)
    return by_path(in_parts(folder, "few-sources", values, count)[0], values[::1000], read, read)


class DistantFile(io.FileIO):
    """A model of an object store: each request takes 10 ms."""

    def readinto(self, buffer):
        time.sleep(0.01)
        return super().readinto(buffer)

    def read(self, size=-1):
        time.sleep(0.01)
        return super().read(size)


class BlockCache(io.FileIO):
    """Reads a distant file in blocks of 4 MiB, and keeps them, as fsspec can."""

    BLOCK = 4 * 2**20

    def __init__(self, path):
        super().__init__(path)
        self.blocks = {}

    def block(self, index):
        if index not in self.blocks:
            with DistantFile(self.name) as distant:
                distant.seek(index * self.BLOCK)
                self.blocks[index] = memoryview(distant.read(self.BLOCK))
        return self.blocks[index]

    def readinto(self, buffer):
        out, done = memoryview(buffer).cast("B"), 0
        while done < len(out):
            index, skipped = divmod(self.tell(), self.BLOCK)
            part = self.block(index)[skipped:skipped + len(out) - done]
            if not part:
                break
            out[done:done + len(part)] = part
            done += len(part)
            self.seek(len(part), io.SEEK_CUR)
        return done


def distant_metadata(folder, scale):
    def write(path):
        with h5py.File(path, "w") as file:
            for index, name in enumerate(names):
                file.create_dataset(name, data=np.zeros(50_000)).attrs["index"] = index

    def read(file):
        return [file[name].attrs["index"] for name in names]

    def through(kind, library, path):
        with kind(path) as source:
            return library(read, source)

    names = [f"variable{index}" for index in range(scaled(scale, 36))]
    return Workload(cached_file(folder, f"distant-{len(names)}", write), np.arange(len(names)),
                    {"h5reader": partial(through, DistantFile, in_h5reader),
                     "h5py": partial(through, DistantFile, in_h5py),
                     "block-cache": partial(through, BlockCache, in_h5py)}, times_opening=True)


WORKLOADS = {
    "small-datasets": small_datasets,
    "ten-references": partial(references, 10),
    "all-references": partial(references, np.inf),
    "source-elements": source_elements,
    "distant-metadata": distant_metadata,
}
