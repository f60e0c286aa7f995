"""Files that h5py writes for the tests of the command, the module and the examples."""

import atexit
import functools
import re
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np

VECTOR = np.arange(1000, dtype=np.int32) * 3 - 7
CUBE = np.arange(7 * 5 * 6, dtype=np.float64).reshape(7, 5, 6) / 8
WORDS = ["plain", 'a,"b"', "two\nlines", "=1+1", "Zürich", ""]
RECORDS = np.array([(1, 0.5, b"one", [1, 2]), (-2, 1.5, b"two", [3, 4])],
                   [("id", "i2"), ("x", "f8"), ("tag", "S5"), ("pair", "u1", (2,))])
FLOATS = np.array([0.1, 1 / 3, -0.0, 1e-40, 3.4e38, np.inf, -np.inf, np.nan])

NODE_COUNT = 12
TARGETS = np.array([4, 4, 0, 7, 7, 7, 4, 11, 2, 2, 0, 7])
SOURCES = (TARGETS * 5 + np.arange(len(TARGETS))) % NODE_COUNT
DELAYS = np.arange(len(TARGETS), dtype=np.float32) / 4
MTYPES = np.array(["L4_PC", "L5_MC", "L6_BC"], object)
VOLTAGES = np.arange(10 * 6, dtype=np.float32).reshape(10, 6)


@functools.cache
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="h5reader-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def sample():
    path = scratch() / "sample.h5"
    with h5py.File(path, "w") as f:
        f["vector"] = VECTOR
        f["vector"].attrs["unit"] = "mV"
        f["vector"].attrs["scale"] = [1.5, 2.5]
        f["twin"] = VECTOR.astype(">i8") + 1
        f.create_dataset("group/cube", data=CUBE, chunks=(2, 3, 4), compression="gzip",
                         shuffle=True)
        f["scalar"] = 2.5
        f["null"] = h5py.Empty("f4")
        f["empty"] = np.zeros((0, 3), "i4")
        f["extremes"] = np.array([0, 2**64 - 1], "u8")
        f["doubles"] = FLOATS
        f["singles"] = FLOATS.astype("f4")
        f["halves"] = np.array([0.5, -3, 65504], "f2")
        f["flags"] = np.array([True, False])
        f["complex"] = np.array([1 + 2j, -3j])
        f.create_dataset("words", data=WORDS, dtype=h5py.string_dtype())
        f["fixed"] = np.array([b"ab", b"full!", b"caf\xe9"], "S5")
        f["records"] = RECORDS
        f.create_dataset("colours", data=[2, -1, 2],
                         dtype=h5py.enum_dtype({"red": -1, "blue": 2}, "i2"))
        ragged = f.create_dataset("ragged", (3,), h5py.vlen_dtype("i4"))
        ragged[0], ragged[2] = [1, 2, 3], [4]
        f["people"] = np.array([("Ada", 36), ("Émile", 7)],
                               [("name", h5py.string_dtype()), ("age", "u1")])
        f.create_dataset("triples", (2,), np.dtype(("f4", (3,))))[...] = [[1, 2, 3], [4, 5, 6]]
    return path


@functools.cache
def tall_chunks():
    """8 compressed chunks side by side, each with a part of every row."""
    path = scratch() / "tall.h5"
    with h5py.File(path, "w") as f:
        f.create_dataset("rows", data=np.ones((3, 2**20)), chunks=(3, 2**17), compression=1)
    return path


@functools.cache
def links():
    path = scratch() / "links.h5"
    with h5py.File(path, "w") as f:
        references = f.create_dataset("links", (2,), h5py.ref_dtype)
        references[:] = f.ref, references.ref
        references.attrs["first"] = f.ref
    return path


@functools.cache
def days():
    """Three files and what each holds. Their numbers sort in another order as text."""
    paths = [scratch() / f"day{day}.h5" for day in (9, 10, 11)]
    parts = np.arange(3 * 2 * 3).reshape(3, 2, 3)
    for day, (path, part) in enumerate(zip(paths, parts), 9):
        with h5py.File(path, "w") as f:
            f.create_dataset("rain", data=part, compression=1).attrs["day"] = day
    return paths, list(parts)


