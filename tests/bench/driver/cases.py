"""What the benchmark measures."""

from dataclasses import dataclass, replace
from typing import Any, Optional

from readers import AGGREGATING, AUTO, AUTO_ON_MODEL, COLLECTIVE, PHDF5, SERIAL


@dataclass(frozen=True)
class Job:
    """One run of a worker, in which the readers alternate. The first is the one under test."""

    readers: tuple[str, ...]
    ranks: int = 0  # 0: no MPI
    io: str = ""
    planned_ranks: int = 0


@dataclass(frozen=True)
class Case:
    section: str
    workload: str
    jobs: tuple[Job, ...]
    storage: str = "cached"  # or cold, slow (the model) or cluster
    python: bool = False
    variant: str = ""  # tells cases of one workload and storage apart
    scale: float = 1
    runs: Optional[int] = None  # None: the worker decides
    cap_seconds: float = 5
    preloaded: bool = False  # its one reader is run with and without the preload library

    @property
    def name(self) -> str:
        parts = (self.workload, self.variant, "python" if self.python else self.storage)
        return "-".join(part for part in parts if part not in ("", "cached"))


DESCRIPTIONS = {
    "whole": "64M float32, contiguous: all",
    "scatter": "A random 1% of them",
    "sparse": "1,000 random elements",
    "cells": "400 elements of every 25,600",
    "shuffled": "As scatter, in random order, a tenth repeated",
    "gzip-whole": "16M float32 in shuffled gzip chunks of 16,384: all",
    "gzip-scatter": "A random 1% of them",
    "report": "500 x 100,000 float32: every 4th row of 2% of the 100-column blocks",
    "small-chunks": "As cells, of 100,000 unfiltered chunks of 1,000 float32",
    "small-chunks-again": "Small chunks, a second time on the open dataset",
    "slices": "2^20 float64 in gzip chunks of 65,536: 1,024 slices in turn",
    "rows": "100,000 x 32 float32, gzip, h5py's chunks: the first 500 rows",
    "samples": "100,000 x 128 float32, contiguous: 5,000 random rows",
    "element": "1,000 elements of a gzip chunk that was just read",
    "hdf5-slices": "As slices, by `h5reader_read_hdf5`",
    "hdf5-element": "As element, by `h5reader_read_hdf5`",
    "frames": "40 x 1,062 x 1,028 uint32 counts, bitshuffle with LZ4: all",
    "zstd-whole": "As gzip whole; zstd 3, not shuffled",
    "lz4-whole": "As gzip whole; LZ4, not shuffled",
    "lzf-whole": "As gzip whole; LZF, not shuffled",
    "blosc-whole": "As gzip whole; Blosc's shuffle and LZ4",
    **{f"{codec}-scatter": "A random 1% of them" for codec in ("zstd", "lz4", "lzf", "blosc")},
    "planes": "256^3 float32 in Blosc2 chunks of 128^3: a plane across each axis",
    "snapshot": "Virtual, 8 gzip files of 2^19 x 3 float64: 1,000 ranges of 300 rows",
    "tile-column": "Virtual, 10,000 mappings of 10 x 100 float32: one column",
    "tile-elements": "10 of their elements, a call each",
    "many-sources": "Virtual, 1,500 files under a limit of 1,024 descriptors: all",
    "points": "256^3 float32 in gzip chunks of 32^3: 2,000 random points",
    "boxes": "1,000 random boxes of 4^3 of them",
    "overlapping-boxes": "4,096^2 float32, gzip: 300 boxes of 200^2, by `h5reader_read_hdf5`",
    "barcodes": "1M variable-length strings of 18 bytes",
    "fixed-barcodes": "The same, of fixed length, as bytes",
    "synapses": "8 uint32 columns of 16M edges: a quarter of the 400-edge cells, dealt in turn",
    "gzip-synapses": "The same of 2M edges, in gzip chunks of 16,384",
    "slabs": "As synapses, each rank its own contiguous part",
    "circuit": "SONATA, 31,000 cells of 1,200 synapses: 13 attributes, the index, 14 columns",
    "attributes": "8 attributes of each of 120 datasets, wanted by all, on a view",
    "attributes-in-step": "The same by collective calls, with no view",
    "zones": "512 groups of 3 small datasets: each rank its own, in one batch",
    "files": "100 files: 3 attributes and the rank's part of 32,768 doubles, on a view",
    "files-in-step": "The same by collective calls, with no view",
    "attributes-alone": "Those attributes",
    "files-alone": "Those files, whole",
    "source-elements": "Virtual, 500 files: one element of each",
    "small-datasets": "20,000 datasets of 16 doubles, in one batch",
    "ten-references": "10 of them, through a MATLAB cell array's references",
    "all-references": "All of them, likewise",
    "distant-metadata": "An attribute of each of 36 datasets; a request takes 10 ms (a model)",
    "started": "64 MB a step, contiguous",
    "started-gzip": "8 MB a step, in gzip chunks",
    "started-synapses": "A column of synapses a step, on 4 ranks with `collective`",
    "mesh": "128^3 doubles: 8 blocks, into arrays with ghost cells",
    "gzip-mesh": "The same in gzip chunks of 32^3",
    "strided": "8 columns of 2M floats: 16 of every 64, as in h5bench",
    "records": "2M packed particle records, into a padded struct",
    "h5py-volume": "h5py: 64 x 512 x 512 float32 in gzip chunks, whole",
    "netcdf-volume": "netCDF4: the same",
}


