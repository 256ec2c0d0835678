"""Prints the seconds of `a @ b` for each of some shapes, after checking each result."""

import timeit

import numpy as np

# Rows, columns, depth, type, and whether b is transposed.
SHAPES = [
    (8, 8, 8, "f8", False),
    (50, 30, 40, "f4", True),
    (100, 100, 100, "f8", False),
    (1000, 10, 784, "f4", False),
    (32, 3000, 500, "f4", True),
    (300, 200, 250, "c16", False),
    (500, 500, 500, "f4", False),
    (700, 900, 600, "f8", True),
    (600, 600, 600, "c8", False),
    (2000, 2000, 2000, "f4", False),
]

random = np.random.default_rng(1)
for m, n, k, kind, is_transposed in SHAPES:
    a = random.integers(-3, 4, (m, k)).astype(kind)
    b = random.integers(-3, 4, (n, k)).astype(kind).T
    b = b if is_transposed else b.copy(order="C")
    if kind.startswith("c"):
        a, b = a * (1 + 2j), b * (2 - 1j)
    weights = random.integers(1, 9, n)
    if not np.array_equal(((a @ b) * weights).sum(1), (a * (b * weights).sum(1)).sum(1)):
        raise SystemExit(f"{m}x{n}x{k} is wrong")
    timer = timeit.Timer("a @ b", globals={"a": a, "b": b})
    calls = max(1, int(0.01 / timer.timeit(1)))
    print(f"{m}x{n}x{k}:{kind}", min(timer.repeat(5, calls)) / calls)
