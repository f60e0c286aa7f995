"""Ratios, and the counts that must be right."""

from dataclasses import dataclass
from typing import Optional

from cases import Case
from measure import Result

PLANNED_COUNTS = ("requests", "bytes_read", "bytes_wanted", "chunks_decoded", "aggregators",
                  "rounds", "messages_sent", "selection_bytes_sent", "data_bytes_sent")


@dataclass
class Comparison:
    subject: Result
    baseline: Result

    @property
    def ratio(self) -> float:
        return float(self.baseline["seconds"] / self.subject["seconds"])


def fastest(results: list[Result], role: str) -> Optional[Result]:
    rivals = [result for result in results if result["role"] == role]
    return min(rivals, key=lambda result: float(result["seconds"])) if rivals else None


def compare(results: list[Result], reader: Optional[str] = None) -> Optional[Comparison]:
    """The best baseline, beside this reader, or the first h5reader, of the same job."""
    baseline = fastest(results, "baseline")
    for result in results:
        if (baseline and result["job"] == baseline["job"] and result["role"] == "h5reader"
                and reader in (None, result["reader"])):
            return Comparison(result, baseline)
    return None


def differences_from_outside(run: Result) -> list[str]:
    total = run["total"]
    inside = {"requests": total["requests"] + total["metadata_requests"],
              "bytes": total["bytes_read"] + total["metadata_bytes"]}
    return [f"{run['label']}: its statistics give {count:,} {name}, but {run[name]:,} were seen"
            for name, count in inside.items() if count != run[name]]


def differences_from_plan(plan: Result, run: Result) -> list[str]:
    return [f"{run['label']}: {kind} {name} is {run[kind][name]:,}, but {plan[kind][name]:,} "
            "in the plan" for kind in ("total", "most") for name in PLANNED_COUNTS
            if plan[kind][name] != run[kind][name]]


def wrong_counts(case: Case, results: list[Result]) -> list[str]:
    if case.section != "plan-check":
        return []
    runs, plans = ([result for result in results if result["job"] == job] for job in (0, 1))
    found = (*map(differences_from_plan, plans, runs), *map(differences_from_outside, runs))
    return [difference for differences in found for difference in differences]
