"""Draws the README's table of speeds as docs/speed.svg."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parent.parent


def main() -> None:
    rows = re.findall(r"^\| (.+) \| .+ \| ([\d.]+)x \|$", (ROOT / "README.md").read_text(), re.MULTILINE)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.21 * len(rows) + 0.5), layout="constrained")
    bars = axes.barh([name.replace("`", "") for name, _ in rows], [float(speed) for _, speed in rows])
    axes.bar_label(bars, [f"{speed}x" for _, speed in rows], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xticks=[1], xticklabels=["The peer's speed"])
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(ROOT / "docs/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
