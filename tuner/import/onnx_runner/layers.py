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
    notes = [
        f"Tilesmith covers {times.pop('', 0) / whole:.0%} of the model's time, measured with generic kernels."
    ]
    for kind, time in times.most_common():
        why = "; ".join(sorted(reasons[kind.removeprefix("Fused")]))
        notes.append(f"Left out {counts[kind]} {kind}, {time / whole:.1%} of the time{': ' * bool(why)}{why}")
    return notes


def import_layers(model: Model, samples: list[Arrays], library: str) -> dict[str, Any]:
    """The layers that run on each sample, and notes on the rest."""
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
    return {
        "runs": [
            [{"name": name, "problem": problem, "count": count} for name, problem, count in calls]
            for calls in runs
        ],
        "notes": coverage(profile, reasons),
    }
