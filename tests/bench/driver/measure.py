"""Runs a worker, and turns what it prints into one result for each reader."""

import json
import os
import platform
import shlex
import statistics
import subprocess
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from cases import Case, Job
from readers import PHDF5, PRELOADED, label_of, role_of

Result = dict[str, Any]
SKIPPED = 77
PROGRAM_ROUNDS = 3
PYTHON_WORKER = Path(__file__).resolve().parents[1] / "python_worker" / "main.py"
PRINT_H5PY_VERSION = "import h5py.version as v; print('h5py', v.version, 'on HDF5', v.hdf5_version)"


class Failure(Exception):
    """A reader failed, or gave a wrong value."""


class Skipped(Exception):
    """Says what a case lacks."""


class Workers:
    """Starts the workers of one build, as the command's arguments ask."""

    def __init__(self, given: Namespace) -> None:
        self.given = given
        self.build = json.loads(given.build.read_text(encoding="utf-8"))
        self.data = given.data or given.build.parent / "data"
        self.python = given.python or self.build["python"]
        # Single-copy transfers are Open MPI's own default, which the launcher turns off for tests.
        self.environment = {"OMPI_MCA_btl_vader_single_copy_mechanism": "cma", **os.environ,
                            "OMP_NUM_THREADS": "1", "PYTHONPATH": self.build["python_path"]}
        if given.library:
            self.environment["PYTHONPATH"] = str(given.library.resolve() / "python")
            self.environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, (
                str((given.library / "src").resolve(strict=True)), os.getenv("LD_LIBRARY_PATH"))))

    def readers_of(self, job: Job) -> list[str]:
        if self.given.prepare:
            return []
        readers = self.given.reader or list(job.readers[:1 if self.given.only_h5reader else None])
        if job.ranks and not self.build["parallel_hdf5"]:
            return [reader for reader in readers if reader not in ("collective", PHDF5)]
        return readers

    def io_of(self, job: Job) -> str:
        """Other MPIs have one MPI-IO library, which serves for both jobs."""
        return job.io if self.build["mpi"].startswith("openmpi") else ""

    def command_for(self, case: Case, job: Job, prefix: list[str]) -> list[str]:
        given, command = self.given, []
        if job.ranks:
            ranks = 1 if given.prepare else given.ranks or job.ranks
            command += [self.build["launch"], "-n", str(ranks)]
            command += ["--io", job.io] if self.io_of(job) else []
        command += prefix
        if case.python:
            command += [self.python, "-B", str(PYTHON_WORKER)]
        else:
            command += [self.build["worker"], "--cap", f"{case.cap_seconds:g}"]
            command += ["--repeat-all"] if given.reader else []
        command += ["--data", str(self.data), "--scale", f"{case.scale * given.scale:g}"]
        if case.storage == "cluster" and not given.prepare:
            command += ["--cold", "--copies", os.environ["H5READER_SHARED"]]
        elif case.storage in ("cold", "slow"):
            command += [f"--{case.storage}"]
        runs = case.runs if given.runs is None else given.runs
        if runs is not None:
            command += ["--runs", str(runs)]
        if job.planned_ranks:
            command += ["--plan-ranks", str(given.ranks or job.planned_ranks)]
        return [*command, case.workload, *self.readers_of(job)]

    def lines_from(self, command: list[str]) -> list[str]:
        if self.given.show_commands:
            print("+", shlex.join(command), flush=True)
        done = subprocess.run(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True,
                              env=self.environment, check=False)
        if done.returncode == SKIPPED:
            raise Skipped(done.stdout.strip() or "the launcher cannot run it")
        if done.returncode != 0:
            raise Failure(f"exit status {done.returncode} from {shlex.join(command)}")
        return done.stdout.splitlines()

    def run_job(self, case: Case, job: Job, preloaded: bool = False) -> list[Result]:
        readers, started = self.readers_of(job), time.strftime("%FT%TZ", time.gmtime())
        command = self.command_for(case, job, self.preloading(case) if preloaded else [])
        printed = [json.loads(line) for line in self.lines_from(command) if line.startswith("{")]
        if len(printed) != len(readers):
            raise Failure(f"{len(printed)} results for {len(readers)} readers")
        return [{"reader": reader, "label": label_of(reader, self.io_of(job)),
                 "role": role_of(reader), "job": case.jobs.index(job), "started": started,
                 "seconds": statistics.median(figures["runs"]), **figures}
                for reader, figures in zip([PRELOADED] if preloaded else readers, printed)]

    def preloading(self, case: Case) -> list[str]:
        return [(case.python and self.given.python_run) or self.build["command"], "run"]

    def run_program(self, case: Case, job: Job) -> list[Result]:
        """A library cannot be preloaded for part of a process, so whole processes take turns."""
        sides: dict[bool, list[Result]] = {True: [], False: []}
        for turn in range(2 * (PROGRAM_ROUNDS if self.given.runs != 0 else 1)):
            preloaded = turn % 4 in (1, 2)
            sides[preloaded] += self.run_job(case, job, preloaded)
        results = []
        for side in filter(None, sides.values()):
            runs = [seconds for result in side for seconds in result["runs"]]
            results.append({**side[0], "runs": runs, "seconds": statistics.median(runs),
                            "started": sides[False][0]["started"]})
        return results

    def measure(self, case: Case) -> list[Result]:
        if case.python and not self.build["python"]:
            raise Skipped("this build has no Python module, or no Python with h5py")
        if self.build["mpi"] == "none" and any(job.ranks for job in case.jobs):
            raise Skipped("this build has no MPI")
        jobs = [job for job in case.jobs if not job.io or self.given.io in (None, job.io)]
        if self.given.only_h5reader or self.given.reader or self.given.prepare:
            jobs = jobs[:1]
        if case.preloaded and any(job.ranks for job in jobs) and not self.build["parallel_hdf5"]:
            raise Skipped("this build has no parallel HDF5")
        run = self.run_program if case.preloaded and not self.given.prepare else self.run_job
        return [result for job in jobs for result in run(case, job)]

    def describe_machine(self) -> dict[str, str]:
        memory = int(first_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
        processor = first_field("/proc/cpuinfo", "model name") or platform.machine()
        virtual = ", virtual" if "hypervisor" in first_field("/proc/cpuinfo", "flags") else ""
        file_system = subprocess.run(["df", "--output=fstype", str(self.data)], check=True,
                                     stdout=subprocess.PIPE, text=True).stdout.split()[-1]
        linux = ".".join(platform.release().split(".")[:2])
        h5py = self.python and subprocess.run([self.python, "-c", PRINT_H5PY_VERSION], check=False,
                                              stdout=subprocess.PIPE, text=True).stdout.strip()
        facts = {
            "Machine": f"{processor}, {len(os.sched_getaffinity(0))} cores{virtual}, "
                       f"{memory:.0f} GiB, Linux {linux}, {file_system}",
            "Build": self.build["description"],
            "Python": h5py,
            "Library": str(self.given.library or ""),
            "Scale of the data": "" if self.given.scale == 1 else f"{self.given.scale:g}",
            "Ranks": str(self.given.ranks or ""),
            "H5READER_OPTIONS": os.environ.get("H5READER_OPTIONS", ""),
        }
        return {name: fact for name, fact in facts.items() if fact}


def first_field(path: str, name: str) -> str:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return next((line.split(":", 1)[1].strip() for line in lines if line.startswith(name)), "")
