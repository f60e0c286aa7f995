"""What the benchmark measures, and the target of each case."""

from dataclasses import dataclass, field, replace
from typing import Optional

# The worker's readers. A name that starts with a plus is no baseline, only a reference.
LABELS = {
    "ranges": "H5Dread a range",
    "points": "point selection",
    "union": "hyperslab union",
    "blocks": "4 MiB blocks",
    "collective": "collective H5Dread",
    "+exact": "H5Dread a range, unbuffered",
    "+bare": "limit, one thread",
    "+bare-threads": "limit, all cores",
    "+bare-hinted": "limit, pages announced",
}
BASELINES = ("ranges", "points", "union", "blocks")
LIMITS = ("+bare", "+bare-threads")
STORAGE_TITLES = {"cached": "", "cold": ", cold", "slow": ", slow storage (model)"}

SERIAL = "h5reader:backend=serial"
AGGREGATING = "h5reader:backend=aggregating"
COLLECTIVE = "h5reader:backend=collective"
PHDF5 = "h5reader:backend=phdf5"


@dataclass(frozen=True)
class Job:
    """One run of the worker, in which the readers alternate. The first is the one under test."""

    readers: tuple[str, ...]
    ranks: int = 0  # 0: no MPI
    io: str = ""
    planned_ranks: int = 0
    planned_nodes: int = 0


@dataclass(frozen=True)
class Case:
    name: str
    section: str
    title: str
    workload: str
    jobs: tuple[Job, ...] = field(default_factory=tuple)
    storage: str = "cached"
    scale: float = 1
    target: Optional[float] = None  # the best baseline's time over h5reader's
    runs: Optional[int] = None  # after the observed one; None: the worker decides
    cap_seconds: float = 2
    unit: str = ""  # what the time should be proportional to


def role_of(reader: str) -> str:
    if reader.startswith("h5reader"):
        return "h5reader"
    if reader.startswith("+bare"):
        return "limit"
    return "reference" if reader.startswith("+") else "baseline"


def label_of(reader: str, io: str) -> str:
    label = LABELS.get(reader, reader.replace("backend=", "").replace(":", " ").replace(",", ", "))
    uses_mpi_io = reader in ("collective", PHDF5) or (reader == COLLECTIVE and io == "romio")
    return f"{label}, {io.upper()}" if io and uses_mpi_io else label


def case_of(section: str, workload: str, storage: str, *jobs: Job, suffix: str = "") -> Case:
    name = "-".join(part for part in (workload, suffix, storage) if part not in ("", "cached"))
    title = workload.replace("-", " ") + (", " + suffix.replace("-", " ") if suffix else "")
    return Case(name, section, title + STORAGE_TITLES[storage], workload, jobs, storage)


ONE_PROCESS_TARGETS = (
    ("whole", "cached", 0.9),
    ("scatter", "cached", 1.3),
    ("sparse", "cached", 4),
    ("cells", "cached", 6),
    ("sparse", "cold", 5),
    ("cells", "cold", 3),
    ("gzip-whole", "cached", 3),
    ("gzip-scatter", "cached", 3),
    ("shuffled", "cached", 2),
    ("report", "cached", 3),
    ("small-chunks", "cached", 1.5),
)


def one_process() -> list[Case]:
    cases = []
    for workload, storage, target in ONE_PROCESS_TARGETS:
        # A list of every element would take gigabytes and many seconds, with no way to stop it.
        readers = [name for name in BASELINES if name != "points" or "whole" not in workload]
        # Without its cache, HDF5 would inflate a chunk for each range.
        readers += [] if "gzip" in workload else ["+exact"]
        readers += [*LIMITS, "+bare-hinted"] if storage == "cold" else LIMITS
        case = case_of("one-process", workload, storage, Job(("h5reader", *readers)))
        cases.append(replace(case, target=target, cap_seconds=1))
    return cases


def aggregating() -> list[Case]:
    job = Job((AGGREGATING, SERIAL, "blocks"))
    return [
        replace(case_of("aggregating", workload, "slow", job), target=1, cap_seconds=3, runs=3)
        for workload, storage, _ in ONE_PROCESS_TARGETS
        if storage == "cached"
    ]


