"""Calls each routine of the drop-in that is named, and compares it with Debian's libdarknet."""

import ctypes
import itertools
import sys

import numpy as np

ours, theirs = ctypes.CDLL(sys.argv[1]), ctypes.CDLL("/usr/lib/darknet/libdarknet.so")
random = np.random.default_rng(1)


def numbers(count, kind="f4"):
    return random.integers(-2, 3, count).astype(kind)


def passed(value):
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_float(value) if isinstance(value, float) else value


def compare(name, before, out, after=()):
    results = [out.copy(), out.copy()]
    for library, result in zip((ours, theirs), results, strict=True):
        getattr(library, name)(*map(passed, (*before, result, *after)))
    assert np.array_equal(*results), (name, [each for each in before if np.isscalar(each)])
    assert not np.array_equal(results[0], out)


for name, trans_a, trans_b, beta in itertools.product(("gemm", "gemm_cpu"), (0, 1), (0, 5), (0.0, 1.0, 2.0)):
    compare(
        name,
        (trans_a, trans_b, 9, 33, 20, 2.0, numbers(999), 21, numbers(1200), 35, beta),
        numbers(9 * 34),
        [34],
    )
compare("gemm_bin", (9, 33, 20, 7.0, numbers(999, "i1"), 21, numbers(1200), 35), numbers(9 * 34), [34])

for side, size, stride, pad in itertools.product((1, 2, 7, 60), (1, 2, 3, 7), (1, 2, 5), (0, 1, 3, 9)):
    if side + 2 * pad >= size:
        image = numbers(3 * side * (side + 1)) + 3
        compare(
            "im2col_cpu", (image, 3, side, side + 1, size, stride, pad), np.full(3 * (size * 80) ** 2, 9, "f4")
        )

# AlexeyAB's, which Debian's lacks.
for size, pad, stride, dilation in itertools.product(
    ((1, 3), (3, 2)), ((0, 2), (1, 1)), ((1, 1), (2, 3)), ((1, 2), (3, 1))
):
    image = numbers(5 * 90 * 91).reshape(5, 90, 91) + 3
    padded = np.pad(image, [(0, 0), *((each, each) for each in pad)])
    reach = [(taps - 1) * step + 1 for taps, step in zip(size, dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (1, 2))
    expected = (
        windows[:, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]].transpose(0, 3, 4, 1, 2).ravel()
    )
    columns = np.full(expected.size + 1, 9, "f4")
    ours.im2col_cpu_ext(passed(image), *image.shape, *size, *pad, *stride, *dilation, passed(columns))
    assert np.array_equal(columns, np.append(expected, 9)), (size, pad, stride, dilation)
