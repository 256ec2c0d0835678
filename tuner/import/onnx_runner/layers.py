"""The problems that the provider runs for a model, and what it leaves to ONNX Runtime."""

import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import onnxruntime as ort

from model import Arrays, Model

Calls = list[tuple[str, str, int]]  # Each has its layer's name, its problem and its count.


class Journal:
    """What the provider writes as it runs; see integrations/onnxruntime/session.cpp."""

    def __init__(self, file: Path) -> None:
        self.stream = file.open("rb")

    def read(self) -> Calls:
        """What is new."""
        fields = self.stream.read().decode(errors="replace").split("\0")[:-1]
        return list(zip(fields[::3], fields[1::3], map(int, fields[2::3]), strict=True))


def spanning(least: str, most: str) -> str | None:
    """One problem for both, if they differ in at most a size that may be a range."""
    words = most.split()
    changes = [pair for pair in zip(least.split(), words, strict=False) if pair[0] != pair[1]]
    if not changes:
        return most
    (key, _, low), (_, _, high) = (word.partition("=") for word in changes[0])
    if len(changes) > 1 or key != ("m" if words[0] == "gemm" else "batch") or int(low) > int(high):
        return None
    return " ".join(f"{key}={low}..{high}" if word == changes[0][1] else word for word in words)


def merged(least: Calls, most: Calls) -> Calls:
    """A layer that no range can serve is taken at both ends."""
    smallest = {name: problem for name, problem, _ in least}
    spans = [
        (name, spanning(smallest.get(name, problem), problem), problem, count) for name, problem, count in most
    ]
    spanned = {name for name, span, _, _ in spans if span}
    return [(name, span or problem, count) for name, span, problem, count in spans] + [
        call for call in least if call[0] not in spanned
    ]


def coverage(profile: list[dict[str, Any]], reasons: dict[str, set[str]]) -> list[str]:
    """Of the profile's last run."""
    start = max(event["ts"] for event in profile if event["name"] == "model_run")
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for event in profile:
        kind = event["args"].get("op_name", "")
        # Those three count their inner nodes' time again.
        if (
            event["ts"] >= start
            and event["name"].endswith("_kernel_time")
            and kind not in ("If", "Loop", "Scan")
        ):
            kind = "" if event["args"]["provider"] == "TilesmithExecutionProvider" else kind
            times[kind] += event["dur"]
            counts[kind] += 1
    whole = max(times.total(), 1)
    notes = [f"Tilesmith covers {times.pop('', 0) / whole:.0%} of the model's time, untuned."]
    for kind, time in times.most_common():
        why = "; ".join(sorted(reasons[kind.removeprefix("Fused")]))
        notes.append(f"Left out {counts[kind]} {kind}, {time / whole:.1%} of the time{': ' * bool(why)}{why}")
    return notes


def import_layers(model: Model, samples: list[Arrays], library: str) -> dict[str, Any]:
    """As tuner/import/model.h's Model, but for its symbols."""
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        session = model.session(options, library, journal=f"{folder}/journal")
        journal = Journal(Path(folder, "journal"))
        reasons: dict[str, set[str]] = defaultdict(set)
        for kind, reason, _ in journal.read():
            reasons[kind].add(reason)
        runs = []
        for inputs in samples:
            session.run(None, inputs)
            runs.append(journal.read())
        session.run(None, samples[-1])  # This one makes no plans.
        profile = json.loads(Path(session.end_profiling()).read_text(errors="replace"), strict=False)
    calls = runs[0] if len(runs) == 1 else merged(*runs)
    return {
        "layers": [{"name": name, "problem": problem, "count": count} for name, problem, count in calls],
        "notes": coverage(profile, reasons),
    }