def auto_on(storage: str) -> str:
    return AUTO_ON_MODEL if storage == "slow" else AUTO


def alone(section: str, workload: str, *rivals: str, storage: str = "cached", **more: Any) -> Case:
    return Case(section, workload, (Job((auto_on(storage), *rivals)),), storage, **more)


# The likely winner comes first, so that the worker can cut the hopeless ones off early.
def baselines_of(workload: str) -> tuple[str, ...]:
    if workload.endswith("whole"):
        return "ranges", "ranges:unbuffered"
    if workload == "gzip-scatter":
        return "blocks", "points:unbuffered", "ranges:cache"
    if workload in ("scatter", "shuffled"):
        return "blocks", "points", "ranges", "ranges:unbuffered"
    if workload.startswith("small-chunks"):
        return "ranges:unbuffered", "union:unbuffered", "ranges:cache", "ranges", "blocks"
    listed = ("points:unbuffered", "points") if workload == "sparse" else ()
    return "union:unbuffered", "ranges:unbuffered", *listed, "blocks", "union", "ranges"


LIMITS = ("+bare-threads",)
COLD_LIMITS = ("+bare-hinted", "+bare-many")
LARGE_READS = ("whole", "scatter", "sparse", "cells", "shuffled", "gzip-whole", "gzip-scatter",
               "report", "small-chunks")


def one_process() -> list[Case]:
    return [
        *(alone("one-process", workload, *baselines_of(workload), *LIMITS)
          for workload in LARGE_READS),
        *(alone("one-process", workload, *baselines_of(workload), *COLD_LIMITS, storage="cold")
          for workload in ("sparse", "cells")),
    ]


def slow_storage() -> list[Case]:
    def rivals(workload: str) -> tuple[str, ...]:
        if workload == "small-chunks":
            return "ranges:unbuffered", "blocks"
        return "blocks", "blocks:cache" if "gzip" in workload else "ranges:unbuffered"

    return [alone("slow", workload, *rivals(workload), storage="slow", runs=3)
            for workload in LARGE_READS]


def python() -> list[Case]:
    rivals = {
        "whole": ("h5py",),
        "scatter": ("blocks", "points"),
        "sparse": ("points:unbuffered", "points", "blocks"),
        "cells": ("h5py:unbuffered", "h5py", "blocks"),
        "shuffled": ("blocks", "all"),
        "gzip-whole": ("h5py", "h5py:unbuffered"),
        "gzip-scatter": ("blocks", "blocks:cache"),
    }
    return [alone("python", workload, *rivals[workload], python=True) for workload in rivals]


def small_reads() -> list[Case]:
    section = "small-reads"
    return [
        *(alone(section, workload, "ranges:cache", "ranges")
          for workload in ("slices", "rows", "element", "hdf5-slices", "hdf5-element")),
        alone(section, "small-chunks-again", *baselines_of("small-chunks"), *LIMITS),
        alone(section, "slices", "h5py:cache", "h5py", python=True),
        alone(section, "rows", "h5py:cache", "h5py", python=True),
        alone(section, "samples", "h5py:unbuffered", "h5py", python=True),
    ]


