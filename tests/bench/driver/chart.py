"""One SVG chart: a row for each workload, with each reader's time on a logarithmic axis."""

import math
from html import escape

from cases import SERIAL, Case
from measure import Result
from tables import Measured, in_section, ratio_text
from verdicts import compare, fastest

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 236, 806, 78, 21
INK, FAINT, OURS = "#24292f", "#d8dee4", "#0b5cc7"
GROUPS = {
    "one-process": "One process",
    "aggregating": "One process, aggregating, on slow storage (a model)",
    "ranks": "16 ranks, collective",
}

# A reader keeps its colour and its shape, so that the chart also reads without colour.
MARKS = {
    "h5reader": ("h5reader", f'<circle r="5.5" fill="{OURS}" stroke="#fff"/>'),
    SERIAL: ("h5reader serial", f'<circle r="4" fill="none" stroke="{OURS}" stroke-width="1.5"/>'),
    "limit": ("limit (bare pread, libdeflate)", f'<path d="M0-8V8" stroke="{INK}" '
              'stroke-width="2"/>'),
    "blocks": ("4 MiB blocks", '<path d="M-4-4h8v8h-8z" fill="#d55e00"/>'),
    "ranges": ("H5Dread a range", '<path d="M0-5.5L5 4H-5z" fill="#e6a700"/>'),
    "points": ("point selection", '<path d="M0 5.5L5-4H-5z" fill="#009e73"/>'),
    "union": ("hyperslab union", '<path d="M0-5.5L5 0 0 5.5-5 0z" fill="#cc79a7"/>'),
    "+exact": ("H5Dread a range, unbuffered", '<path d="M0-5L4.5 3.5H-4.5z" fill="none" '
               'stroke="#b58400" stroke-width="1.3"/>'),
    "ompio": ("collective H5Dread, OMPIO", '<path d="M-4-4L4 4M4-4L-4 4" stroke="#7a4fb5" '
              'stroke-width="2.2"/>'),
    "romio": ("collective H5Dread, ROMIO", '<path d="M-5 0H5M0-5V5" stroke="#7a4fb5" '
              'stroke-width="2.2"/>'),
}
CAPPED = '<path d="M8 0h9m-4-3.5l4 3.5-4 3.5" fill="none" stroke="#57606a" stroke-width="1.3"/>'


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {attributes}>{escape(words)}</text>'


def placed(x: float, y: float, shape: str) -> str:
    return f'<g transform="translate({x:.1f} {y:.1f})">{shape}</g>'


def marks_of(case: Case, results: list[Result]) -> list[tuple[str, Result]]:
    """In the order of drawing, which puts h5reader on top."""
    marks = []
    for result in results[1:]:
        key = case.jobs[result["job"]].io if result["reader"] == "collective" else result["reader"]
        if key in MARKS and key != "h5reader":
            marks.append((key, result))
    if limit := fastest(results, "limit"):
        marks.append(("limit", limit))
    comparison = compare(results)
    return [*marks, ("h5reader", comparison.subject if comparison else results[0])]


class Axis:
    def __init__(self, times: list[float]) -> None:
        self.least = math.log10(min(times)) - 0.1
        self.most = math.log10(max(times)) + 0.2

    def x(self, seconds: float) -> float:
        return LEFT + (math.log10(seconds) - self.least) / (self.most - self.least) * (RIGHT - LEFT)

    def draw(self, bottom: float) -> list[str]:
        parts = []
        for power in range(math.ceil(self.least), math.floor(self.most) + 1):
            x = self.x(10.0**power)
            label = f"{10.0**power:g} s" if power >= 0 else f"{10.0**(power + 3):g} ms"
            parts += [f'<path d="M{x:.1f} {TOP + ROW / 2}V{bottom}" stroke="{FAINT}"/>',
                      text(x, bottom + 12, label, 'text-anchor="middle"')]
        return [*parts, text((LEFT + RIGHT) / 2, bottom + 32,
                             "Time, on a logarithmic axis: further left is faster",
                             'text-anchor="middle" fill="#57606a"')]


def draw_row(case: Case, results: list[Result], axis: Axis, y: float) -> list[str]:
    marks = marks_of(case, results)
    places = [axis.x(result["seconds"]) for _, result in marks]
    title = case.title.partition(", slow")[0] if case.section == "aggregating" else case.title
    parts = [text(24, y, title),
             f'<path d="M{min(places):.1f} {y}H{max(places):.1f}" stroke="#afb8c1"/>']
    parts += [placed(x, y, MARKS[key][1] + (CAPPED if result["capped"] else ""))
              for x, (key, result) in zip(places, marks)]
    if comparison := compare(results):
        parts.append(text(WIDTH - 14, y, ratio_text(comparison),
                          f'text-anchor="end" font-weight="bold" fill="{OURS}"'))
    return parts


def draw_legend() -> list[str]:
    entries = [*MARKS.values(), ("stopped at the time cap", placed(-12, 0, CAPPED))]
    parts = []
    for index, (label, shape) in enumerate(entries):
        x, y = 22 + index // 3 * 218, 16 + index % 3 * 19
        parts += [placed(x, y, shape), text(x + 13, y, label)]
    return parts


def draw(measured: Measured) -> str:
    groups = {heading: in_section(section, measured) for section, heading in GROUPS.items()}
    axis = Axis([result["seconds"] for group in groups.values() for case, results in group
                 for _, result in marks_of(case, results)])
    rows, y = [], TOP + 6
    for heading, group in groups.items():
        if group:
            rows += [f'<path d="M6 {y - ROW / 2}h{WIDTH - 12}v{ROW}H6z" fill="#eef1f4"/>',
                     text(14, y, heading, 'font-weight="bold"'),
                     text(WIDTH - 14, y, "best baseline / h5reader", 'text-anchor="end"')]
            y += ROW + 2
        for case, results in group:
            rows += draw_row(case, results, axis, y)
            y += ROW
        y += 4
    bottom = y - ROW // 2
    height = bottom + 46
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        "<title>The time of h5reader and of each baseline, for each workload</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        *draw_legend(), *axis.draw(bottom), *rows, "</svg>\n"])
