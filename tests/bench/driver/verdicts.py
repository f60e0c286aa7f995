"""Ratios, and the conditions that results must or should meet."""

from dataclasses import dataclass
from typing import Optional

from cases import COLLECTIVE, SERIAL, Case
from measure import Result

PLANNED_COUNTS = ("requests", "bytes_read", "bytes_wanted", "chunks_decoded", "aggregators",
                  "rounds", "messages_sent", "selection_bytes_sent", "data_bytes_sent")
MOST_SYNAPSE_REQUESTS = 200
LEAST_GAIN_OVER_SERIAL = 10


@dataclass
class Comparison:
    subject: Result
    baseline: Result

    @property
    def ratio(self) -> float:
        return float(self.baseline["seconds"] / self.subject["seconds"])


@dataclass
class Condition:
    text: str
    found: str
    holds: bool
    required: bool = False  # a count that must be right, rather than a target


def fastest(results: list[Result], role: str) -> Optional[Result]:
    rivals = [result for result in results if result["role"] == role]
    return min(rivals, key=lambda result: float(result["seconds"])) if rivals else None


def compare(results: list[Result]) -> Optional[Comparison]:
    """The best baseline, beside the h5reader that it alternated with."""
    baseline = fastest(results, "baseline")
    if baseline is None:
        return None
    subject = next(result for result in results if result["job"] == baseline["job"])
    return Comparison(subject, baseline) if subject["role"] == "h5reader" else None


def counted_from_outside(result: Result) -> Condition:
    total = result["total"]
    inside = (total["requests"] + total["metadata_requests"],
              total["bytes_read"] + total["metadata_bytes"])
    outside = (result["requests"], result["bytes"])
    return Condition(f"{result['label']}: its statistics equal the count from outside",
                     f"{inside[0]:,} requests and {inside[1]:,} bytes" + (
                         "" if inside == outside else f", not {outside[0]:,} and {outside[1]:,}"),
                     inside == outside, required=True)


def plan_equals_run(plan: Result, run: Result) -> Condition:
    differences = [f"{kind} {name} {plan[kind][name]:,}, not {run[kind][name]:,}"
                   for kind in ("total", "most") for name in PLANNED_COUNTS
                   if plan[kind][name] != run[kind][name]]
    equal = (f"{run['total']['requests']:,} requests for data, "
             f"{run['total']['messages_sent']:,} messages")
    return Condition(f"{run['label']}: the plan's counts equal the run's",
                     "; ".join(differences) or equal, not differences, required=True)


def check_plans(results: list[Result]) -> list[Condition]:
    runs = [result for result in results if not result["planned"]]
    plans = [result for result in results if result["planned"]]
    return [*map(plan_equals_run, plans, runs), *map(counted_from_outside, runs)]


def check_synapse_traffic(result: Result) -> list[Condition]:
    # HDF5 reads a little past each of its structures, and so into its neighbours.
    repeated = max(result["repeated_bytes"] - result["total"]["metadata_bytes"], 0)
    return [
        Condition(f"at most {MOST_SYNAPSE_REQUESTS} requests, with those for metadata",
                  f"{result['requests']:,}", result["requests"] <= MOST_SYNAPSE_REQUESTS),
        Condition("no byte of data is read twice", f"{repeated:,} bytes", repeated == 0),
    ]


def conditions_of(case: Case, results: list[Result]) -> list[Condition]:
    if case.section == "plan-check":
        return check_plans(results)
    if case.name in ("synapses", "synapses-slow") and results[0]["reader"] == COLLECTIVE:
        return check_synapse_traffic(results[0])
    if case.name == "cells-slow" and [result["reader"] for result in results[1:2]] == [SERIAL]:
        gain = Comparison(results[0], results[1]).ratio
        return [Condition(f"aggregating is at least {LEAST_GAIN_OVER_SERIAL}x serial",
                          f"{gain:.1f}x", gain >= LEAST_GAIN_OVER_SERIAL)]
    return []