def codecs() -> list[Case]:
    return [
        alone("codecs", "frames", "direct", "ranges"),
        *(alone("codecs", f"{codec}-{part}", "direct", "blocks")
          for codec in ("zstd", "lz4", "lzf", "blosc") for part in ("whole", "scatter")),
        alone("codecs", "planes", "pytables", "h5py:cache", python=True),
    ]


def layouts() -> list[Case]:
    section = "layouts"
    return [
        alone(section, "snapshot", "h5py:cache", "+parts", python=True),
        alone(section, "tile-column", "h5py", "h5py:unbuffered", python=True),
        alone(section, "tile-elements", "h5py", "h5py:unbuffered", python=True),
        alone(section, "many-sources", "files", python=True),
        alone(section, "points", "points", "points:cache", "ranges:cache"),
        alone(section, "boxes", "ranges:cache", "union", "union:cache"),
        alone(section, "overlapping-boxes", "union", "union:cache", "ranges:cache"),
        alone(section, "barcodes", "H5Dread"),
        alone(section, "barcodes", "h5py", python=True),
        alone(section, "fixed-barcodes", "h5py", python=True),
    ]


def growth() -> list[Case]:
    """Slices are 3 and 30 times their size elsewhere, so that the larger outgrows the cache."""
    sizes = {"scatter": 1, "gzip-scatter": 1, "small-chunks": 0.1, "slices": 3, "steps": 0.03}
    cases = [alone("growth", workload, scale=scale * factor, variant=f"{factor}x", runs=3)
             for workload, scale in sizes.items() for factor in (1, 10)]
    jobs = {"gzip-synapses": Job((COLLECTIVE,), 16), "attributes": Job((AUTO,), 8),
            "zones": Job((AUTO,), 8), "files": Job((AUTO,), 8)}
    return cases + [Case("growth", workload, (job,), scale=factor, variant=f"{factor}x", runs=3)
                    for workload, job in jobs.items() for factor in (1, 10)]


def on_ranks(section: str, workload: str, storage: str, *rivals: str,
             on_both: tuple[str, ...] = (), **more: Any) -> Case:
    """Open MPI fixes its MPI-IO library when the job starts, so there is a job for each."""
    own = (auto_on(storage), COLLECTIVE)
    jobs = (Job((*own, *rivals, "collective", *on_both), 16, "ompio"),
            Job((*own, "collective", *on_both), 16, "romio"))
    return Case(section, workload, jobs, storage, cap_seconds=60, **more)


def many_ranks() -> list[Case]:
    unbuffered = ("union:unbuffered", "ranges:unbuffered")
    return [
        on_ranks("ranks", "synapses", "cached", *unbuffered, "blocks", on_both=(PHDF5,), runs=7),
        on_ranks("ranks", "synapses", "slow", "blocks", "union:unbuffered", runs=3),
        on_ranks("ranks", "gzip-synapses", "cached", "ranges:cache", runs=3),
        on_ranks("ranks", "gzip-synapses", "slow", "ranges:cache", runs=3),
        on_ranks("ranks", "slabs", "cached", "ranges", runs=7),
        on_ranks("ranks", "slabs", "slow", "ranges", runs=3),
        on_ranks("ranks", "circuit", "cached", "union:unbuffered", runs=3),
    ]


def cluster() -> list[Case]:
    section = "cluster"
    circuit_readers = (AUTO, COLLECTIVE, "collective", "union:unbuffered", "+file:4")
    return [
        on_ranks(section, "synapses", "cluster", "blocks", "union:unbuffered", "+file:1",
                 "+file:4", on_both=(PHDF5,), runs=5),
        on_ranks(section, "circuit", "cluster", "union:unbuffered", "+file:4", runs=3,
                 variant="quarter", scale=0.25),
        *(alone(section, workload, *baselines_of(workload), *COLD_LIMITS, "+file:1",
                storage="cluster", runs=9)
          for workload in ("sparse", "cells")),
        # This takes minutes, so it has a section of its own, and only the faster MPI-IO library.
        Case("cluster-circuit", "circuit", (Job(circuit_readers, 16, "romio"),), "cluster", runs=3,
             cap_seconds=60),
    ]


