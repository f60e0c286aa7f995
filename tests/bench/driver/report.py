"""The results of one machine, which a JSON file keeps between runs."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cases import CASES, Case
from measure import Result

Measured = list[tuple[Case, list[Result]]]


def trimmed(value: Any, is_nested: bool = False) -> Any:
    """Rounds the times, and drops the statistics that are zero."""
    if isinstance(value, dict):
        return {key: trimmed(member, True) for key, member in value.items()
                if member or not is_nested}
    if isinstance(value, list):
        return list(map(trimmed, value))
    return float(f"{value:.4g}") if isinstance(value, float) else value


@dataclass
class Report:
    machine: dict[str, str]
    cases: dict[str, list[Result]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Report":
        return cls(**json.loads(path.read_text(encoding="utf-8")))

    def measured(self) -> Measured:
        return [(case, self.cases[case.name]) for case in CASES if self.cases.get(case.name)]

    def merge(self, name: str, results: list[Result]) -> None:
        """Each result takes the place of the same reader's, and the other readers' stay."""
        merged = {(result["job"], result["reader"]): result
                  for result in self.cases.get(name, []) + results}
        self.cases[name] = list(merged.values())

    def save(self, path: Path) -> None:
        """One line for each reader."""
        cases = ",\n".join(
            f"{json.dumps(case.name)}: [\n"
            + ",\n".join(" " + json.dumps(trimmed(result)) for result in results) + "\n]"
            for case, results in self.measured())
        path.write_text(f'{{"machine": {json.dumps(self.machine)},\n"cases": {{\n{cases}\n}}}}\n',
                        encoding="utf-8")
