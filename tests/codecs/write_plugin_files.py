"""Writes datasets through the real HDF5 plugins:  write_plugin_files.py FOLDER

coded.h5 has a group for each codec whose plugin this Python has. plain.h5 has the same datasets
without filters.
"""
import itertools
import pathlib
import sys

import h5py
import numpy as np

try:
    import hdf5plugin
    # Its own take the place of netCDF's, whose Blosc cannot store a chunk that it fails to shrink.
    if int(hdf5plugin.version.split(".")[0]) >= 5:
        hdf5plugin.register(force=True)
except ImportError:
    pass

RANDOM = np.random.default_rng(1)

# Type, shape and chunks. They give short last blocks, counts that are no multiple of 8, partial
# edge chunks, and elements of odd and of large sizes.
FORMS = [("u4", (2, 70, 131), (1, 70, 131)), ("u1", (30011,), (20003,)),
         (">i2", (90, 100), (64, 77)), ("f8", (9, 20, 31), (7, 20, 23)), ("S3", (5001,), (4099,)),
         ("i8", (13,), (5,)), ("S300", (70,), (64,))]


def values(dtype, shape, compressible):
    if compressible and np.dtype(dtype).kind != "S":
        return RANDOM.poisson(0.3, shape).astype(dtype)
    size = np.prod(shape) * np.dtype(dtype).itemsize
    low, high = (65, 67) if compressible else (1, 256)
    return RANDOM.integers(low, high, size, "u1").view(dtype).reshape(shape)


def blosc_options(compressors, shuffles):
    return [(0, 0, 0, 0, level, shuffle, compressor) for (compressor, shuffle), level in
            zip(itertools.product(compressors, shuffles), itertools.cycle([5, 1, 9, 0, 3]))]


def bitshuffle_options():
    """The block size, the compressor and zstd's level. Debian's plugin lacks zstd."""
    has_zstd = int(getattr(sys.modules.get("hdf5plugin"), "version", "0").split(".")[0]) >= 5
    compressors = [(0,), (2,)] + [(3, 1)] * has_zstd
    return [(block, *rest) for block in (0, 8, 136, 4096) for rest in compressors]


CODECS = {
    "lzf": ("lzf", [None]),
    "lz4": (32004, [(0,), (100,), (4096,), (1 << 20,)]),
    "zstd": (32015, [(1,), (9,)]),
    "bitshuffle": (32008, bitshuffle_options()),
    "blosc": (32001, blosc_options([0, 1, 2, 3, 4, 5], [0, 1, 2])),
    "blosc2": (32026, blosc_options([0, 1, 2, 4, 5], [0, 1, 2, 3])),
}


def write_both(files, name, data, **storage):
    try:
        files[0].create_dataset(name, data=data, **storage)
    except OSError as error:
        # From HDF5 2.2, the Blosc2 plugin cannot store a chunk that it fails to shrink.
        if "buffer size is too small" not in str(error):
            raise
        del files[0][name]
        return
    files[1].create_dataset(name, data=data)


def write_codec(files, codec, compression, all_options):
    """Every set of options, and every form, at least twice."""
    count = 2 * max(len(all_options), len(FORMS))
    for i in range(count):
        dtype, shape, chunks = FORMS[i % len(FORMS)]
        data = values(dtype, shape, compressible=i % 5 != 4)
        if i % 6 == 3:
            data[:chunks[0]] = np.zeros((), dtype)
        write_both(files, f"{codec}/{i}", data, chunks=chunks, compression=compression,
                   compression_opts=all_options[i % len(all_options)], shuffle=i % 3 == 2,
                   fletcher32=i % 4 == 1 and not codec.startswith("blosc"))
    if codec not in ("lzf", "zstd"):
        options = {"lz4": (4096,), "bitshuffle": (0, 2)}.get(codec, (0, 0, 0, 0, 1, 1, 1))
        forms = {"blocks": ((50, 60, 210), True)}
        if codec == "blosc2":  # whose codec fetches these in three different ways
            forms.update(blocks_in_line=((630001,), True), blocks_of_noise=((700, 900), False))
        for name, (shape, compressible) in forms.items():
            write_both(files, f"{codec}/{name}", values("u4", shape, compressible), chunks=shape,
                       compression=compression, compression_opts=options)


def write_small_values(files):
    """What H5Dread cannot give without the plugin, though it is read while the file is opened."""
    names = np.array([f"cell {i}" for i in range(50)], dtype=h5py.string_dtype())
    write_both(files, "small/names", names, chunks=(40,), compression="lzf")
    for file, storage in zip(files, [{"chunks": (4, 30), "compression": "lzf"}, {}]):
        file.create_dataset("small/grid", (10, 50), ">i4", fillvalue=-1, **storage)[5:] = 7


def main(folder):
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "coded.h5", "w", rdcc_nbytes=0) as coded, \
            h5py.File(folder / "plain.h5", "w") as plain:
        write_small_values((coded, plain))
        for codec, (compression, all_options) in CODECS.items():
            if compression == "lzf" or h5py.h5z.filter_avail(compression):
                write_codec((coded, plain), codec, compression, all_options)
            else:
                print(f"{sys.executable} has no plugin for {codec}, so that is not tested")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
