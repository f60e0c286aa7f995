"""The manual's table and chart of simulated times."""

import math
import re
from pathlib import Path

from jobs import WAYS, Job, Simulator, figure

SIZES = (256, 4096, 30_000)

# The largest job of each. Larger ones would take too much memory.
WORKLOADS = {"synapses": 30_000, "grid": 30_000, "shared-table": 30_000, "table": 4096,
             "circuit": 30_000, "attributes": 30_000, "zones": 4096, "files": 30_000,
             "tiny": 30_000, "late": 30_000}
CHARTED = ("synapses", "grid", "shared-table", "circuit", "attributes", "tiny")

BLOCK = re.compile(r"(<!-- simulation: times -->\n).*?(<!-- end -->)", re.DOTALL)
TITLE = "Simulated milliseconds against ranks: lower is better"
COLOURS = {"together": "#0b5cc7", "alone": "#d55e00", "broadcast": "#6e7781"}
DASHES = {"together": "none", "alone": "6 3", "broadcast": "2 3"}
PANEL_WIDTH, PANEL_HEIGHT, LEFT, TOP, WIDTH, HEIGHT, COLUMNS = 300, 220, 52, 28, 220, 160, 3

Times = dict[Job, float]


def table(times: Times, descriptions: dict[str, str]) -> str:
    lines = ["| Workload | Reads | Way | " + " | ".join(f"{size:,}" for size in SIZES) + " |",
             "|---|---|---|" + "--:|" * len(SIZES)]
    for workload in WORKLOADS:
        heads = [workload.replace("-", " "), descriptions[workload]]
        for way, name in WAYS.items():
            jobs = [Job(workload, size, way) for size in SIZES]
            cells = [figure(times[job]) if job in times else "" for job in jobs]
            lines.append("| " + " | ".join([*heads, name, *cells]) + " |")
            heads = ["", ""]
    return "\n".join(lines) + "\n"


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{words}</text>'


def line(points: list[tuple[float, float]], way: str) -> str:
    return ('<polyline points="' + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            + f'" fill="none" stroke="{COLOURS[way]}" stroke-width="2" '
              f'stroke-dasharray="{DASHES[way]}"/>')


def panel(workload: str, times: Times) -> list[str]:
    """Both axes are logarithmic."""
    own = {job: math.log10(ms) for job, ms in times.items() if job.workload == workload}
    low, high = math.floor(min(own.values())), math.floor(max(own.values())) + 1

    def x_of(ranks: int) -> float:
        return LEFT + WIDTH * math.log(ranks / SIZES[0], SIZES[-1] / SIZES[0])

    def y_of(exponent: float) -> float:
        return TOP + HEIGHT * (high - exponent) / (high - low)

    shapes = [text(LEFT + WIDTH / 2, TOP - 14, workload.replace("-", " "))]
    shapes += [text(x_of(size), TOP + HEIGHT + 12, f"{size:,}") for size in SIZES]
    for exponent in range(low, high + 1):
        shapes += [f'<path d="M{LEFT} {y_of(exponent):.1f}h{WIDTH}" stroke="#d8dee4"/>',
                   text(LEFT - 6, y_of(exponent), f"{10 ** exponent:,g}", "end")]
    for way in WAYS:
        points = sorted((x_of(job.ranks), y_of(y)) for job, y in own.items() if job.way == way)
        shapes.append(line(points, way))
    return shapes


def chart(times: Times) -> str:
    width, height = COLUMNS * PANEL_WIDTH, 56 + math.ceil(len(CHARTED) / COLUMNS) * PANEL_HEIGHT
    shapes = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
              f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
              'fill="#24292f">', f"<title>{TITLE}</title>",
              f'<rect width="{width}" height="{height}" fill="#fff"/>',
              f'<g font-size="14">{text(width / 2, 14, TITLE)}</g>']
    for index, (way, name) in enumerate(WAYS.items()):
        x = 200 + 170 * index
        shapes += [line([(x, 38), (x + 30, 38)], way), text(x + 36, 38, name, "start")]
    for index, workload in enumerate(CHARTED):
        row, column = divmod(index, COLUMNS)
        shapes += [f'<g transform="translate({column * PANEL_WIDTH} {56 + row * PANEL_HEIGHT})">',
                   *panel(workload, times), "</g>"]
    return "\n".join([*shapes, "</svg>\n"])


def write(simulator: Simulator, page: Path) -> None:
    if not page.is_file() or not BLOCK.search(page.read_text()):
        raise SystemExit(f"{page} has no block from <!-- simulation: times --> to <!-- end -->")
    jobs = [Job(workload, size, way) for size in reversed(SIZES) for way in WAYS
            for workload, most in WORKLOADS.items() if size <= most]
    times = {}
    for job, result in simulator.run_all(jobs):
        print(f"{job}: {figure(result['ms'])} ms, in {result['process_mb']:,} MB", flush=True)
        times[job] = result["ms"]
    block = table(times, simulator.descriptions)
    page.write_text(BLOCK.sub(lambda found: found[1] + block + found[2], page.read_text()))
    page.with_name("simulation.svg").write_text(chart(times))
