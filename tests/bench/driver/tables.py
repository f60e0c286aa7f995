"""Results as Markdown tables, padded so that they also read well on a terminal."""

from typing import Callable, Optional

from cases import DESCRIPTIONS, Case
from measure import Result
from readers import COLLECTIVE
from report import Measured
from verdicts import Comparison, compare, fastest

STORAGES = {"cached": "Page cache", "cold": "Cold disk", "slow": "Model", "cluster": "Cluster"}


def table(heads: list[str], rows: list[list[str]]) -> str:
    """A head that ends in a colon marks a column of numbers. Empty columns are left out."""
    columns = [column for column in zip(heads, *rows) if any(column[1:])]
    padded = []
    for head, *cells in columns:
        width = max(3, len(head.rstrip(":")), *map(len, cells))
        pad, rule_end = (str.rjust, ":") if head.endswith(":") else (str.ljust, "-")
        padded.append([pad(cell, width)
                       for cell in (head.rstrip(":"), "-" * (width - 1) + rule_end, *cells)])
    return "\n".join("| " + " | ".join(row) + " |" for row in zip(*padded))


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 100 or number == 0 else 1 if number >= 10 else 2}f}"


def milliseconds(result: Optional[Result]) -> str:
    if result is None:
        return ""
    return ("> " if result.get("capped") else "") + figure(result["seconds"] * 1e3)


def megabytes(count: int) -> str:
    return figure(count / 1e6)


def ratio_text(comparison: Optional[Comparison]) -> str:
    if comparison is None:
        return ""
    subject, baseline = comparison.subject, comparison.baseline
    if subject.get("capped"):
        return "unknown"
    return (("> " if baseline.get("capped") else "") + f"{figure(comparison.ratio)}x"
            + ("" if subject["started"] == baseline["started"] else " (separate runs)"))


def title(case: Case) -> str:
    return case.workload.replace("-", " ") + (", Python" if case.python else "")


def full_title(case: Case) -> str:
    storage = "" if case.storage == "cached" else STORAGES[case.storage].lower()
    return ", ".join(filter(None, (title(case), case.variant, storage)))


def every_reader(results: list[Result]) -> str:
    def runs_text(result: Result) -> str:
        return f"{len(result['runs'])}" + (", not cold" if result.get("stayed_cached") else "")

    rows = [[result["label"], milliseconds(result), runs_text(result),
             str(result.get("most", {}).get("threads") or ""),
             str(result.get("most", {}).get("aggregators") or ""), f"{result['requests']:,}",
             megabytes(result["bytes"]), megabytes(result["peak_bytes"])]
            for result in results if "requests" in result]
    return table(["Reader", "ms:", "Runs:", "Threads:", "Aggregators:", "Requests:", "MB read:",
                  "Peak MB:"], rows)


RATIO_HEADS = ["h5reader, ms:", "Best baseline", "ms:", "Ratio:", "`collective`:", "Limit, ms:"]


def ratio_cells(results: list[Result]) -> list[str]:
    comparison = compare(results)
    baseline = comparison.baseline if comparison else None
    return [milliseconds(comparison.subject if comparison else results[0]),
            baseline["label"] if baseline else "", milliseconds(baseline), ratio_text(comparison),
            ratio_text(compare(results, COLLECTIVE)), milliseconds(fastest(results, "limit"))]


def ratios(measured: Measured) -> str:
    return table(["Workload", *RATIO_HEADS],
                 [[full_title(case), *ratio_cells(results)] for case, results in measured])


def by_workload(measured: Measured) -> dict[str, Measured]:
    groups: dict[str, Measured] = {}
    for case, results in measured:
        groups.setdefault(case.workload, []).append((case, results))
    return groups


def workloads(measured: Measured) -> str:
    """A row for each workload: its first case in full, and the ratios of the others."""
    heads = ["Cold disk", "Model", "Cluster", "Python"]
    rows = []
    for workload, ((case, results), *others) in by_workload(measured).items():
        more = {"Python" if other.python else STORAGES[other.storage]: ratio_text(compare(its))
                for other, its in others}
        rows.append([full_title(case), DESCRIPTIONS[workload], *ratio_cells(results),
                     *(more.get(head, "") for head in heads)])
    return table(["Workload", "Reads", *RATIO_HEADS, *(f"{head}:" for head in heads)], rows)


def sweep(measured: Measured) -> str:
    def cell(results: list[Result]) -> str:
        best = min(results[1:] or results, key=lambda result: float(result["seconds"]))
        return f"{results[0]['seconds'] / best['seconds']:.2f}"

    rows = []
    for workload, group in by_workload(measured).items():
        cells = {case.storage: cell(results) for case, results in group}
        rows.append([workload, *(cells.get(storage, "") for storage in STORAGES)])
    return table(["Workload", *(f"{name}:" for name in STORAGES.values())], rows)


