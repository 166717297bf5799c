"""Shows the rows of bench.jsonl: as text, as a Markdown table, and as an SVG chart of the ratios.

Usage: report.py BENCH.JSONL PAGE.MD
Replaces the two tables between the page's markers, and writes the chart beside it as PAGE.svg.
"""

import json
import math
import sys
from html import escape
from itertools import groupby
from pathlib import Path

from workloads import DOES_LESS, HEADLINES, NOT_SCHEDULERS

WIDTH, LINE, PLOT_LEFT, PLOT_RIGHT = 860, 19, 330, 800
INK, GRID, AHEAD, BEHIND = "#1f2328", "#d0d7de", "#2a6fb0", "#c8501e"


def read_rows(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def number(value):
    """Three significant digits."""
    if value == 0:
        return "0"
    for factor, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= factor * (1 if suffix == "M" else 10):
            return number(value / factor) + suffix
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def figure(summary, unit):
    """Returns the median, and in brackets the range and the driver's other figures."""
    notes = [f"{number(value)}% {name[1:]}" if name[0] == "%" else f"{number(value)} {name}"
             for name, value in summary.items() if name not in ("median", "min", "max")]
    if summary["min"] != summary["max"]:
        notes.insert(0, f"{number(summary['min'])}–{number(summary['max'])}")
    unit = "µs" if unit == "us" else unit
    return f"{number(summary['median'])} {unit}", f"({', '.join(notes)})" if notes else ""


def verdict(row):
    return f"{row['target']:.3g}×, {'met' if row['met'] else 'missed'}" if row["target"] else ""


def as_text(workload, seconds, unit, ours, rows):
    def line(name, summary, ratio="", target=""):
        value, notes = figure(summary, unit)
        return f"  {name:34}{value:>17}{ratio:>9}  {target:22}{notes}".rstrip()

    lines = [f"{workload.name}: {workload.title} ({seconds:.0f} s)", line("tickbox", ours)]
    for row in rows:
        target = row["target"] and f"target {verdict(row)}"
        lines.append(line(row["peer"], row["theirs"], f"{number(row['ratio'])}×", target or ""))
    return "\n".join(lines) + "\n"


def by_workload(rows):
    return (list(group) for _, group in groupby(rows, lambda row: row["workload"]))


def as_markdown(rows):
    lines = ["| workload | tickbox | peer | its figure | ratio | target |", "|---" * 6 + "|"]
    for group in by_workload(rows):
        for row in group:
            ours, theirs = (" ".join(figure(row[side], row["unit"])) for side in ("ours", "theirs"))
            first = [row["title"], ours] if row is group[0] else ["", ""]
            cells = [*first, row["peer"], theirs, f"{number(row['ratio'])}×", verdict(row)]
            lines.append("| " + " | ".join(cell.strip() for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def as_headlines(rows: list[dict]) -> str:
    """Compares each headline workload with its fastest peer, and names the other defeats."""
    rivals = [row for row in rows
              if row["peer"] not in NOT_SCHEDULERS and not row["workload"].startswith("flat-")]
    closest = {group[0]["workload"]: min(group, key=lambda row: row["ratio"])
               for group in by_workload(rivals)}

    lines = ["| workload | tickbox | the fastest peer | ratio | where that peer does less |",
             "|---" * 5 + "|"]
    for row in (closest[name] for name in HEADLINES if name in closest):
        ours, theirs = (figure(row[side], row["unit"])[0] for side in ("ours", "theirs"))
        ratio = f"{number(row['ratio'])}×" + (", **the peer wins**" if row["ratio"] < 1 else "")
        less = DOES_LESS.get((row["peer"], row["workload"]), DOES_LESS.get(row["peer"], ""))
        lines.append(f"| {row['title']} | {ours} | {row['peer']}: {theirs} | {ratio} | {less} |")

    defeats = [f"`{name}` ({row['peer']}, {number(row['ratio'])}×)" for name, row in closest.items()
               if row["ratio"] < 1 and name not in HEADLINES]
    if defeats:
        lines += ["", f"A peer also wins in {', '.join(defeats)}."]
    return "\n".join(lines) + "\n"


def text(x, y, content, extra=""):
    return f'<text x="{x:.1f}" y="{y}" {extra}>{escape(content)}</text>'


def draw_row(row, y, x_of):
    """A bar from parity to the ratio, with a mark at the target."""
    parity, end = x_of(1), x_of(row["ratio"])
    target = x_of(row["target"] or 1)
    yield text(32, y, row["peer"])
    yield (f'<rect x="{min(parity, end):.1f}" y="{y - 11}" width="{abs(end - parity):.1f}" '
           f'height="13" fill="{AHEAD if row["ratio"] >= 1 else BEHIND}"/>')
    if row["target"]:
        yield f'<path d="M{target:.1f} {y - 13}v17" stroke="{INK}" stroke-width="2"/>'
    yield text(max(parity, end, target) + 6, y, f"{number(row['ratio'])}×")


def as_svg(rows):
    values = [1, 10] + [row[key] for row in rows for key in ("ratio", "target") if row[key]]
    low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))

    def x_of(ratio):
        return PLOT_LEFT + (math.log10(ratio) - low) / (high - low) * (PLOT_RIGHT - PLOT_LEFT)

    body, y = [], 58
    for group in by_workload(rows):
        y += LINE + 5
        body.append(text(16, y, group[0]["title"], 'font-weight="bold"'))
        for row in group:
            y += LINE
            body += draw_row(row, y, x_of)

    axis = [text(16, 26, "How many times better tickbox is than each peer. Orange: the peer wins. "
                         "A black mark is the target.")]
    for power in range(low, high + 1):
        x = x_of(10**power)
        axis.append(f'<path d="M{x:.1f} 62V{y + 8}" stroke="{GRID}"/>')
        axis.append(text(x, 56, f"{10**power:g}×", 'text-anchor="middle"'))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 20}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>', *axis, *body, "</svg>\n"])


def main(results, page):
    rows = read_rows(results)
    content = page.read_text()
    for name, table in (("headlines", as_headlines(rows)), ("table", as_markdown(rows))):
        before, start, rest = content.partition(f"<!-- {name} from bench.jsonl -->\n")
        _, end, after = rest.partition(f"<!-- end of {name} -->")
        if not end:
            return f"{page} has no markers for the {name}"
        content = before + start + table + end + after
    page.write_text(content)
    page.with_suffix(".svg").write_text(as_svg(rows))
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])) if len(sys.argv) == 3 else __doc__)
