"""Measures h5reader beside plain HDF5. docs/performance.md has the method."""

import argparse
import difflib
import fnmatch
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import chart
import tables
from cases import CASES, SECTIONS, Case
from measure import SKIPPED, Failure, Skipped, Workers
from report import Report
from verdicts import wrong_counts

ROOT = Path(__file__).resolve().parents[3]
PAGE = ROOT / "docs" / "performance.md"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME",
        help="a case, a section, or a pattern such as 'gzip-*' (default: everything)")
    add("--list", action="store_true", help="list the sections and their cases")
    add("--data", type=Path, metavar="FOLDER",
        help="keeps the generated files (default: in the build folder); must be on a disk")
    add("--prepare", action="store_true", help="only generate the files")
    add("--scale", type=float, default=1, help="multiplies the size of the data")
    add("--runs", type=int, help="timed runs of each reader")
    add("--ranks", type=int, help="replaces each case's number of ranks")
    add("--io", choices=("ompio", "romio"), help="only the jobs on this MPI-IO library")
    add("--only-h5reader", action="store_true", help="leave out the other readers")
    add("--reader", action="append", default=[],
        help="replaces the readers: h5reader, h5reader:OPTIONS, blocks, ranges:unbuffered, ...; "
             "may be repeated")
    add("--library", type=Path, metavar="BUILD",
        help="measure the library and the Python module of another build folder")
    add("--python", metavar="PROGRAM", help="another Python, such as one with hdf5plugin")
    add("--python-run", metavar="PROGRAM",
        help="the h5reader command that runs Python's unchanged programs; it serves them only if "
             "it was built with that Python's HDF5")
    add("--show-commands", action="store_true", help="print each command that is run")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--output", type=Path, metavar="FILE",
                      help="a new JSON file for the results (default: results.json in the build)")
    kept.add_argument("--merge", type=Path, metavar="FILE",
                      help="a JSON file in which the results replace those of the same cases, or "
                           "of the same readers if only some are run")
    add("--write-docs", nargs="?", const=PAGE, type=Path, metavar="PAGE",
        help="measure nothing, and rewrite the tables and the chart of docs/performance.md from "
             "the JSON file beside it")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--in-cluster", action="store_true", help=argparse.SUPPRESS)
    return parser


def choose(names: list[str], parser: argparse.ArgumentParser) -> list[Case]:
    def matches(case: Case, name: str) -> bool:
        return case.section == name or fnmatch.fnmatchcase(case.name, name)

    for name in names:
        if not any(matches(case, name) for case in CASES):
            known = [*SECTIONS, *(case.name for case in CASES)]
            nearest = difflib.get_close_matches(name, known, 1, 0)[0]
            parser.error(f"nothing is named {name}; the nearest is {nearest} (see --list)")
    return [case for case in CASES if not names or any(matches(case, name) for name in names)]


def measure_case(case: Case, workers: Workers, report: Report) -> list[str]:
    """Prints the results, and puts them in the report. Returns what went wrong."""
    given, start = workers.given, time.monotonic()
    if not (given.reader or given.only_h5reader or given.io or given.prepare):
        report.cases.pop(case.name, None)
    try:
        results = workers.measure(case)
    except Skipped as reason:
        print(f"Skipped {case.name}: {reason}.\n", flush=True)
        return []
    except Failure as failure:
        return [str(failure)]
    report.merge(case.name, results)
    print(f"{case.name}, in {time.monotonic() - start:.1f} s\n{tables.every_reader(results)}\n",
          flush=True)
    return wrong_counts(case, results)


def measure_cases(cases: list[Case], workers: Workers, report: Report, path: Path) -> bool:
    """Saves the report after each case. False if anything went wrong."""
    succeeded = True
    for case in cases:
        for failure in measure_case(case, workers, report):
            print(f"bench: {case.name}: {failure}", file=sys.stderr)
            succeeded = False
        report.save(path)
    return succeeded


def measure_in_cluster(workers: Workers) -> bool:
    """Runs this command again beside the nodes, where it measures only the cluster's cases."""
    if not workers.build["mpi"].startswith("openmpi"):
        print("Skipped the cluster: it needs Open MPI.")
        return True
    command = [str(ROOT / "tests" / "cluster" / "run"), sys.executable, "-B", sys.argv[0],
               "--in-cluster", *sys.argv[1:]]
    return subprocess.run(command, check=False).returncode in (0, SKIPPED)


def open_report(workers: Workers, path: Path) -> Report:
    machine = workers.describe_machine()
    if not (workers.given.merge and path.exists()):
        return Report(machine)
    report = Report.load(path)
    for name in {**machine, **report.machine}:
        if machine.get(name) != report.machine.get(name):
            raise Failure(f"{path} was measured otherwise. {name}: "
                          f"{report.machine.get(name, 'the default')} there, "
                          f"{machine.get(name, 'the default')} here")
    return report


def run(given: argparse.Namespace, cases: list[Case]) -> int:
    workers = Workers(given)
    path = given.merge or given.output or given.build.parent / "results.json"
    remote = [case for case in cases if case.storage == "cluster" and not given.prepare]
    if given.in_cluster:
        return 0 if measure_cases(remote, workers, Report.load(path), path) else 1
    workers.data.mkdir(parents=True, exist_ok=True)
    report = open_report(workers, path)
    report.save(path)
    succeeded = measure_cases([case for case in cases if case not in remote], workers, report, path)
    if remote and "H5READER_SHARED" in os.environ:
        succeeded &= measure_cases(remote, workers, report, path)
    elif remote:
        succeeded &= measure_in_cluster(workers)
    measured = [(case, results) for case, results in Report.load(path).measured() if case in cases]
    print(f"{tables.summary(measured)}\n\nResults: {path}")
    return 1 if not succeeded else 0 if measured or given.prepare else SKIPPED


def write_docs(page: Path) -> None:
    report = Report.load(page.with_suffix(".json"))
    measured = report.measured()
    machine = " ".join(f"{name}: {fact}." for name, fact in report.machine.items())
    blocks = {**tables.blocks(measured), "machine": machine, "losses": tables.losses(measured)}
    page.write_text(re.sub(r"(<!-- bench: ([\w-]+) -->\n).*?(<!-- end -->)",
                           lambda found: f"{found[1]}{blocks[found[2]] or 'Not measured.'}\n"
                                         f"{found[3]}",
                           page.read_text(encoding="utf-8"), flags=re.DOTALL), encoding="utf-8")
    page.with_suffix(".svg").write_text(chart.draw(measured), encoding="utf-8")
    missing = [case.name for case in CASES
               if case.name not in report.cases and case.section != "plan-check"]
    print(f"Rewrote {page} and its chart. Not measured: {' '.join(missing) or 'nothing'}.")


def main() -> int:
    parser = make_parser()
    given = parser.parse_intermixed_args()
    if not given.scale > 0:
        parser.error("--scale must be positive")
    if given.write_docs and given.names:
        parser.error("--write-docs measures nothing; first use --merge docs/performance.json")
    try:
        if given.list:
            for section in SECTIONS:
                print(f"{section}:", *(case.name for case in CASES if case.section == section))
        elif given.write_docs:
            write_docs(given.write_docs)
        else:
            return run(given, choose(given.names, parser))
    except (OSError, Failure) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