def small_objects() -> list[Case]:
    each = ("each:unbuffered", "each")
    rivals = {"attributes": ("broadcast", "each", "collective"),
              "attributes-in-step": ("broadcast", "each"),
              "zones": each, "files": (*each, "collective"), "files-in-step": each}
    section = "objects-alone"
    return [
        *(Case("objects", workload, (Job((AUTO, *readers), 8),), storage, cap_seconds=60,
               runs=15 if storage == "cached" else 5)
          for storage in ("cached", "cluster") for workload, readers in rivals.items()),
        alone(section, "attributes-alone", "each"),
        alone(section, "files-alone", *each),
        *(alone(section, workload, "h5py", python=True) for workload in
          ("source-elements", "small-datasets", "ten-references", "all-references")),
        alone(section, "distant-metadata", "block-cache", "h5py", python=True),
    ]


def started() -> list[Case]:
    rivals = ("blocking", "+computing")
    return [
        *(alone("started", workload, *rivals, "thread", runs=9)
          for workload in ("started", "started-gzip")),
        *(Case("started", "started-synapses", (Job((AUTO, *rivals), 4),), storage, runs=9)
          for storage in ("cached", "slow")),
    ]


def programs() -> list[Case]:
    def program(workload: str, *jobs: Job, **more: Any) -> Case:
        return Case("programs", workload, jobs, variant="run", preloaded=True, **more)

    def parallel(workload: str, ranks: int, storage: str, runs: int) -> Case:
        return program(workload, *(Job(("collective",), ranks, io) for io in ("ompio", "romio")),
                       storage=storage, runs=runs, cap_seconds=60)

    return [
        parallel("synapses", 16, "cluster", 1),
        *(parallel(workload, 8, storage, 3) for workload in
          ("mesh", "gzip-mesh", "strided", "records") for storage in ("cluster", "cached")),
        *(program(workload, Job(("program",)), python=True, runs=3)
          for workload in ("h5py-volume", "netcdf-volume")),
        program("element", Job(("ranges:cache",))),
        program("samples", Job(("h5py:unbuffered",)), python=True),
        program("sparse", Job(("points:unbuffered",))),
    ]


def sweep() -> list[Case]:
    for_one = (SERIAL, AGGREGATING, *(
        f"{AGGREGATING},max_gap={gap},concurrent_requests={count}"
        for gap in ("4095", "128KiB", "4MiB") for count in (4, 16)))
    for_many = (COLLECTIVE, *(f"{COLLECTIVE},aggregators={count}" for count in (2, 4, 8, 16)))
    cases = []
    for storage in ("cached", "cold", "slow", "cluster"):
        # Elsewhere these take many times as long, and nothing can cut them off.
        independent = () if storage == "cluster" else (SERIAL, AGGREGATING)
        cases += [alone("sweep", workload, *for_one, storage=storage, variant="sweep",
                        runs=None if storage == "cached" else 9)
                  for workload in ("sparse", "cells")]
        cases.append(Case("sweep", "synapses",
                          (Job((auto_on(storage), *for_many, *independent), 16),), storage,
                          variant="sweep", runs=5 if storage == "cluster" else 9, cap_seconds=60))
    return cases


def plan_checks() -> list[Case]:
    readers = (COLLECTIVE, f"{COLLECTIVE},aggregators=3,buffer_size=1MiB",
               "h5reader:file_system=local", SERIAL, AGGREGATING)
    jobs = (Job(readers, 16), Job(readers, planned_ranks=16))
    return [
        Case("plan-check", workload,
             tuple(replace(job, readers=job.readers[:count]) for job in jobs),
             variant="plan", runs=0)
        for workload, count in (("synapses", 5), ("gzip-synapses", 3), ("slabs", 1))
    ]


CASES = (*one_process(), *slow_storage(), *python(), *small_reads(), *codecs(), *layouts(),
         *many_ranks(), *cluster(), *small_objects(), *started(), *programs(), *sweep(),
         *growth(), *plan_checks())
SECTIONS = tuple(dict.fromkeys(case.section for case in CASES))
