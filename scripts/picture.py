"""The README's picture: the real report on the example server, with its terminal colours, as SVG."""

import re
import sys
from html import escape
from pathlib import Path

import mcpver
from mcpver.render.report import build_diff_report
from mcpver.render.text import TextLayout, render_text

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/parcels"
COLUMNS, CELL, LINE, MARGIN = 104, 8.43, 20, 20
STYLES = {
    "1": 'fill="#ffffff" font-weight="bold"',
    "2": 'fill="#9198a1"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#56d364"',
    "1;31": 'fill="#ff7b72" font-weight="bold"',
    "1;32": 'fill="#56d364" font-weight="bold"',
    "1;7;31": 'fill="#ff7b72" font-weight="bold" text-decoration="underline"',
    "1;7;32": 'fill="#56d364" font-weight="bold" text-decoration="underline"',
    "1;33": 'fill="#e3b341" font-weight="bold"',
}


def picture():
    comparison = mcpver.compare(*([sys.executable, str(EXAMPLE / name)] for name in ("v1.py", "v2.py")))
    report = build_diff_report(comparison, "cmd:python v1.py", "cmd:python v2.py", "breaking", None)
    lines = ["$ mcpver diff 'cmd:python v1.py' 'cmd:python v2.py'"]
    lines += render_text(report, TextLayout(COLUMNS, colour=True)).splitlines()[1:]
    width, height = round(COLUMNS * CELL + 2 * MARGIN), len(lines) * LINE + 2 * MARGIN
    rows = (
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE - 6}" xml:space="preserve">{_painted(line)}</text>\n'
        for number, line in enumerate(lines, 1)
        if line
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" fill="#e6edf3" '
        'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n{"".join(rows)}</svg>\n'
    )


def _painted(line):
    return re.sub(
        r"\x1b\[([\d;]+)m(.*?)\x1b\[0m",
        lambda span: f"<tspan {STYLES[span[1]]}>{span[2]}</tspan>",
        escape(line, quote=False),
    )
