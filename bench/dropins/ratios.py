"""Reads lines of a contestant, a label and seconds. Prints the median ratios to the first contestant."""

import sys
from collections import defaultdict
from statistics import geometric_mean, median

times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
for line in sys.stdin:
    contestant, label, seconds = line.split()
    times[contestant][label].append(float(seconds))

peer, *others = times
for contestant in others:
    ratios = {
        label: median(theirs / ours for theirs, ours in zip(times[peer][label], own, strict=True))
        for label, own in times[contestant].items()
    }
    print(f"{contestant} vs {peer}: geometric mean {geometric_mean(ratios.values()):.2f}x")
    for label, ratio in ratios.items():
        print(f"  {label:24}{median(times[contestant][label]) * 1e3:10.4f} ms {ratio:6.2f}x")
