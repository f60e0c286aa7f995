"""Runs the program `simulate`, once for each job."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Iterable, Iterator, NamedTuple

# SMPI's own time grows faster than the job.
MOST_SMPI_RANKS = 2048

WAYS = {"together": "h5reader", "alone": "Every rank alone", "broadcast": "Rank 0 and a broadcast"}

Result = dict[str, float]


class Job(NamedTuple):
    workload: str
    ranks: int
    way: str = "together"
    engine: str = "clock"
    options: str = ""

    def is_large(self) -> bool:
        return self.way == "together" and self.ranks > MOST_SMPI_RANKS

    def __str__(self) -> str:
        return (f"{self.workload} on {self.ranks:,} ranks, {self.way}, by {self.engine}"
                + (f", with {self.options}" if self.options else ""))


class Simulator:
    def __init__(self, program: str) -> None:
        self.program = program
        listing = subprocess.check_output([program], text=True).splitlines()
        self.descriptions = dict(line.split("\t") for line in listing)

    def run(self, job: Job) -> Result:
        """Ends the command if the job fails, as it does on a wrong value."""
        done = subprocess.run(
            [self.program, job.engine, str(job.ranks), job.workload, job.way, job.options],
            stdout=subprocess.PIPE, env={**os.environ, "H5READER_OPTIONS": ""}, check=False)
        if done.returncode != 0 or not done.stdout:
            raise SystemExit(f"FAILED: {job} (exit status {done.returncode})")
        result: Result = json.loads(done.stdout)
        return result

    def run_all(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
        """Two at a time. Jobs that take up to 14 GB have one lane, and so never run together."""
        jobs = list(jobs)
        has_large = any(job.is_large() for job in jobs)
        large, small = ThreadPoolExecutor(1), ThreadPoolExecutor(1 if has_large else 2)
        futures = [(large if job.is_large() else small).submit(self.run, job) for job in jobs]
        try:
            for job, future in zip(jobs, futures):
                yield job, future.result()
        finally:
            for future in futures:
                future.cancel()


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 100 or number == 0 else 1 if number >= 10 else 2}f}"