def growth() -> list[Case]:
    alone, beside_blocks = Job(("h5reader",)), Job(("h5reader", "blocks"))
    rows = (
        ("scatter-1x", "scatter", "scatter", 1, "index", beside_blocks),
        ("scatter-10x", "scatter, ten times the data", "scatter", 10, "index", beside_blocks),
        ("gzip-scatter-1x", "gzip scatter", "gzip-scatter", 1, "chunk", beside_blocks),
        ("gzip-scatter-10x", "gzip scatter, ten times the data", "gzip-scatter", 10, "chunk",
         beside_blocks),
        ("small-chunks-few", "small chunks, a tenth of the cells", "small-chunks-few", 1, "chunk",
         alone),
        ("small-chunks-short", "small chunks, a tenth of the data", "small-chunks", 0.1, "chunk",
         alone),
        ("small-chunks-1x", "small chunks", "small-chunks", 1, "chunk", alone),
        ("small-chunks-many", "small chunks, ten times the cells", "small-chunks-many", 1, "chunk",
         alone),
        ("steps-short", "series, a tenth of the steps", "steps", 0.1, "step", alone),
        ("steps", "series", "steps", 1, "step", alone),
    )
    return [
        Case(name, "growth", title, workload, (job,), scale=scale, unit=unit,
             runs=5 if job is beside_blocks else 3 if unit == "step" else None)
        for name, title, workload, scale, unit, job in rows
    ]


def on_both_libraries(ranks: int, *others: str) -> tuple[Job, Job]:
    """Open MPI fixes its MPI-IO library when the job starts, so h5reader runs beside each."""
    return (Job((COLLECTIVE, *others, "collective"), ranks, "ompio"),
            Job((COLLECTIVE, "collective"), ranks, "romio"))


def many_ranks() -> list[Case]:
    cases = []
    for storage, target in (("cached", 2), ("slow", 4)):
        local = ("+exact", "h5reader") if storage == "cached" else ()
        ompio, romio = on_both_libraries(16, "blocks", *local)
        romio = replace(romio, readers=(*romio.readers, PHDF5))
        slabs = Job((COLLECTIVE, "blocks"), 16)
        cases += [
            replace(case_of("ranks", "synapses", storage, ompio, romio), target=target,
                    cap_seconds=3, runs=11 if storage == "cached" else None),
            # Blocks would inflate every chunk on every rank; ranges inflate only those touched.
            replace(case_of("ranks", "gzip-synapses", storage, *on_both_libraries(16, "ranges")),
                    cap_seconds=10, runs=1),
            replace(case_of("ranks", "slabs", storage, slabs), target=1, runs=11),
            replace(case_of("ranks", "circuit", storage, *on_both_libraries(16)), target=target,
                    cap_seconds=60, runs=0),
        ]
    return sorted(cases, key=lambda case: case.workload, reverse=True)


def rank_counts() -> list[Case]:
    """On ROMIO alone, which is the faster MPI-IO library for collective H5Dread."""
    return [
        replace(case_of("rank-counts", "synapses", storage,
                        Job((COLLECTIVE, "blocks", "collective"), ranks, "romio"),
                        suffix=f"{ranks}-ranks"), runs=1 if ranks == 64 else 2, cap_seconds=3)
        for storage in ("cached", "slow")
        for ranks in (2, 4, 16, 64)
    ]


def tuning() -> list[Case]:
    options = ["overlap=false"] + [f"aggregators={count}" for count in (1, 2, 4, 8, 16)]
    job = Job((COLLECTIVE, *(f"{COLLECTIVE},{option}" for option in options)), 16)
    return [replace(case_of("tuning", "synapses", storage, job, suffix="tuning"), runs=3)
            for storage in ("cached", "slow")]


def model() -> list[Case]:
    readers = (f"{COLLECTIVE},file_system=gpfs,block_size=4MiB",)
    return [
        case_of("model", "billion-edges", "cached",
                Job(readers, planned_ranks=ranks, planned_nodes=ranks // 40), suffix=f"{ranks}")
        for ranks in (1800, 7200, 28800, 115200)
    ]


def plan_checks() -> list[Case]:
    readers = (COLLECTIVE, f"{COLLECTIVE},aggregators=3,buffer_size=1MiB", SERIAL, AGGREGATING)
    jobs = (Job(readers, 16), Job(readers, planned_ranks=16))
    return [
        replace(case_of("plan-check", workload, "cached", *(
            replace(job, readers=job.readers[:count]) for job in jobs), suffix="plan"), runs=0)
        for workload, count in (("synapses", 4), ("gzip-synapses", 2), ("slabs", 1))
    ]


PYTHON = Case("h5py", "python", "Python", "h5py")

CASES = (*one_process(), *growth(), *aggregating(), *many_ranks(), *rank_counts(), *tuning(),
         *model(), *plan_checks(), PYTHON)
