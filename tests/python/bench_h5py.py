"""Times the Python module beside h5py: medians of alternating runs, with the values checked.

Both sides get an open dataset and the indices, and return a new array. h5py's time is that of its
best way for the workload. Run with PYTHONPATH=BUILD/python.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

import h5reader

BLOCK = 2**20  # elements: 4 MiB
MOST_LISTED = 20_000  # h5py's lists of indices take quadratic time


def generate(folder, scale):
    path = folder / f"h5py-{scale:g}.h5"
    if path.exists():
        return path
    random = np.random.default_rng(1)
    unfinished = path.with_suffix(".partial")
    with h5py.File(unfinished, "w") as f:
        f["plain"] = random.random(int(2**26 * scale), np.float32)
        noise = random.standard_normal(int(2**24 * scale), np.float32).round(2)
        f.create_dataset("gzip", data=noise, chunks=(min(16384, len(noise)),), shuffle=True,
                         compression="gzip", compression_opts=4)
    return unfinished.rename(path)


def by_blocks(dataset, ids):
    """Reads 4 MiB at a time, and picks the sorted `ids` out."""
    out = np.empty(len(ids), dataset.dtype)
    bounds = np.searchsorted(ids, np.arange(0, len(dataset) + BLOCK, BLOCK))
    for low, high in zip(bounds, bounds[1:]):
        if high > low:
            out[low:high] = dataset[ids[low]:ids[high - 1] + 1][ids[low:high] - ids[low]]
    return out


def sorting_first(dataset, ids):
    distinct, places = np.unique(ids, return_inverse=True)
    return by_blocks(dataset, distinct)[places]


def workloads(file):
    """Each is a name, a dataset, the indices, h5reader's way, and h5py's ways."""
    random = np.random.default_rng(2)
    size = len(file["plain"])

    def sample(name, count):
        return np.sort(random.choice(len(file[name]), count, replace=False))

    def listed(name, dataset, ids):
        ways = {"4 MiB blocks": lambda d: by_blocks(d, ids)}
        if len(ids) <= MOST_LISTED:
            ways["index list"] = lambda d: d[ids]
        return name, dataset, ids, lambda d: d[ids], ways

    def whole(name, dataset):
        return name, dataset, slice(None), lambda d: d[:], {"slice": lambda d: d[:]}

    scatter = sample("plain", size // 100)
    shuffled = random.permutation(np.concatenate([scatter, scatter[::10]]))
    starts = np.arange(0, size - 400, 25600)
    ranges = np.column_stack([starts, starts + 400])
    cells = (starts[:, None] + np.arange(400)).ravel()
    return [
        whole("whole", "plain"),
        listed("scatter", "plain", scatter),
        listed("sparse", "plain", sample("plain", min(1000, size // 100))),
        ("cells", "plain", cells, lambda d: d[h5reader.Selection.from_ranges(ranges)],
         {"4 MiB blocks": lambda d: by_blocks(d, cells),
          "a slice a range": lambda d: np.concatenate([d[a:b] for a, b in ranges.tolist()])}),
        ("shuffled", "plain", shuffled, lambda d: d[shuffled],
         {"sort, 4 MiB blocks": lambda d: sorting_first(d, shuffled),
          "read all, pick": lambda d: d[:][shuffled]}),
        whole("gzip whole", "gzip"),
        listed("gzip scatter", "gzip", sample("gzip", len(file["gzip"]) // 100)),
    ]


def measure(path, repeat):
    with h5py.File(path) as theirs, h5reader.Reader().open(path) as ours:
        stored = {name: theirs[name][:] for name in theirs}
        for name, dataset, key, our_way, their_ways in workloads(theirs):
            expected = stored[dataset][key]
            runs = {way: (read, theirs[dataset], []) for way, read in their_ways.items()}
            runs["h5reader"] = our_way, ours[dataset], []
            for _ in range(repeat):
                for way, (read, opened, seconds) in runs.items():
                    start = time.perf_counter()
                    values = read(opened)
                    seconds.append(time.perf_counter() - start)
                    if not np.array_equal(values, expected):
                        sys.exit(f"{name}: wrong values from {way}")
                    del values
            medians = {way: statistics.median(run[2]) for way, run in runs.items()}
            best = min(their_ways, key=medians.get)
            yield {"workload": name, "h5py_way": best, "h5py_seconds": medians[best],
                   "h5reader_seconds": medians["h5reader"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that keeps the generated file")
    parser.add_argument("--scale", type=float, default=1, help="of 64M plain and 16M gzip values")
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.data or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        results = list(measure(generate(folder, given.scale), given.repeat))
    if given.json:
        print(json.dumps(results, indent=2))
        return
    print(f"{'workload':14}{'h5py ms':>10}{'h5reader ms':>13}{'ratio':>8}  h5py's best way")
    for row in results:
        theirs, ours = row["h5py_seconds"] * 1e3, row["h5reader_seconds"] * 1e3
        print(f"{row['workload']:14}{theirs:10.2f}{ours:13.2f}{theirs / ours:7.1f}x"
              f"  {row['h5py_way']}")


if __name__ == "__main__":
    main()
