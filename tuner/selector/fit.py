"""Prints an instruction set's selectors, fitted to timings: fit.py TIMER ISA TIMINGS..."""

import gzip
import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from network import Floats, Network, fit

Json = dict[str, Any]

FOLDS = 5


@dataclass
class Family:
    """The problems that one selector serves."""

    feature_names: list[str] = field(default_factory=list)
    features: list[list[float]] = field(default_factory=list)
    slowdowns: list[dict[str, float]] = field(default_factory=list)
    importance: list[float] = field(default_factory=list)

    def add(self, description: Json, timing: Json) -> None:
        self.feature_names = list(description["features"])
        # Timings from before a kernel was added still compare the others.
        timed = timing["nanoseconds"]["1"]
        legal, strict = ([name for name in description[each] if name in timed] for each in ("legal", "strict"))
        # The selector must also serve the problem at accuracy=strict.
        for names in [legal] if strict == legal else [legal, strict]:
            self.features.append(list(description["features"].values()))
            self.importance.append(importance_of(min(timing["nanoseconds"]["1"].values())))
            self.slowdowns.append(slowdowns_of(names, timing["nanoseconds"]))

    def samples(self, kernels: list[str]) -> list[Floats]:
        slowdowns = [[row.get(name, np.nan) for name in kernels] for row in self.slowdowns]
        return [np.array(each, np.float32) for each in (self.features, slowdowns, self.importance)]


def importance_of(nanoseconds: float) -> float:
    """Programs spend their time in long calls. One of 10 ms counts ten times as much as one of 10 us or less."""
    return float(max(nanoseconds / 1e4, 1) ** (1 / 3))


def slowdowns_of(names: list[str], by_condition: dict[str, dict[str, float]]) -> dict[str, float]:
    """Means over the thread counts, and over warm and cold weights, since the choice depends on neither. A kernel
    that was too slow to be timed again keeps its distance from the fastest."""
    alone = by_condition["1"]
    behind = {name: time / min(alone.values()) for name, time in alone.items()}
    times = [
        [own.get(name, behind[name] * min(own.values())) for name in names] for own in by_condition.values()
    ]
    means = np.exp(np.log(times).mean(axis=0))
    return dict(zip(names, means / means.min(), strict=True))


def held_out_slowdowns(features: Floats, slowdowns: Floats, importance: Floats) -> Floats:
    """Of the kernel that each problem gets from a network that was fitted without it."""
    folds = np.unique(features, axis=0, return_inverse=True)[1].ravel() % FOLDS
    scores = np.zeros_like(slowdowns)
    for fold in range(FOLDS):
        seen = folds != fold
        scores[~seen] = fit(features[seen], slowdowns[seen], importance[seen]).scores(features[~seen])
    chosen = np.argmin(np.where(np.isnan(slowdowns), np.inf, scores), axis=1)
    found: Floats = slowdowns[np.arange(len(chosen)), chosen]
    return found


def regret_of(slowdowns: Floats) -> Json:
    return {
        "problems": len(slowdowns),
        "mean": round(float(np.exp(np.log(slowdowns).mean())), 3),
        "99th percentile": round(float(np.percentile(slowdowns, 99)), 2),
        "worst": round(float(slowdowns.max()), 2),
    }


def members_of(network: Network, features: list[str], kernels: list[str]) -> list[str]:
    def numbers(*values: float) -> str:
        return "[" + ",".join(f"{value:.5g}" for value in values) + "]"

    inputs = zip(features, network.least, network.most, network.input_weights, strict=True)
    outputs = zip(kernels, network.output_biases, network.output_weights.T, strict=True)
    return [
        f'"biases": {numbers(*network.biases)}',
        '"features": {'
        + ",".join(f'\n  "{name}": {numbers(low, high, *row)}' for name, low, high, row in inputs)
        + "}",
        '"kernels": {' + ",".join(f'\n  "{name}": {numbers(bias, *row)}' for name, bias, row in outputs) + "}",
    ]


def selector_of(pattern: str, family: Family) -> str:
    """As JSON, with a line for each feature and each kernel."""
    kernels = sorted({name for row in family.slowdowns for name in row})
    samples = family.samples(kernels)
    regret = json.dumps(regret_of(held_out_slowdowns(*samples)))
    print(f"{pattern}: {regret}", file=sys.stderr)
    members = members_of(fit(*samples), family.feature_names, kernels)
    return "{" + ",\n ".join([f'"problems": "{pattern}"', f'"held-out regret": {regret}', *members]) + "}"


def main() -> None:
    timer, isa, *files = sys.argv[1:]
    timings = [
        json.loads(line) for file in files for line in gzip.decompress(Path(file).read_bytes()).splitlines()
    ]
    problems = "".join(timing["problem"] + "\n" for timing in timings)
    described = subprocess.check_output([timer, "--isa", isa, "--describe"], input=problems, text=True)
    descriptions = map(json.loads, described.splitlines())

    families: dict[str, Family] = defaultdict(Family)
    for description, timing in zip(descriptions, timings, strict=True):
        families[description["family"]].add(description, timing)
    selectors = [selector_of(pattern, family) for pattern, family in sorted(families.items())]
    print("[" + ",\n".join(selectors) + "]")


if __name__ == "__main__":
    main()
