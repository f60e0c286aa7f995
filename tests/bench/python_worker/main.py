"""Measures one workload in Python. It takes the C worker's arguments, and prints the same JSON."""

import argparse
import contextlib
import ctypes
import json
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import h5reader
import programs
import small_objects
import workloads

WORKLOADS = {**workloads.WORKLOADS, **small_objects.WORKLOADS, **programs.WORKLOADS}
SKIPPED = 77
FEWEST_ROUNDS, MOST_ROUNDS, ROUNDS_SECONDS = 3, 21, 0.8

# A reader that takes this long, and this many times its rivals, is not run again.
HOPELESS_SECONDS, HOPELESS_RATIO = 0.05, 2


def open_with_h5py(path, tuning):
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    if tuning == "unbuffered":
        access.set_sieve_buf_size(0)
        access.set_cache(0, 0, 0, 0)
    elif tuning == "cache":
        access.set_cache(0, 100003, 2**30, 0)
    elif tuning:
        sys.exit(f"a baseline is tuned by :unbuffered or :cache, not by :{tuning}")
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, access))


@contextlib.contextmanager
def open_dataset(path, method, tuning):
    if method == "h5reader":
        with h5reader.Reader(tuning) as reader:
            yield reader.open(path)["data"]
    elif method == "pytables":
        import tables
        with tables.open_file(path) as file:
            yield file.root.data
    else:
        with open_with_h5py(path, tuning) as file:
            yield file["data"]


def process_figures(file, *names):
    lines = Path("/proc/self", file).read_text(encoding="utf-8").splitlines()
    figures = dict(line.split(":", 1) for line in lines)
    return np.array([int(figures[name].split()[0]) for name in names])


def run_once(workload, reader, is_first=False):
    """Opens the dataset afresh, outside the timing. The peak includes the result."""
    method, _, tuning = reader.partition(":")
    if method not in workload.ways:
        sys.exit(f"this workload has no reader named {reader}; it has {', '.join(workload.ways)}")
    opening = (contextlib.nullcontext(workload.path) if workload.times_opening
               else open_dataset(workload.path, method, tuning))
    with opening as dataset:
        if is_first:  # what other readers freed would hide this one's growth
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5", encoding="utf-8")
        resident = process_figures("status", "VmRSS")
        before = process_figures("io", "syscr", "rchar")
        start = time.perf_counter()
        values = workload.ways[method](dataset)
        seconds = time.perf_counter() - start
        requests, read = (process_figures("io", "syscr", "rchar") - before).tolist()
        peak = (process_figures("status", "VmHWM") - resident).item() * 1024
    if not np.array_equal(values, workload.expected):
        sys.exit(f"{reader} read wrong values")
    return {"runs": [seconds], "requests": requests, "bytes": read, "peak_bytes": peak}


def run_contest(workload, readers, runs):
    results = {reader: run_once(workload, reader, is_first=True) for reader in readers}
    first = {reader: result["runs"][0] for reader, result in results.items()}
    baselines = [first[reader] for reader in readers if not reader.startswith(("h5reader", "+"))]
    rival = max(first[readers[0]], min(baselines, default=0))
    timed = {reader: [] for reader in readers
             if first[reader] <= max(HOPELESS_SECONDS, HOPELESS_RATIO * rival)}
    start = time.perf_counter()
    for done in range(MOST_ROUNDS if runs is None else runs):
        if runs is None and done >= FEWEST_ROUNDS and time.perf_counter() - start > ROUNDS_SECONDS:
            break
        for reader, seconds in timed.items():
            seconds += run_once(workload, reader)["runs"]
            results[reader]["runs"] = seconds
    for reader in readers:
        print(json.dumps(results[reader]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("readers", nargs="*", help="with none, it only generates the files")
    given = parser.parse_args()
    try:
        workload = WORKLOADS[given.workload](given.data.resolve(), given.scale)
    except workloads.Skipped as reason:
        print(reason)
        sys.exit(SKIPPED)
    if given.readers:
        run_contest(workload, given.readers, given.runs)


if __name__ == "__main__":
    main()
