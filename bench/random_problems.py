"""Prints distinct random problems of every operation, type and layout: random_problems.py SEED COUNT [LEAST_FLOPS MOST_FLOPS]"""

import math
import random
import sys

MOST_FLOPS = 4e9
MOST_ELEMENTS = 3e7
TYPES = ["f32"] * 5 + ["f64", "f64", "c32", "c64"]

Drawn = tuple[str, float, float]  # A problem, its operations, and the elements of its operands.


def size(least: int, most: int) -> int:
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def weight_of(element: str) -> int:
    return {"f32": 1, "f64": 2, "c32": 4, "c64": 8}[element]


def types_for(element: str) -> str:
    """A fifth of the f32 problems take 16-bit inputs instead."""
    if element != "f32" or random.random() > 0.2:
        return f"type={element}"
    return f"type={random.choice(['bf16', 'f16'])} out_type={random.choice(['same', 'same', 'f32'])}"


def gemm() -> Drawn:
    m, n, k = (size(1, 65536 if random.random() < 0.1 else 4096) for _ in range(3))
    if random.random() < 0.15:
        m, n, k = (2 ** round(math.log2(each)) for each in (m, n, k))
    element, trans = random.choice(TYPES), random.choice(["nn", "nn", "nt", "tn", "tt"])
    batch = size(2, 500) if max(m, n, k) < 200 and random.random() < 0.3 else 1
    constant = random.choice(["none"] * 4 + ["a", "b"]) if batch == 1 else "none"
    keys = f"trans={trans} {types_for(element)} batch={batch} const={constant} beta={random.choice([0, 0, 1])}"
    if element == "f32" and random.random() < 0.08:
        keys += " bias=n act=relu"
    scale = batch * weight_of(element)
    return f"gemm m={m} n={n} k={k} {keys}", 2 * m * n * k * scale, (m * n + m * k + n * k) * scale


def gemm_bin() -> Drawn:
    m, n, k = (size(8, 4096) for _ in range(3))
    return (
        f"gemm_bin m={m} n={n} k={k} const={random.choice(['none', 'a'])}",
        2 * m * n * k,
        m * n + (m + n) * k,
    )


def conv() -> Drawn:
    taps, stride = random.choice([1, 1, 3, 3, 3, 3, 5, 7]), random.choice([1, 1, 1, 2])
    channels, filters, height = size(3, 1024), size(8, 1024), size(4, 256)
    width, batch = random.choice([height, size(4, 256)]), random.choice([1, 1, 1, 4])
    groups, dilation, rows, columns = 1, 1, taps, taps
    kind = random.random()
    if kind < 0.12:  # A sequence, as a row or as a column.
        rows, columns, height, width = 1, size(3, 31), 1, size(16, 4000)
        if random.random() < 0.4:
            rows, columns, height, width = columns, rows, width, height
    elif kind < 0.22 and taps > 1:  # Many taps may fall in the padding.
        dilation, stride, height = size(2, 36), 1, size(4, 65)
        width = height
    elif kind < 0.3:
        height = width = size(1, 7)
    elif kind < 0.35:  # A network's first layer.
        channels, filters, stride, height = 3, size(16, 96), 2, size(64, 640)
        rows, width = random.choice([3, 7]), height
        columns = rows
    grouping = random.random()
    if rows * columns > 1 and grouping < 0.25:
        groups = channels = filters
    elif grouping > 0.92:  # Few channels a group.
        groups = size(2, 64)
        channels = filters = groups * random.choice([2, 4, 4, 8, 16])
    keys = (
        f"size={rows}x{columns} stride={stride} pad={rows // 2 * dilation}x{columns // 2 * dilation} "
        f"dilation={dilation} groups={groups} batch={batch} layout={random.choice(['nchw', 'nhwc'])} "
        f"act={random.choice(['none'] * 6 + ['relu'] * 3 + ['hardswish'])} {types_for('f32')}"
    )
    problem = f"conv c={channels} h={height} w={width} filters={filters} {keys}"
    pixels, weights = batch * height * width, filters * channels // groups * rows * columns
    return problem, 2 * pixels / stride**2 * weights, pixels * (channels + filters) + 8 * weights


def trtri() -> Drawn:
    n, element = size(2, 2048), random.choice(TYPES)
    batch = size(1, 4000) if n < 100 and random.random() < 0.6 else 1
    keys = f"uplo={random.choice(['lower', 'upper'])} diag={random.choice(['nonunit'] * 3 + ['unit'])}"
    scale = batch * weight_of(element)
    return f"trtri n={n} type={element} batch={batch} {keys}", n**3 / 3 * scale, 2 * n * n * scale


def main() -> None:
    seed, count = map(int, sys.argv[1:3])
    least, most = map(float, sys.argv[3:]) if sys.argv[3:] else (0, MOST_FLOPS)
    random.seed(seed)
    problems: dict[str, None] = {}
    while len(problems) < count:
        problem, flops, elements = random.choices([gemm, conv, trtri, gemm_bin], [10, 6, 3, 1])[0]()
        if least <= flops <= most and elements <= MOST_ELEMENTS:
            problems[problem] = None
    print("\n".join(problems))


if __name__ == "__main__":
    main()