@functools.cache
def steps():
    path = scratch() / "steps.h5"
    with h5py.File(path, "w") as f:
        for step in 0, 5, 10:
            group = f.create_group(f"Step#{step}")
            group.attrs.update(time=step / 2, label=f"step {step}")
            group["origin"] = [step, 1, 2]
            group.create_dataset("x", data=VECTOR + step).attrs["unit"] = "m"
    return path


def padded_block(values, block, periods, wall):
    """What a block's padded array should hold, with `wall` where it has no values."""
    for axis, (width, wraps) in enumerate(np.broadcast(block.halo, periods)):
        widths = [(width * (k == axis),) * 2 for k in range(values.ndim)]
        values = np.pad(values, widths, "wrap") if wraps else np.pad(values, widths,
                                                                     constant_values=wall)
    part = values[tuple(slice(own.start, own.stop + 2 * width)
                        for own, width in zip(block.owned, block.halo))]
    return part if values[block.owned].size else np.full_like(part, wall)


@functools.cache
def manual_folder():
    """Holds the manual's files: an edges.h5 with the names that make_circuit gives, and run.h5."""
    folder = scratch() / "manual"
    folder.mkdir()
    with h5py.File(folder / "edges.h5", "w") as f:
        for name in "source_node_id", "target_node_id", "0/delay":
            f["edges/synapses/" + name] = np.arange(30_000) // 100
    with h5py.File(folder / "run.h5", "w") as f:
        f.update({"u": CUBE, "table": VECTOR, **{f"zones/{rank}": [rank] for rank in range(3)}})
    return folder


def manual_blocks(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def write_index(group, ids):
    """One range an edge, which is valid however the edges are ordered."""
    edges = np.argsort(ids, kind="stable")
    bounds = np.searchsorted(ids[edges], np.arange(NODE_COUNT + 1))
    group["node_id_to_ranges"] = np.column_stack([bounds[:-1], bounds[1:]])
    group["range_to_edge_id"] = np.column_stack([edges, edges + 1])


@functools.cache
def circuit():
    path = scratch() / "circuit.h5"
    with h5py.File(path, "w") as f:
        nodes = f.create_group("nodes/cells")
        nodes["node_type_id"] = np.full(NODE_COUNT, -1)
        nodes["0/x"] = np.arange(NODE_COUNT) * 1.5
        nodes["0/position"] = np.arange(NODE_COUNT * 3, dtype="f4").reshape(-1, 3)
        nodes["0/mtype"] = np.arange(NODE_COUNT, dtype="u4") % 3
        nodes.create_dataset("0/@library/mtype", data=MTYPES, dtype=h5py.string_dtype())
        edges = f.create_group("edges/synapses")
        edges["edge_type_id"] = np.full(len(TARGETS), -1)
        edges["0/delay"] = DELAYS
        for end, ids, index in (("target", TARGETS, "target_to_source"),
                                ("source", SOURCES, "source_to_target")):
            edges[f"{end}_node_id"] = ids
            edges[f"{end}_node_id"].attrs["node_population"] = "cells"
            write_index(edges.create_group("indices/" + index), ids)
        report = f.create_group("report/cells")
        report["data"] = VOLTAGES
        report["data"].attrs["units"] = "mV"
        report["mapping/node_ids"] = [9, 2, 5]
        report["mapping/index_pointers"] = [0, 1, 4, 6]
        report["mapping/element_ids"] = [0, 0, 1, 2, 0, 1]
        report["mapping/time"] = [0.0, 5.0, 0.5]
        f["spikes/cells/node_ids"] = [3, 1, 3, 2]
        f["spikes/cells/timestamps"] = [0.5, 1.0, 1.5, 2.0]
        f["spikes/cells"].attrs["sorting"] = "by_time"
    return path
