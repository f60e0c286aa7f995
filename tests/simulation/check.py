"""What CI asserts: counts, the growth of simulated time, and that the two engines agree."""

from typing import Iterator

from jobs import Job, Result, Simulator

SMALL, LARGE = 256, 2048

# At both sizes, and by both engines. "most_" is of the rank that did most.
LIMITS: dict[str, Result] = {
    "open": {"requests": 6, "opens": 1},
    "tiny": {"ms": 1.1, "requests": 1, "most_received": 300},
    "late": {"ms": 4},
    "small-table": {"mb_read": 0.06, "most_mb_sent": 0.8},
    "table": {"ms": 8, "mb_read": 1.1, "most_mb_sent": 5},
    "shared-table": {"ms": 8, "mb_read": 1.1, "most_mb_sent": 5},
    "gzip-table": {"mb_read": 0.1, "most_mb_sent": 1},
    "strings": {"mb_read": 0.2, "most_mb_sent": 1},
    "synapses": {"ms": 50, "requests": 1500, "mb_read": 1500, "most_received": 400},
    "small-columns": {"most_requests": 4, "mb_read": 70},
    "grid": {"most_requests": 4, "most_received": 300},
    "circuit": {"ms": 50, "requests": 400, "mb_read": 200},
    "node-set": {"ms": 4, "mb_read": 0.5},
    "report": {"mb_read": 1, "most_mb_sent": 2},
    "spikes": {"mb_read": 0.2, "most_mb_sent": 1},
    "attributes": {"requests": 8, "opens": 2},
    "zones": {"most_requests": 12},
    "files": {"requests": 60},
}

# SMPI runs these at the large size too. It runs all at the small one.
LARGE_ON_SMPI = ("tiny", "late", "small-table", "grid", "attributes")

# From 256 ranks to 2,048, log P grows by 1.4, and P by 8.
MOST_GROWTH = 1.6
MOST_DISAGREEMENT = 0.1


def faults(job: Job, results: dict[Job, Result]) -> Iterator[str]:
    result = results[job]
    for key, limit in LIMITS[job.workload].items():
        if result[key] > limit:
            yield f"{key} is {result[key]}, above {limit}"
    small = results[job._replace(ranks=SMALL)]["ms"]
    if result["ms"] > MOST_GROWTH * small:
        yield f"the time grew from {small} ms to {result['ms']}"
    clock = results[job._replace(engine="clock")]["ms"]
    if abs(clock / result["ms"] - 1) > MOST_DISAGREEMENT:
        yield f"it takes {result['ms']} ms, but the clock engine gives {clock}"


def run(simulator: Simulator) -> None:
    jobs = [Job(workload, ranks, engine=engine)
            for ranks in (LARGE, SMALL) for engine in ("smpi", "clock") for workload in LIMITS
            if (ranks, engine) != (LARGE, "smpi") or workload in LARGE_ON_SMPI]
    results = {}
    for job, result in simulator.run_all(jobs):
        print(f"{job}: {result['ms']:.2f} ms", flush=True)
        results[job] = result
    failures = [f"FAILED: {job}: {fault}" for job in jobs for fault in faults(job, results)]
    if failures:
        raise SystemExit("\n".join(failures))
    print(f"All {len(jobs)} simulated jobs are within their limits.")
