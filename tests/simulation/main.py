"""Runs the real library on a simulated machine, and checks every value that it reads.
tests/simulation/model.h states the machine. Simulated times do not depend on this one."""

import argparse
from pathlib import Path

import check
import report
from jobs import MOST_SMPI_RANKS, WAYS, Job, Simulator, figure

HEADS = {"ms": "ms", "requests": "Requests", "most_requests": "by one", "mb_read": "MB read",
         "opens": "Opens", "messages": "Messages", "most_sent": "from one",
         "most_received": "to one", "most_mb_sent": "MB from one"}


def rank_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if not all(0 < count <= 100_000 for count in counts):
        raise argparse.ArgumentTypeError("a job has 1 to 100000 ranks")
    return counts


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/simulation/run", description=__doc__)
    add = parser.add_argument
    add("ranks", metavar="RANKS", nargs="?", type=rank_counts, help="such as 256, or 256,1024")
    add("workloads", metavar="WORKLOAD", nargs="*")
    add("--list", action="store_true", help="list the workloads")
    add("--way", action="append", choices=WAYS,
        help="the ranks read together (the default), each alone, or rank 0 reads and broadcasts")
    add("--engine", choices=("smpi", "clock"),
        help=f"by default SMPI up to {MOST_SMPI_RANKS} ranks, and the quicker clock beyond")
    add("--options", default="", help="for the reader, such as aggregators=64")
    add("--check", action="store_true", help="assert counts and the growth of time, as CI does")
    add("--write-docs", metavar="PAGE", type=Path,
        help="run the manual's jobs, and rewrite their block of PAGE and the chart beside it")
    add("--program", required=True, help=argparse.SUPPRESS)
    return parser


def show(simulator: Simulator, jobs: list[Job]) -> None:
    def print_row(workload: str, way: str, *numbers: str) -> None:
        print(f"{workload:14}{way:10}" + "".join(f"{cell:>12}" for cell in numbers), flush=True)

    print_row("Simulated", "Way", "Ranks", *HEADS.values())
    for job, result in simulator.run_all(jobs):
        print_row(job.workload, job.way, f"{job.ranks:,}",
                  *(f"{result[key]:,}" if isinstance(result[key], int) else figure(result[key])
                    for key in HEADS))


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    simulator = Simulator(arguments.program)
    if arguments.list:
        for name, description in simulator.descriptions.items():
            print(f"{name:16}{description}")
    elif arguments.check:
        check.run(simulator)
    elif arguments.write_docs:
        report.write(simulator, arguments.write_docs)
    elif not arguments.workloads or set(arguments.workloads) - set(simulator.descriptions):
        parser.error("give RANKS, and some of: " + " ".join(simulator.descriptions))
    else:
        show(simulator, [
            Job(workload, ranks, way,
                arguments.engine or ("smpi" if ranks <= MOST_SMPI_RANKS else "clock"),
                arguments.options)
            for workload in arguments.workloads for way in arguments.way or ["together"]
            for ranks in arguments.ranks])


if __name__ == "__main__":
    main()
