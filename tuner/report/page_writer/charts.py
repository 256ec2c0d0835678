"""The page's charts, each as an SVG element."""

import io
from statistics import median

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from layer import Layer, time_unit

GENERIC, TUNED, LIMIT = "#9aa5b1", "#0b69a3", "#ab091e"
WIDTH = 10

matplotlib.rcParams["svg.fonttype"] = "none"
matplotlib.rcParams["text.parse_math"] = False  # A layer's name may have dollar signs.
matplotlib.rcParams["font.size"] = 9
matplotlib.rcParams["axes.spines.top"] = matplotlib.rcParams["axes.spines.right"] = False


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + text.getvalue().partition("<svg")[2]


def times(layers: list[Layer]) -> str:
    figure = Figure(figsize=(WIDTH, 1 + 0.3 * len(layers)), layout="constrained")
    axes = figure.subplots()
    scale, unit = time_unit(max(layer.before * layer.count for layer in layers))
    rows = np.arange(len(layers))
    before = [layer.before * layer.count / scale for layer in layers]
    after = [layer.after * layer.count / scale for layer in layers]
    axes.barh(rows - 0.2, before, 0.4, color=GENERIC, label="before: generic kernel")
    bars = axes.barh(rows + 0.2, after, 0.4, color=TUNED, label="after: winner")
    axes.bar_label(bars, [f"{layer.before / layer.after:.2f}×" for layer in layers], padding=3, fontsize=7)
    axes.set_yticks(rows, [layer.label for layer in layers])
    axes.set(xlabel=f"{unit} for all of a layer's calls", ylim=(len(layers) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return as_svg(figure)


def roofline(layers: list[Layer]) -> str:
    figure = Figure(figsize=(WIDTH, 4.5), layout="constrained")
    axes = figure.subplots()
    intensity = np.array([layer.flops / layer.bytes for layer in layers])
    before = [layer.flops / layer.before / 1e9 for layer in layers]
    after = [layer.flops / layer.after / 1e9 for layer in layers]
    axes.vlines(intensity, before, after, color=GENERIC, linewidth=0.6)
    axes.scatter(intensity, before, color=GENERIC, s=16, label="generic kernel")
    axes.scatter(intensity, after, color=TUNED, s=22, label="winner", zorder=3)
    if measured := [layer for layer in layers if layer.peak]:
        peak = max(layer.peak for layer in measured) / 1e9
        bandwidth = median(layer.bandwidth for layer in measured) / 1e9
        ridge = peak / bandwidth
        span = np.array([min(intensity.min(), ridge) / 2, ridge, max(intensity.max(), ridge) * 2])
        label = f"measured limits: {peak:.0f} GFLOP/s, {bandwidth:.0f} GB/s"
        axes.plot(span, np.minimum(peak, span * bandwidth), color=LIMIT, label=label)
    axes.set(xscale="log", yscale="log", xlabel="operations for each byte of the operands", ylabel="GFLOP/s")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(
            FuncFormatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
        )
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return as_svg(figure)


def progress(layers: list[Layer]) -> str:
    columns = min(3, len(layers))
    rows = -(-len(layers) // columns)
    figure = Figure(figsize=(WIDTH, 0.4 + 1.9 * rows), layout="constrained")
    for place, layer in enumerate(layers, 1):
        axes = figure.add_subplot(rows, columns, place)
        seconds, speedups = np.array(layer.progress).T
        axes.axhline(1, color=GENERIC, linewidth=0.8)
        axes.scatter(seconds, speedups, s=7, color=GENERIC)
        axes.step(seconds, np.maximum.accumulate(speedups), where="post", color=TUNED)
        axes.set_title(layer.label, fontsize=7 if len(layer.label) > 40 else 9)
        axes.set(xlim=(0, None), ylim=(0, 1.1 * max(1, speedups.max())))
    figure.supxlabel("seconds of search", fontsize=9)
    figure.supylabel("speed over the generic kernel's", fontsize=9)
    return as_svg(figure)
