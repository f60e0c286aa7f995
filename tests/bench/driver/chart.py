"""One SVG chart: a bar for each case, from 1x to its ratio, on a logarithmic axis."""

import math
from html import escape

from report import Measured
from tables import full_title, in_sections, ratio_text
from verdicts import Comparison, compare

PANEL, LABEL, PLOT, ROW, MARGIN = 490, 210, 220, 18, 14
INK, FAINT, FASTER, SLOWER = "#24292f", "#d8dee4", "#0b5cc7", "#d55e00"
LEAST, MOST = 0.25, 32
TITLE = "The best baseline's time over h5reader's: further right is better"

# The groups of the left panel and of the right, with their sections.
PANELS = (
    {"Unchanged programs, under h5reader run": ("programs",),
     "Four nodes on MooseFS, cold (one machine)": ("cluster", "cluster-circuit"),
     "16 ranks": ("ranks",), "One process": ("one-process",), "Many small reads": ("small-reads",)},
    {"Other codecs": ("codecs",), "Virtual datasets, points and strings": ("layouts",),
     "Python, beside h5py": ("python",), "Many small objects": ("objects", "objects-alone")},
)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {attributes}>{escape(words)}</text>'


def x_of(ratio: float) -> float:
    """A bar that would leave the axis stops at its end."""
    return LABEL + PLOT * math.log(min(max(ratio, LEAST), MOST) / LEAST, MOST / LEAST)


def draw_bar(name: str, comparison: Comparison, y: float) -> list[str]:
    left, right = sorted((x_of(1), x_of(comparison.ratio)))
    colour = FASTER if comparison.ratio >= 1 else SLOWER
    return [text(MARGIN + 6, y, name),
            f'<path d="M{left:.1f} {y - 6}H{right + 1:.1f}v12H{left:.1f}z" fill="{colour}"/>',
            text(right + 5, y, ratio_text(comparison), f'font-weight="bold" fill="{colour}"')]


def draw_panel(groups: dict[str, tuple[str, ...]], measured: Measured) -> tuple[list[str], int]:
    """The shapes, and the height that they take."""
    top = y = 2 * ROW + 6
    rows = []
    for heading, sections in groups.items():
        rows += [f'<path d="M8 {y - ROW // 2}H{PANEL - 8}v{ROW}H8z" fill="#eef1f4"/>',
                 text(MARGIN, y, heading, 'font-weight="bold"')]
        y += ROW + 2
        for case, results in in_sections(sections, measured):
            if comparison := compare(results):
                rows += draw_bar(full_title(case), comparison, y)
                y += ROW
    axis = []
    for ratio in (0.5, 1, 2, 4, 8, 16):
        axis += [f'<path d="M{x_of(ratio):.1f} {top}V{y - 6}" '
                 f'stroke="{INK if ratio == 1 else FAINT}"/>',
                 text(x_of(ratio), y + 4, f"{ratio:g}x", 'text-anchor="middle"')]
    return axis + rows, y + ROW


def draw(measured: Measured) -> str:
    panels = [draw_panel(groups, measured) for groups in PANELS]
    width, height = PANEL * len(panels), max(height for _, height in panels)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
             f'fill="{INK}">',
             f"<title>{TITLE}</title>", f'<rect width="{width}" height="{height}" fill="#fff"/>',
             text(width / 2, MARGIN, TITLE, 'text-anchor="middle" font-size="14"')]
    for index, (shapes, _) in enumerate(panels):
        lines += [f'<g transform="translate({index * PANEL} 0)">', *shapes, "</g>"]
    return "\n".join([*lines, "</svg>\n"])
