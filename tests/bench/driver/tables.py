"""Results as Markdown tables, padded so that they also read well on a terminal."""

from typing import Callable, Optional

from cases import Case
from measure import Result
from verdicts import Comparison, compare, conditions_of, fastest

Measured = list[tuple[Case, list[Result]]]


def table(heads: list[str], rows: list[list[str]]) -> str:
    """A head that ends in a colon marks a column of numbers."""
    right = [head.endswith(":") for head in heads]
    heads = [head.rstrip(":") for head in heads]
    widths = [max(3, *map(len, column)) for column in zip(heads, *rows)]
    rule = ["-" * (width - 1) + (":" if flush else "-") for width, flush in zip(widths, right)]
    return "\n".join(
        "| " + " | ".join(cell.rjust(width) if flush else cell.ljust(width)
                          for cell, width, flush in zip(row, widths, right)) + " |"
        for row in (heads, rule, *rows))


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 100 or number == 0 else 1 if number >= 10 else 2}f}"


def milliseconds(result: Optional[Result]) -> str:
    if result is None:
        return ""
    return ("> " if result.get("capped") else "") + figure(result["seconds"] * 1e3)


def megabytes(count: int) -> str:
    return figure(count / 1e6)


def ratio_text(comparison: Comparison) -> str:
    if comparison.subject["capped"]:
        return "unknown"
    return ("> " if comparison.baseline["capped"] else "") + f"{figure(comparison.ratio)}x"


def runs_text(result: Result) -> str:
    note = ", capped" if result["capped"] else ", not cold" if result["stayed_cached"] else ""
    return f"{len(result['runs'])}{note}"


def details(measured: Measured) -> str:
    rows = [[case.title if result is results[0] else "", result["label"], milliseconds(result),
             runs_text(result), str(result["threads"]), f"{result['requests']:,}",
             megabytes(result["bytes"]), megabytes(result["peak_bytes"])]
            for case, results in measured for result in results if not result["planned"]]
    return table(["Workload", "Reader", "ms:", "Runs:", "Threads:", "Requests:", "MB read:",
                  "Peak MB:"], rows)


def ratios(measured: Measured) -> str:
    heads = ["Workload", "h5reader, ms:", "Best baseline", "ms:", "Ratio:", "Target", "Limit, ms:"]
    rows = []
    for case, results in measured:
        row = [case.title, milliseconds(results[0]), "", "", "", ""]
        if comparison := compare(results):
            row[1:5] = [milliseconds(comparison.subject), comparison.baseline["label"],
                        milliseconds(comparison.baseline), ratio_text(comparison)]
            if case.target:
                missed = comparison.ratio < case.target or comparison.subject["capped"]
                row[5] = f"{case.target:g}x, " + ("**missed**" if missed else "met")
        rows.append([*row, milliseconds(fastest(results, "limit"))])
    used = [index for index in range(len(heads)) if any(row[index] for row in rows)]
    return table([heads[index] for index in used], [[row[index] for index in used] for row in rows])


def conditions(measured: Measured) -> str:
    rows = [[case.title, condition.text, condition.found, "yes" if condition.holds else "**no**"]
            for case, results in measured for condition in conditions_of(case, results)]
    return table(["Workload", "Condition", "Found", "Holds"], rows) if rows else ""


def growth(measured: Measured) -> str:
    rows = []
    for case, results in measured:
        own, comparison = results[0], compare(results)
        rows.append([case.title, case.unit, f"{own['units']:,}", milliseconds(own),
                     figure(own["seconds"] * 1e9 / own["units"]), megabytes(own["peak_bytes"]),
                     ratio_text(comparison) if comparison else ""])
    return table(["Workload", "Unit", "Units read:", "ms:", "ns a unit:", "Peak MB:",
                  "Ratio to 4 MiB blocks:"], rows)


def tuning(measured: Measured) -> str:
    rows = [[case.title if result is results[0] else "",
             result["reader"].partition(",")[2] or "the defaults",
             str(result["most"]["aggregators"]), milliseconds(result), f"{result['requests']:,}",
             megabytes(result["peak_bytes"])]
            for case, results in measured for result in results]
    return table(["Workload", "Options", "Aggregators:", "ms:", "Requests:", "Peak MB:"], rows)


def model(measured: Measured) -> str:
    plans = [results[0] for _, results in measured]
    jobs = [case.jobs[0] for case, _ in measured]
    figures: dict[str, Callable[[Result], str]] = {
        "Aggregators": lambda plan: f"{plan['most']['aggregators']:,}",
        "Job: requests": lambda plan: f"{plan['total']['requests']:,}",
        "Job: MB read": lambda plan: megabytes(plan["total"]["bytes_read"]),
        "Job: MB wanted": lambda plan: megabytes(plan["total"]["bytes_wanted"]),
        "Job: messages": lambda plan: f"{plan['total']['messages_sent']:,}",
        "Busiest rank: requests": lambda plan: f"{plan['most']['requests']:,}",
        "Busiest rank: MB read": lambda plan: megabytes(plan["most"]["bytes_read"]),
        "Busiest rank: messages sent": lambda plan: f"{plan['most']['messages_sent']:,}",
        "Busiest rank: messages received": lambda plan: f"{plan['messages_received']:,}",
        "Busiest rank: MB of memory": lambda plan: megabytes(plan["peak_bytes"]),
        "Seconds to plan it all on one core": lambda plan: figure(plan["seconds"]),
    }
    return table(["Ranks", *(f"{job.planned_ranks:,}:" for job in jobs)],
                 [["Nodes", *(f"{job.planned_nodes:,}" for job in jobs)],
                  *([name, *map(text_of, plans)] for name, text_of in figures.items())])


def python(measured: Measured) -> str:
    rows = [[result["workload"], figure(result["h5reader_seconds"] * 1e3),
             result["h5py_way"], figure(result["h5py_seconds"] * 1e3),
             figure(result["h5py_seconds"] / result["h5reader_seconds"]) + "x"]
            for _, results in measured for result in results]
    return table(["Workload", "h5reader, ms:", "Best way in h5py", "ms:", "Ratio:"], rows)


Renderer = Callable[[Measured], str]

# For each section: its heading, its tables, and whether a table of every reader goes with them.
SECTIONS: dict[str, tuple[str, tuple[Renderer, ...], bool]] = {
    "one-process": ("One process", (ratios,), True),
    "growth": ("Growth with the job", (growth,), True),
    "aggregating": ("aggregating on slow storage (model)", (ratios, conditions), True),
    "ranks": ("16 ranks", (ratios, conditions), True),
    "rank-counts": ("Other rank counts", (ratios,), True),
    "tuning": ("Overlap and aggregators", (tuning,), False),
    "model": ("Large jobs (planned, not run)", (model,), False),
    "plan-check": ("The plan beside a real run", (conditions,), False),
    "python": ("Python", (python,), False),
}


def in_section(section: str, measured: Measured) -> Measured:
    return [(case, results) for case, results in measured if case.section == section]


def summary(section: str, measured: Measured) -> str:
    own = in_section(section, measured)
    return "\n\n".join(filter(None, (render(own) for render in SECTIONS[section][1])))


def has_details(section: str) -> bool:
    return SECTIONS[section][2]
