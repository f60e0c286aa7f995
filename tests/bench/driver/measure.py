"""Runs the worker, and turns what it prints into one result for each reader."""

import json
import os
import platform
import shlex
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from cases import PHDF5, PYTHON, Case, Job, label_of, role_of

Result = dict[str, Any]


class Failure(Exception):
    """A reader failed, or gave a wrong value."""


@dataclass
class Setup:
    build: dict[str, Any]  # what CMake wrote about the build
    data: Path
    scale: float
    runs: Optional[int]
    ranks: Optional[int]
    only_h5reader: bool
    readers: list[str]
    show_commands: bool


def usable_readers(job: Job, setup: Setup) -> list[str]:
    readers = setup.readers or list(job.readers[:1] if setup.only_h5reader else job.readers)
    if job.ranks and not setup.build["parallel_hdf5"]:
        return [reader for reader in readers if reader not in ("collective", PHDF5)]
    return readers


def command_for(case: Case, job: Job, readers: list[str], setup: Setup) -> list[str]:
    command = []
    if job.ranks:
        # Other MPIs have one MPI-IO library, which serves for both jobs.
        io = ["--io", job.io] if job.io and setup.build["mpi"].startswith("openmpi") else []
        command += [setup.build["launch"], "-n", str(setup.ranks or job.ranks), *io]
    command += [setup.build["worker"], "--data", str(setup.data),
                "--scale", f"{case.scale * setup.scale:g}", "--cap", f"{case.cap_seconds:g}"]
    if case.storage != "cached":
        command += [f"--{case.storage}"]
    runs = case.runs if setup.runs is None else setup.runs
    if runs is not None:
        command += ["--runs", str(runs)]
    if job.planned_ranks:
        command += ["--plan-ranks", str(setup.ranks or job.planned_ranks)]
    if job.planned_nodes and not setup.ranks:
        command += ["--plan-nodes", str(job.planned_nodes)]
    return [*command, case.workload, *readers]


def output_of(command: list[str], setup: Setup,
              environment: Optional[dict[str, str]] = None) -> str:
    if setup.show_commands:
        print("+", shlex.join(command), flush=True)
    done = subprocess.run(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True,
                          env=environment, check=False)
    if done.returncode != 0:
        raise Failure(f"exit status {done.returncode} from {shlex.join(command)}")
    return done.stdout


def run_job(case: Case, job: Job, setup: Setup) -> list[Result]:
    readers = usable_readers(job, setup)
    # Open MPI's own default, which the launcher turns off for the tests.
    environment = {"OMPI_MCA_btl_vader_single_copy_mechanism": "cma", **os.environ}
    lines = output_of(command_for(case, job, readers, setup), setup, environment).splitlines()
    results = [json.loads(line) for line in lines if line.startswith("{")]
    if len(results) != len(readers):
        raise Failure(f"{len(results)} results for the {len(readers)} readers of {case.name}")
    io = job.io if setup.build["mpi"].startswith("openmpi") else ""
    for reader, result in zip(readers, results):
        result.update(reader=reader, label=label_of(reader, io), role=role_of(reader),
                      job=case.jobs.index(job), planned=job.planned_ranks > 0,
                      seconds=statistics.median(result["runs"]),
                      threads=max(result["most"]["threads"], 1))
    return results


def run_python(setup: Setup) -> list[Result]:
    script = Path(__file__).resolve().parents[2] / "python" / "bench_h5py.py"
    command = [setup.build["python"], "-B", str(script), "--json", "--data", str(setup.data),
               "--scale", f"{setup.scale:g}"]
    environment = {**os.environ, "PYTHONPATH": setup.build["python_path"]}
    return list(json.loads(output_of(command, setup, environment)))


def reason_to_skip(case: Case, setup: Setup) -> Optional[str]:
    if case is PYTHON and not setup.build["python"]:
        return "this build has no Python module, or no Python with h5py"
    if setup.build["mpi"] == "none" and any(job.ranks for job in case.jobs):
        return "this build has no MPI"
    return None


def measure(case: Case, setup: Setup) -> list[Result]:
    if case is PYTHON:
        return run_python(setup)
    jobs = case.jobs[:1] if setup.only_h5reader or setup.readers else case.jobs
    return [result for job in jobs for result in run_job(case, job, setup)]


def first_field(path: str, name: str) -> str:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return next((line.split(":", 1)[1].strip() for line in lines if line.startswith(name)), "")


def describe_machine(setup: Setup) -> dict[str, str]:
    memory = int(first_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    processor = first_field("/proc/cpuinfo", "model name") or platform.machine()
    virtual = ", virtual" if "hypervisor" in first_field("/proc/cpuinfo", "flags") else ""
    file_system = subprocess.run(["df", "--output=fstype", str(setup.data)], check=True,
                                 stdout=subprocess.PIPE, text=True).stdout.split()[-1]
    linux = ".".join(platform.release().split(".")[:2])
    return {
        "Processor": f"{processor}, {len(os.sched_getaffinity(0))} cores{virtual}",
        "Memory": f"{memory:.0f} GiB",
        "System": f"Linux {linux}, {file_system}",
        "Build": setup.build["description"],
        "Scale of the data": f"{setup.scale:g}",
        "H5READER_OPTIONS": os.environ.get("H5READER_OPTIONS") or "not set",
    }
