"""The Python module against NumPy. LIBRARY names a built library's folder."""

import copy
import gc
import os
import pickle
import subprocess
import sys
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilesmith

library = tilesmith.Library(os.environ["LIBRARY"], threads=2)
random = np.random.default_rng(1)


def integers(*shape, dtype=np.float32):
    values = random.integers(-3, 4, (2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


class Results(unittest.TestCase):
    def test_products_of_every_type(self):
        for name, dtype in {"f32": "f4", "f64": "f8", "c32": "c8", "c64": "c16"}.items():
            a, b = integers(3, 7, 5, dtype=dtype), integers(9, 7, dtype=dtype)
            plan = library.plan(f"gemm m=5 n=9 k=7 trans=tc type={name} batch=3 stride_b=0")
            assert_array_equal(plan(a, b), a.swapaxes(1, 2) @ b.conj().T, strict=True)

    def test_16_bit_sums_are_rounded_once(self):
        for name, dtype in {"bf16": ml_dtypes.bfloat16, "f16": np.float16}.items():
            a, b = (abs(integers(*shape)).astype(dtype) for shape in [(5, 3001), (3001, 9)])
            exact = a.astype("f4") @ b.astype("f4")
            problem = f"gemm m=5 n=9 k=3001 type={name}"
            assert_array_equal(library.plan(problem)(a, b), exact.astype(dtype), strict=True)
            assert_array_equal(library.plan(problem + " out_type=f32 const=b", b)(a), exact, strict=True)
            scaled = library.plan(problem + " alpha=0 beta=0.5")(a, b, out=np.full((5, 9), 3, dtype))
            assert_array_equal(scaled, np.full((5, 9), 1.5, dtype), strict=True)
            self.assertRaisesRegex(TypeError, "float16, not float32", library.plan(problem), a.astype("f4"), b)

    def test_a_16_bit_layer_has_a_bias_of_its_outputs_type(self):
        x, weights, bias = integers(1, 3, 6, 7), integers(4, 3, 1, 1), integers(4) / 1024
        expected = np.einsum("bcyx,fc->bfyx", x, weights[..., 0, 0]) + bias[:, None, None]
        problem = "conv c=3 h=6 w=7 filters=4 size=1 type=f16 out_type=f32"
        assert_array_equal(
            library.plan(problem, weights.astype("f2"), bias)(x.astype("f2")), expected, strict=True
        )

    def test_attention_reads_heads_that_lie_side_by_side(self):
        plan = library.plan(
            "attention queries=1..20 keys=1..20 depth=4 batch=3 mask=keys alpha=0.5 ldk=12 stride_k=4"
        )
        for tokens in 1, 7, 20:
            q, v, mask = integers(3, tokens, 4), integers(3, tokens, 4), integers(3, 1, tokens)
            k = integers(tokens, 3, 4).swapaxes(0, 1)
            weights = np.exp(0.5 * q.astype(float) @ k.swapaxes(1, 2) + mask)
            assert_allclose(plan(q, k, v, mask=mask), weights / weights.sum(2, keepdims=True) @ v, 0, 2e-6)
        self.assertRaisesRegex(TypeError, "mask", plan, q, k, v)

    def test_a_volumes_slices_share_an_axis_with_its_batch(self):
        x, weights = integers(2, 5, 4, 4, 3), integers(6, 3, 2, 1, 1)
        windows = np.lib.stride_tricks.sliding_window_view(x, 2, 1)
        expected = np.einsum("bzyxct,fct->bzyxf", windows, weights[..., 0, 0])
        plan = library.plan(
            "conv3d c=3 d=5 h=4 w=4 filters=6 size=2x1x1 batch=1..3", weights.reshape(6, 6, 1, 1)
        )
        assert_array_equal(plan(x.reshape(10, 4, 4, 3)), expected.reshape(8, 4, 4, 6))

    def test_views_are_used_in_place(self):
        a, b, c = integers(5, 20), integers(7, 9), integers(5, 12)
        expected = c.copy()
        expected[:, 2:11] += a[:, 3:10] @ b
        library.plan("gemm m=5 n=9 k=7 lda=20 ldc=12 beta=1")(a[:, 3:10], b, out=c[:, 2:11])
        assert_array_equal(c, expected)

    def test_weights_may_lie_in_any_order(self):
        x, weights, bias = integers(4, 6), integers(3, 6), integers(6)
        plan = library.plan("gemm m=4 n=3 k=6 const=b bias=n act=relu", weights.T, bias[::2])
        assert_array_equal(plan(x), np.maximum(x @ weights.T + bias[::2], 0))

    def test_a_layer_in_both_layouts_onto_its_residual(self):
        x, weights, residual = integers(2, 3, 6, 7), integers(4, 3, 2, 3), integers(2, 4, 5, 5)
        windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (2, 3))
        expected = np.einsum("bcyxij,fcij->bfyx", windows, weights) + residual
        for layout, axes in {"nchw": (0, 1, 2, 3), "nhwc": (0, 2, 3, 1)}.items():
            problem = f"conv c=3 h=6 w=7 filters=4 size=2x3 batch=2 residual=after_act accuracy=strict layout={layout}"
            out = residual.transpose(axes).copy()
            library.plan(problem, weights)(x.transpose(axes).copy(), out=out, residual=out)
            assert_array_equal(out, expected.transpose(axes))

    def test_signs_are_booleans(self):
        a, b, c = integers(4, 9) > 0, integers(9, 5), np.zeros((4, 5), np.float32)
        plan = library.plan("gemm_bin m=4 n=5 k=9")
        assert_array_equal(plan(a, b, out=c), np.where(a, 1, -1) @ b)
        self.assertRaisesRegex(TypeError, "dtype bool, not int8", plan, a.astype(np.int8), b, out=c)

    def test_an_inverse_is_column_major_and_may_be_in_place(self):
        a = np.asfortranarray(np.tril(integers(6, 6, dtype="f8")) + 9 * np.eye(6))
        plan = library.plan("trtri n=6 type=f64")
        expected = np.linalg.inv(a)
        self.assertRaisesRegex(ValueError, "strides", plan, np.ascontiguousarray(a))
        assert_allclose(plan(a), expected, atol=1e-15)
        assert_allclose(plan(a, out=a), expected, atol=1e-15)
        a[2, 2] = 0
        with self.assertRaisesRegex(tilesmith.Error, "zero at index 2") as caught:
            plan(a)
        self.assertEqual(caught.exception.status, tilesmith.Status.SINGULAR)

    def test_a_range_takes_its_size_from_the_arrays(self):
        a, b = integers(40, 8), integers(8, 40)
        rows, columns = library.plan("gemm m=2..30 n=40 k=8 const=b", b), library.plan("gemm m=40 n=1..9 k=8")
        for size in 2, 9:
            assert_array_equal(rows(a[:size]), a[:size] @ b)
            assert_array_equal(columns(a, b[:, :size].copy()), a @ b[:, :size])
        for size in 0, 1, 31:
            self.assertRaisesRegex(ValueError, "outside 2..30", rows, a[:size])

    def test_a_bound_call_keeps_what_it_needs_and_sees_new_values(self):
        a, b = integers(50, 50), integers(50, 50)
        plan = copy.copy(tilesmith.Library(os.environ["LIBRARY"]).plan("gemm m=50 n=50 k=50 const=b", b))
        call, alive = plan.bind(a), weakref.ref(a)
        del a, plan
        gc.collect()
        other = library.plan("gemm m=50 n=50 k=50 const=b", 0 * b)  # It would take a freed plan's memory.
        alive()[:] += 1
        assert_array_equal(call(), alive() @ b)
        assert_array_equal(other(b), 0)

    def test_only_shared_elements_are_an_overlap(self):
        plan, wide, b = library.plan("gemm m=4 n=4 k=4 lda=8 ldc=8"), integers(4, 8), integers(4, 4)
        self.assertRaisesRegex(ValueError, "out overlaps x", plan, wide[:, :4], b, out=wide[:, 3:7])
        assert_array_equal(plan(wide[:, :4], b, out=wide[:, 4:]), wide[:, :4] @ b)
        sliding = "gemm m=2 n=2 k=2 const=b batch=2 stride_b=1"
        weights = np.arange(8, dtype=np.float32).reshape(2, 2, 2)
        self.assertRaisesRegex(ValueError, "its matrices overlap", library.plan, sliding, weights)

    def test_threads_share_a_plan(self):
        inputs, b = integers(32, 150, 150), integers(150, 150)
        plan = library.plan("gemm m=150 n=150 k=150 trans=tt")
        with ThreadPoolExecutor(8) as pool:
            assert_array_equal(list(pool.map(lambda a: plan(a, b), inputs)), inputs.swapaxes(1, 2) @ b.T)

    def test_a_program_may_end_while_a_daemon_thread_is_in_a_call(self):
        program = """
import os, threading, time, numpy, tilesmith
plan, a = tilesmith.Library(os.environ["LIBRARY"], 1).plan("gemm m=9 n=9 k=9"), numpy.ones((9, 9), "f4")
threading.Thread(target=lambda: [plan(a, a)[0, 0] for _ in range(10**9)], daemon=True).start()
time.sleep(0.05)"""
        subprocess.run([sys.executable, "-B", "-c", program], check=True)


class Refusals(unittest.TestCase):
    def test_arrays_that_do_not_fit(self):
        plan, a, b = library.plan("gemm m=4 n=4 k=4"), integers(4, 4), integers(4, 4)
        frozen = np.broadcast_to(a.copy(), (4, 4))
        unaligned = np.zeros(65, np.uint8)[1:].view(np.float32).reshape(4, 4)
        for message, x, y, more in [
            ("x must have the dtype float32, not float64", a.astype(float), b, {}),
            ("x must have the dtype float32, not >f4", a.astype(">f4"), b, {}),
            (r"y must have the shape \(4, 4\), not \(3, 4\)", a, b[:3], {}),
            ("y must have the strides", a, b.T, {}),
            ("y must be a plain NumPy array, not NoneType", a, None, {}),
            ("x must be a plain NumPy array, not list", a.tolist(), b, {}),
            ("x must be a plain NumPy array, not MaskedArray", np.ma.array(a), b, {}),
            ("x is not aligned", unaligned, b, {}),
            ("out is read-only", a, b, {"out": frozen}),
            ("out overlaps y", a, b, {"out": b}),
            ("takes no residual", a, b, {"residual": a}),
        ]:
            self.assertRaisesRegex((TypeError, ValueError), message, plan, x, y, **more)

    def test_problems_that_cannot_run(self):
        a = integers(1, 1)
        self.assertRaisesRegex(tilesmith.Error, "needs a value for k", library.plan, "gemm m=1 n=1")
        self.assertRaisesRegex(TypeError, "weights must be", library.plan, "gemm m=1 n=1 k=1 const=a")
        self.assertRaisesRegex(TypeError, "takes no weights", library.plan, "gemm m=1 n=1 k=1", a)
        self.assertRaisesRegex(ValueError, "host memory", library.plan, "gemm m=1 n=1 k=1 device=cuda")
        self.assertRaisesRegex(ValueError, "NUL", library.plan, "gemm m=1 n=1 k=1\0 beta=1")
        self.assertRaisesRegex(TypeError, "needs `out`", library.plan("gemm m=1 n=1 k=1 beta=1"), a, a)
        self.assertRaisesRegex(tilesmith.Error, "has no range", library.operands, "gemm m=1 n=1 k=1", 5)
        self.assertRaisesRegex(FileNotFoundError, "holds no library", tilesmith.Library, "absent")

    def test_misused_objects_raise(self):
        plan = library.plan("trtri n=2")
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            for one in library, plan:
                self.assertRaisesRegex(TypeError, "cannot be pickled", pickle.dumps, one, protocol)
        self.assertRaises(AttributeError, object.__new__(tilesmith.Library).plan, "trtri n=2")
        self.assertRaises(AttributeError, tilesmith.Plan.bind, None, None)
