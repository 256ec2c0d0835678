"""Writes the page of `tilesmith report`. Takes the file of its figures, and the file to write."""

import json
import sys
from html import escape
from pathlib import Path

import charts
from layer import Layer, costliest, time_unit

MOST_BARS = 60
MOST_SEARCHES = 24

HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tilesmith report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: white; max-width: 64em; margin: 2em auto; padding: 0 1em }
svg { width: 100%; height: auto }
table { border-collapse: collapse; font-size: 13px; width: 100% }
th, td { padding: 0.3em 0.6em; border-bottom: 1px solid #e4e7eb; text-align: right; white-space: nowrap; vertical-align: top }
th:first-child, td:first-child { text-align: left; white-space: normal }
small { display: block; color: #52606d }
</style>
<h1>Tilesmith report</h1>
"""


def time_text(seconds: float) -> str:
    scale, unit = time_unit(seconds)
    return f"{seconds / scale:.1f} {unit}"


def table(layers: list[Layer]) -> str:
    rows = ["<tr><th>Layer and winner<th>Calls<th>Before<th>After<th>Gain<th>GFLOP/s"]
    for layer in layers:
        name = f"<b>{escape(layer.name)}</b> " if layer.name else ""
        rows.append(
            f"<tr><td>{name}{escape(layer.problem)}<small>{escape(layer.schedule)}</small><td>{layer.count:g}"
            f"<td>{time_text(layer.before)}<td>{time_text(layer.after)}<td>{layer.before / layer.after:.2f}×"
            f"<td>{layer.flops / layer.after / 1e9:.1f}"
        )
    return "<table>\n" + "\n".join(rows) + "\n</table>"


def part(target: str, layers: list[Layer], untuned: list[str]) -> list[str]:
    def which(shown: list[Layer], among: list[Layer]) -> str:
        return f" These are the {len(shown)} costliest." if len(shown) < len(among) else ""

    html = [f"<h2>{escape(target)}</h2>"]
    if layers:
        before = sum(layer.before * layer.count for layer in layers)
        after = sum(layer.after * layer.count for layer in layers)
        bars = costliest(layers, MOST_BARS)
        html += [
            (
                f"<p>The tuned layers took {time_text(before)} with generic kernels, and take"
                f" <b>{time_text(after)}</b> with the winners: <b>{before / after:.2f}×</b> as fast."
            ),
            f"<h3>Time per layer</h3><p>Each pair of times comes from one race.{which(bars, layers)}",
            charts.times(bars),
            (
                "<h3>Roofline</h3><p>The roof is the highest peak and the median speed of reading that were measured beside"
                " these layers. A kernel passes it if it does less arithmetic than is counted, as Winograd does, or if its"
                " operands fit a nearer cache."
            ),
            charts.roofline(layers),
        ]
    if searched := [layer for layer in layers if layer.progress]:
        shown = costliest(searched, MOST_SEARCHES)
        html += [
            (
                f"<h3>Search progress</h3><p>Each dot is a trial's own short race, and the line is the best so far."
                f" The final race decides.{which(shown, searched)}"
            ),
            charts.progress(shown),
        ]
    if layers:
        html += ["<h3>Winners</h3>", table(layers)]
    if untuned:
        html += [
            "<h3>Not tuned for this target</h3><ul>",
            *(f"<li>{escape(text)}" for text in untuned),
            "</ul>",
        ]
    return html


def main(figures: Path, page: Path) -> None:
    html = [HEAD]
    for each in json.loads(figures.read_bytes()):
        html += part(each["target"], [Layer(**layer) for layer in each["layers"]], each["untuned"])
    page.write_text("\n".join(html) + "\n</html>\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