UNITS = {"scatter": "indices", "gzip-scatter": "chunks", "small-chunks": "chunks",
         "slices": "calls", "steps": "steps of a series", "gzip-synapses": "ranges a rank",
         "attributes": "datasets", "zones": "zones", "files": "files"}


def growth(measured: Measured) -> str:
    rows = []
    for workload, group in by_workload(measured).items():
        sizes = [results[0] for _, results in group]
        rows.append([title(group[0][0]),
                     " to ".join(f"{size['units']:,}" for size in sizes) + f" {UNITS[workload]}",
                     " to ".join(map(milliseconds, sizes)),
                     " to ".join(megabytes(size["peak_bytes"]) for size in sizes)])
    return table(["Workload", "Grows from", "ms:", "Peak MB:"], rows)


def objects_alone(measured: Measured) -> str:
    def peaks(results: list[Result]) -> list[str]:
        sides = (results[0], fastest(results, "baseline"))
        return [megabytes(side["peak_bytes"]) if side else "" for side in sides]

    return table(["Workload", "Reads", *RATIO_HEADS, "Peak MB:", "Baseline's:"],
                 [[title(case), DESCRIPTIONS[case.workload], *ratio_cells(results), *peaks(results)]
                  for case, results in measured])


def started(measured: Measured) -> str:
    def hidden(results: list[Result]) -> str:
        seconds = {result["reader"]: result["seconds"] for result in results}
        if not {"blocking", "+computing"} <= seconds.keys():
            return ""
        saved = seconds["blocking"] - results[0]["seconds"]
        return f"{saved / (seconds['blocking'] - seconds['+computing']):.0%}"

    def time_of(reader: str, results: list[Result]) -> str:
        return milliseconds(next((one for one in results if one["reader"] == reader), None))

    return table(["Workload", "Reads", "Started, ms:", "Blocking:", "Computing alone:",
                  "On the program's thread:", "Hidden:"],
                 [[full_title(case), DESCRIPTIONS[case.workload], milliseconds(results[0]),
                   *(time_of(reader, results) for reader in ("blocking", "+computing", "thread")),
                   hidden(results)] for case, results in measured])


def programs(measured: Measured) -> str:
    rows = []
    for case, results in measured:
        if comparison := compare(results):
            sides = (comparison.subject, comparison.baseline)
            requests = [f"{side['requests']:,}" if case.jobs[0].ranks else "" for side in sides]
            rows.append([title(case), DESCRIPTIONS[case.workload], STORAGES[case.storage],
                         *map(milliseconds, sides), ratio_text(comparison), *requests])
    return table(["Program", "Reads", "From", "With, ms:", "Without:", "Ratio:", "Requests with:",
                  "Without:"], rows)


def losses(measured: Measured) -> str:
    slower = [f"{full_title(case)} ({ratio_text(comparison)})" for case, results in measured
              if case.section != "started" and (comparison := compare(results))
              and round(comparison.ratio, 2) < 1]
    return f"Slower than the best baseline in this run: {'; '.join(slower) or 'nothing'}."


Renderer = Callable[[Measured], str]

# What stands between the page's marks: the sections that each block shows, and how.
BLOCKS: dict[str, tuple[tuple[str, ...], Renderer]] = {
    "one-process": (("one-process", "slow", "python"), workloads),
    "small-reads": (("small-reads",), workloads),
    "formats": (("codecs", "layouts"), workloads),
    "ranks": (("ranks",), workloads),
    "cluster": (("cluster", "cluster-circuit"), ratios),
    "sweep": (("sweep",), sweep),
    "growth": (("growth",), growth),
    "objects": (("objects",), workloads),
    "objects-alone": (("objects-alone",), objects_alone),
    "started": (("started",), started),
    "programs": (("programs",), programs),
}


def in_sections(sections: tuple[str, ...], measured: Measured) -> Measured:
    return [(case, results) for case, results in measured if case.section in sections]


def blocks(measured: Measured) -> dict[str, str]:
    return {name: render(in_sections(sections, measured))
            for name, (sections, render) in BLOCKS.items()}


def summary(measured: Measured) -> str:
    """For the terminal, with a row for each case that has a baseline."""
    compared = [(case, results) for case, results in measured if compare(results)]
    others = [render(in_sections(sections, measured)) for sections, render in BLOCKS.values()
              if render not in (workloads, ratios)]
    return "\n\n".join(filter(None, (ratios(compared), *others)))
