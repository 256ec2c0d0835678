"""One tuned problem's figures, as page.cpp writes them."""

from dataclasses import dataclass


@dataclass
class Layer:
    name: str
    problem: str
    count: float  # A range's kernels share its calls equally.
    schedule: str
    before: float  # The generic kernel's seconds a call.
    after: float
    flops: float
    bytes: float
    peak: float  # Per second, or zero where it was not measured.
    bandwidth: float
    progress: list[tuple[float, float]]  # Each trial's seconds into the search, and its speedup.

    @property
    def label(self) -> str:
        text = self.name or self.problem
        return text if len(text) <= 64 else text[:63] + "…"


def costliest(layers: list[Layer], most: int) -> list[Layer]:
    """Keeps their order."""
    chosen = sorted(range(len(layers)), key=lambda i: -layers[i].before * layers[i].count)[:most]
    return [layers[i] for i in sorted(chosen)]


def time_unit(seconds: float) -> tuple[float, str]:
    units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
    return next((unit for unit in units if seconds >= unit[0]), (1e-9, "ns"))
