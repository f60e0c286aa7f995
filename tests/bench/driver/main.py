"""Measures h5reader beside plain HDF5. docs/performance.md has the method."""

import argparse
import difflib
import fnmatch
import json
import re
import sys
from pathlib import Path
from typing import Any

import chart
import tables
from cases import CASES, Case
from measure import Failure, Setup, describe_machine, measure, reason_to_skip
from verdicts import conditions_of

DOCS = Path(__file__).resolve().parents[3] / "docs"
SKIPPED = 77


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME",
        help="a case, a section, or a pattern such as 'gzip-*' (default: everything)")
    add("--list", action="store_true", help="list the sections and their cases")
    add("--data", type=Path, metavar="FOLDER",
        help="keeps the generated files (default: in the build folder); must be on a disk")
    add("--scale", type=float, default=1, help="multiplies the size of the data")
    add("--runs", type=int, help="timed runs of each reader, after the observed one")
    add("--ranks", type=int, help="replaces each case's number of ranks")
    add("--only-h5reader", action="store_true", help="leave out the other readers, for profiling")
    add("--reader", action="append", default=[],
        help="replaces the readers: h5reader, h5reader:OPTIONS, blocks, ...; may be repeated")
    add("--show-commands", action="store_true", help="print each command that is run")
    add("--output", type=Path, metavar="FOLDER",
        help="for results.json and results.svg (default: in the build folder)")
    add("--reuse", action="store_true",
        help="keep the cases in results.json; with no NAME, measure only the missing ones")
    add("--write-docs", action="store_true",
        help="rewrite the tables and the chart of docs/performance.md; needs every case")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def choose(names: list[str], parser: argparse.ArgumentParser) -> list[Case]:
    def matches(case: Case, name: str) -> bool:
        return case.section == name or fnmatch.fnmatchcase(case.name, name)

    for name in names:
        if not any(matches(case, name) for case in CASES):
            known = [*tables.SECTIONS, *(case.name for case in CASES)]
            nearest = difflib.get_close_matches(name, known, 1, 0)[0]
            parser.error(f"nothing is named {name}; the nearest is {nearest} (see --list)")
    return [case for case in CASES if not names or any(matches(case, name) for name in names)]


def with_cases(report: dict[str, Any]) -> tables.Measured:
    return [(case, report["cases"][case.name]) for case in CASES if case.name in report["cases"]]


def measure_cases(cases: list[Case], setup: Setup, report: dict[str, Any], path: Path) -> list[str]:
    """Prints and saves each case as it ends. Returns what went wrong."""
    failures = []
    for case in cases:
        report["cases"].pop(case.name, None)
        if reason := reason_to_skip(case, setup):
            print(f"Skipped {case.name}: {reason}.")
            continue
        print(f"Running {case.name}", flush=True)
        try:
            results = report["cases"][case.name] = measure(case, setup)
        except Failure as failure:
            failures.append(f"{case.name}: {failure}")
            continue
        finally:
            path.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
        failures += [f"{case.name}: untrue: {condition.text} ({condition.found})"
                     for condition in conditions_of(case, results)
                     if condition.required and not condition.holds]
        if tables.has_details(case.section):
            print(tables.details([(case, results)]), end="\n\n", flush=True)
    return failures


def print_summary(measured: tables.Measured) -> None:
    for section, (heading, _, _) in tables.SECTIONS.items():
        if tables.in_section(section, measured):
            print(f"\n{heading}\n\n{tables.summary(section, measured)}")
    print("\nTimes are medians. A reader far slower than its rivals gets one run, and \">\" marks "
          "one that was cut short at a time cap.")


def write_docs(report: dict[str, Any]) -> None:
    measured = with_cases(report)
    blocks = {"machine": tables.table(["", ""], [list(row) for row in report["machine"].items()])}
    for section in tables.SECTIONS:
        blocks[section] = tables.summary(section, measured)
        if tables.has_details(section):
            every_reader = tables.details(tables.in_section(section, measured))
            blocks[section] += (f"\n\n<details><summary>Every reader</summary>\n\n{every_reader}"
                                "\n\n</details>")
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"(<!-- bench: ([\w-]+) -->\n).*?(<!-- end -->)",
                           lambda found: f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}",
                           page.read_text(encoding="utf-8"), flags=re.DOTALL), encoding="utf-8")
    (DOCS / "performance.svg").write_text(chart.draw(measured), encoding="utf-8")
    print(f"Rewrote {page} and its chart.")


def run(arguments: argparse.Namespace, cases: list[Case]) -> int:
    setup = Setup(json.loads(arguments.build.read_text(encoding="utf-8")),
                  arguments.data or arguments.build.parent / "data", arguments.scale,
                  arguments.runs, arguments.ranks, arguments.only_h5reader, arguments.reader,
                  arguments.show_commands)
    path = (arguments.output or arguments.build.parent) / "results.json"
    for folder in (setup.data, path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    report: dict[str, Any] = {"machine": describe_machine(setup), "cases": {}}
    if arguments.reuse and path.exists():
        report["cases"] = json.loads(path.read_text(encoding="utf-8"))["cases"]
    if not arguments.names:
        cases = [case for case in cases if case.name not in report["cases"]]

    failures = measure_cases(cases, setup, report, path)
    measured = with_cases(report)
    print_summary([(case, results) for case, results in measured
                   if case in cases or not arguments.names])
    print(f"Results: {path}")
    if any(case.section in chart.GROUPS for case, _ in measured):
        path.with_suffix(".svg").write_text(chart.draw(measured), encoding="utf-8")
        print(f"Chart: {path.with_suffix('.svg')}")
    missing = [case.name for case in CASES if case.name not in report["cases"]]
    if arguments.write_docs and missing:
        failures.append("the docs were left alone, for want of " + ", ".join(missing))
    elif arguments.write_docs and not failures:
        write_docs(report)
    for failure in failures:
        print(f"bench: {failure}", file=sys.stderr)
    return 1 if failures else 0 if measured else SKIPPED


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if arguments.list:
        for section in tables.SECTIONS:
            print(f"{section}:", *(case.name for case in CASES if case.section == section))
        return 0
    if not arguments.scale > 0:
        parser.error("--scale must be positive")
    try:
        return run(arguments, choose(arguments.names, parser))
    except OSError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
