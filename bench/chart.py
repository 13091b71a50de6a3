"""Draws each tool's time on each model, on a logarithmic axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

from measure import MEAN, Comparison

LEFT, RIGHT, TOP, LINE = 170, 730, 64, 20
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.0f}" r="5" fill="{colour}"/>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#e2e2e2"/>'


def draw(title: str, comparisons: Sequence[Comparison]) -> str:
    times: dict[str, dict[str, float]] = {}
    for each in comparisons:
        if not each.case.startswith(MEAN):
            times.setdefault(each.case, {})["graft"] = each.graft
            if each.baseline is not None:
                times[each.case][each.baseline_name] = each.baseline
    tools = dict.fromkeys(["graft", *(each.baseline_name for each in comparisons)])
    colours = dict(zip(tools, COLOURS, strict=False))
    powers = [math.log10(time) for row in times.values() for time in row.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + LINE * len(times)

    def place(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    parts = [text(LEFT, 20, title)]
    for i, (tool, colour) in enumerate(colours.items()):
        parts += [dot(LEFT + 5 + 130 * i, 38, colour), text(LEFT + 15 + 130 * i, 42, tool)]
    for power in range(low, high + 1):
        parts.append(line(place(power), TOP - 10, place(power), bottom - 5))
        parts.append(text(place(power), bottom + 12, f"{10.0**power:g} ms", "middle"))
    for i, (case, row) in enumerate(times.items()):
        y = TOP + LINE * i
        parts += [line(LEFT, y, RIGHT, y), text(LEFT - 10, y + 4, case, "end")]
        parts += [dot(place(math.log10(time)), y, colours[tool]) for tool, time in row.items()]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {RIGHT + 40} {bottom + 24}"'
            ' font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
