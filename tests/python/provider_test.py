"""The provider against stock ONNX Runtime."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from provider_support import ProviderTest, drawn, model_of, options_for, random

ANY_IMAGE = "(float[N, 8, H, W] x) => (float[] y)"


def scalars(**values):
    return {name: np.array(value, np.float32) for name, value in values.items()}


def operations(problems):
    return " ".join(problem.split()[0] for problem in problems)


class Mapping(ProviderTest):
    def test_each_spelling_of_an_activation_is_fused(self):
        constants = scalars(
            zero=0, half=0.5, one=1, three=3, six=6, root=2**0.5, cubic=0.044715, slope=0.7978846
        )
        for nodes, act in [
            ("y = Relu (s)", "relu"),
            ("y = Max (s, zero)", "relu"),
            ("y = LeakyRelu <alpha = 0.25> (s)", "leaky:0.25"),
            ("a = Relu (s)  y = Min (a, six)", "clip:0:6"),
            ("y = HardSigmoid (s)", "clip:0:1"),
            ("a = Add (s, three)  b = Clip (a, zero, six)  y = Div (b, six)", "clip:0:1"),
            ("y = Sigmoid (s)", "sigmoid"),
            ("a = Sigmoid (s)  y = Mul (a, s)", "silu"),
            ("a = Softplus (s)  b = Tanh (a)  y = Mul (s, b)", "mish"),
            ("a = Add (s, three)  b = Clip (a, zero, six)  c = Mul (s, b)  y = Div (c, six)", "hardswish"),
            ("a = Mul (s, half)  b = HardSwish (a)  c = Mul (three, b)  y = Sub (c, half)", "hardswish:3:-0.5"),
            ("a = Div (s, root)  b = Erf (a)  c = Add (b, one)  d = Mul (s, c)  y = Mul (d, half)", "gelu"),
            (
                (
                    "a = Pow (s, three)  b = Mul (a, cubic)  c = Add (s, b)  d = Mul (c, slope)  e = Tanh (d)"
                    "  f = Add (e, one)  g = Mul (s, half)  y = Mul (g, f)"
                ),
                "gelu_tanh",
            ),
        ]:
            for optimizes in True, False:
                with self.subTest(nodes, optimizes=optimizes):
                    model = model_of(f"{ANY_IMAGE} {{ s = Conv (x, w)  {nodes} }}", w=(9, 8, 1, 1), **constants)
                    [problem] = self.compare(model, (2, 8, 5, 7), optimizes=optimizes)
                    self.assertIn(f" act={act} ", problem)

    def test_near_misses_are_not_fused(self):
        constants = scalars(far=3e4, near=1.001) | {"each": drawn(9, 1, 1), "across": drawn(9)}
        for nodes in [
            "a = Mul (s, near)  b = Sigmoid (a)  y = Mul (b, s)",
            "a = Sigmoid (s)  b = Min (s, far)  y = Mul (a, b)",
            "a = Relu (s)  y = Sub (a, s)",
            "y = PRelu (s, each)",
            "y = Mul (s, across)",
            "y = Div (each, s)",
            "y = Sub (each, s)",
        ]:
            with self.subTest(nodes):
                model = model_of(
                    f"{ANY_IMAGE} {{ s = Conv (x, w)  {nodes} }}",
                    w=np.eye(9, 8, dtype="f4")[..., None, None],
                    **constants,
                )
                [problem] = self.compare(model, (1, 8, 9, 9), optimizes=False)
                self.assertNotRegex(problem, "act=(silu|relu|sigmoid)")

    def test_a_value_that_is_read_elsewhere_is_kept(self):
        text = "(float[3, 5] x) => (float[] s, float[] y) { s = MatMul (x, w)  y = Relu (s) }"
        [problem] = self.compare(model_of(text, w=(5, 4)))
        self.assertNotIn("act=", problem)

    def test_a_network_stays_with_the_provider(self):
        model = model_of(
            f"""{ANY_IMAGE} <float[4] twice = {{1, 1, 2, 2}}> {{
              a = Conv <pads = [1, 1, 1, 1]> (x, w, bias)
              b = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (a)
              c = BatchNormalization (b, each, each, each, variance)
              d = Relu (c)
              means = GlobalAveragePool (d)
              e = Conv (means, mix)
              gates = Sigmoid (e)
              f = Mul (gates, d)
              g = Add (f, d)
              h = Resize <mode = "linear"> (g, , twice)
              i = Conv (h, mix)
              j = Conv <pads = [1, 1, 1, 1]> (x, w)
              k = Add (i, j)
              y = Relu (k)
            }}""",
            w=(16, 8, 3, 3),
            mix=drawn(16, 16, 1, 1) / 16,
            bias=(16,),
            each=(16,),
            variance=np.full(16, 2, "f4"),
        )
        problems = self.compare(model, (2, 8, 12, 10))
        self.assertCountEqual(
            operations(problems).split(),
            ["conv", "pool", "scale", "pool", "conv", "scale", "upsample", "conv", "conv"],
        )
        self.assertEqual(sum("residual=before_act" in problem for problem in problems), 2)

    def test_a_mean_over_the_pixels_is_a_pool(self):
        for keeps in 0, 1:
            text = f"{ANY_IMAGE} <int64[2] axes = {{-1, 2}}> {{ s = Conv (x, w)  y = ReduceMean <keepdims = {keeps}> (s, axes) }}"
            self.assertEqual(
                operations(self.compare(model_of(text, w=(9, 8, 1, 1)), (2, 8, 5, 7))), "conv pool"
            )

    def test_random_windows_give_the_runtimes_sizes(self):
        for _ in range(120):
            axes = random.integers(1, 3)
            sizes, strides = (random.integers(1, 4, axes).tolist() for _ in range(2))
            strides = np.minimum(strides, sizes).tolist()  # ONNX Runtime cannot pad for a longer one.
            pads = [int(random.integers(size)) for size in sizes * 2]
            mode = random.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
            window = f"strides = {strides}, " + (
                f"pads = {pads}" if mode == "NOTSET" else f'auto_pad = "{mode}"'
            )
            pool = random.choice(["MaxPool <", "AveragePool <", "AveragePool <count_include_pad = 1, "])
            shape = [2, 6, *random.integers(16, 24, axes).tolist()]
            text = f"""(float{shape} x) => (float[] y) {{
              s = Conv <group = 3, {window}> (x, w)
              y = {pool}kernel_shape = {sizes}, ceil_mode = {int(mode == "NOTSET" and random.random() < 0.5)}, {window}> (s) }}"""
            with self.subTest(text):
                self.assertIn("conv", operations(self.compare(model_of(text, w=(9, 2, *sizes)))))

    def test_random_volumes_and_transposed_windows_give_the_runtimes_outputs(self):
        for turn in range(90):
            axes = turn % 3 + 1
            sizes, strides = (random.integers(1, 5, axes).tolist() for _ in range(2))
            pads = [int(random.integers(size)) for size in sizes * 2]
            groups = int(random.integers(1, 3))
            window = f"group = {groups}, pads = {pads}, {random.choice(['strides', 'dilations'])} = {strides}"
            if axes < 3 and "strides" in window:
                window += f", output_padding = {[int(random.integers(step)) for step in strides]}"
            shape = [2, 4, *random.integers(13, 17, axes).tolist()]
            text = f"""(float{shape} x) => (float[] y) {{
              s = {"Conv" if axes == 3 else "ConvTranspose"} <{window}> (x, w, each)
              t = {"Identity (s)" if axes == 3 else "BatchNormalization (s, each, each, each, variance)"}
              y = Relu (t) }}"""
            bank = (18, 4 // groups) if axes == 3 else (4, 18 // groups)
            with self.subTest(text):
                model = model_of(text, w=(*bank, *sizes), each=(18,), variance=np.full(18, 2, "f4"))
                [problem] = self.compare(model)
                self.assertRegex(problem, f"^{'conv3d' if axes == 3 else 'conv_transpose'} .* act=relu")

    ATTENTION = """(float[B, S, H, D] q, float[C, T, G, D] k, float[C, U, G, E] v, float[{}] mask) => (float[] y) {{
      a = Transpose <perm = [0, 2, 1, 3]> (q)
      b = Transpose <perm = [0, 2, 3, 1]> (k)
      c = Transpose <perm = [0, 2, 1, 3]> (v)
      scores = MatMul (a, b)
      scaled = Div (scores, four)
      {}
      heads = MatMul (odds, c)
      y = Transpose <perm = [0, 2, 1, 3]> (heads) }}"""

    def attention(self, nodes, mask_rank=4):
        text = self.ATTENTION.format(", ".join("WXYZ"[:mask_rank]), nodes)
        return model_of(text, fixed=(3, 7, 9), **scalars(four=4, zero=0))

    def test_attention_is_one_problem_with_its_transposes(self):
        shapes = (2, 7, 3, 8), (2, 9, 3, 8), (2, 9, 3, 5), (2, 1, 1, 9)
        for nodes, keys in [
            ("odds = Softmax (scaled)", "mask=none undefined=nan ldq=24 ldk=24 ldv=15 ldout=15 .* alpha=0.25"),
            ("m = Add (scaled, mask)  odds = Softmax <axis = 3> (m)", "mask=keys"),
            ("m = Add (fixed, scaled)  odds = Softmax (m)", "mask=pairs"),
            ("o = Softmax (scaled)  bad = IsNaN (o)  odds = Where (bad, zero, o)", "undefined=zero"),
        ]:
            with self.subTest(nodes):
                [problem] = self.compare(self.attention(nodes), *shapes)
                self.assertRegex(problem, keys)
        for nodes in [
            "odds = Softmax <axis = 2> (scaled)",
            "m = Mul (scaled, mask)  odds = Softmax (m)",
            "o = Softmax (scaled)  bad = IsNaN (o)  odds = Where (bad, four, o)",
        ]:
            with self.subTest(nodes):
                self.assertEqual(operations(self.compare(self.attention(nodes), *shapes)), "gemm gemm")

    def test_attention_broadcasts_in_every_way(self):
        for _ in range(100):
            batch, heads, queries, keys, depth = random.integers(2, 20, 5).tolist()
            some = lambda *sizes: [size if random.random() < 0.8 else 1 for size in sizes]
            [own_batch, own_heads], rank = some(batch, heads), int(random.integers(1, 5))
            mask = some(batch, heads, queries, keys)[-rank:]
            given = some(keys)[0] if mask[-1] > 1 else keys
            depth *= random.random() < 0.9
            shapes = (*some(batch, queries, heads), depth), (own_batch, given, own_heads, depth)
            shapes += (own_batch, keys, own_heads, 3), mask
            with self.subTest(shapes):
                self.compare(self.attention("m = Add (scaled, mask)  odds = Softmax (m)", rank), *shapes)

    def test_a_query_without_keys_gives_what_the_runtime_gives(self):
        inputs = {"q": drawn(1, 7, 3, 8), "k": drawn(1, 9, 3, 8), "v": drawn(1, 9, 3, 5), "mask": drawn(7, 9)}
        inputs["mask"][:3] = [[-np.inf], [np.finfo("f4").min], [np.nan]]
        for last in "odds = Identity (o)", "bad = IsNaN (o)  odds = Where (bad, zero, o)":
            model = self.attention(f"m = Add (scaled, mask)  o = Softmax (m)  {last}", 2)
            stock = ort.InferenceSession(model.SerializeToString(), options_for())
            self.assert_close(self.session(model).run(None, inputs), stock.run(None, inputs))
            self.assertEqual(operations(self.problems()), "attention")

    def test_random_products_broadcast_and_transpose(self):
        for _ in range(150):
            rank = int(random.integers(2, 6))
            *batch, m, n, k = random.integers(1, 5, rank + 1).tolist()
            a, b = ([size if random.random() < 0.7 else 1 for size in batch] + own for own in ([m, k], [k, n]))
            b = b[random.integers(rank - 1) :]
            orders = [random.permutation(length).tolist() for length in (rank, len(b), rank)]
            x, z = ([shape[i] for i in np.argsort(order)] for shape, order in zip((a, b), orders, strict=False))
            text = f"""(float{x} x, float{z} z) => (float[] y) {{
              a = Transpose <perm = {orders[0]}> (x)  b = Transpose <perm = {orders[1]}> (z)
              c = MatMul (a, b)  y = Transpose <perm = {orders[2]}> (c) }}"""
            with self.subTest(text):
                self.assertEqual(operations(self.compare(model_of(text), optimizes=False)), "gemm")

    def test_a_dense_layer_is_fused_through_the_runtimes_reshapes(self):
        text = "(float[2, 7, 16] x) => (float[] y) { a = MatMul (x, w)  b = Add (bias, a)  c = Gelu (b)  y = Add (c, x) }"
        [problem] = self.compare(model_of(text, w=(16, 16), bias=(16,)))
        self.assertIn("bias=n act=gelu residual=after_act", problem)

    def test_what_it_lacks_stays_with_the_runtime(self):
        for text, weights in [
            ("(float[1, 2, 4, 4, 4] x) => (float[] y) { y = ConvTranspose (x, w) }", (2, 8, 2, 2, 2)),
            (
                "(float[1, 2, 4] x) => (float[] y) { y = ConvTranspose <strides = [2], dilations = [2]> (x, w) }",
                (2, 8, 2),
            ),
            ("(float[1, 2, 4, 4] x, float[3, 2, 1, 1] z) => (float[] y) { y = Conv (x, z) }", (1,)),
            ("(float[1, 2, 9] x) => (float[] y) { y = Conv <strides = [100000]> (x, w) }", (3, 2, 1)),
            ("(float[1, 2, 4, 4] x) => (float[] y) { y = MaxPool <kernel_shape = [2, 2]> (x) }", (1,)),
            (
                "(float[3, 4] x) => (float[] y) { a = Cast <to = 11> (x)  b = Cast <to = 11> (w)  c = MatMul (a, b)  y = Cast <to = 1> (c) }",
                (4, 5),
            ),
        ]:
            with self.subTest(text):
                self.assertEqual(self.compare(model_of(text, w=weights)), [])

    def test_awkward_graphs_give_the_runtimes_outputs(self):
        weights = {"w": (8, 8, 1, 1), "one": (1, 8, 1, 1), "k": (1, 4, 4, 8), "bias": (1,)}
        weights |= {
            "sizes": np.array([1, 8, 12, 12]),
            "twice": np.array([1, 1, 2, 2], "f4"),
            "yes": np.array(True),
        }
        branch = "() => (float[] o) { c = Conv (x, w)  o = Resize (c, , twice) }"
        for side, nodes in [
            (4, "y = Neg (x)  unread = Conv (x, w)"),
            (4, "c = Conv (x, one, bias)  r = Relu (c)  y = Add (r, bias)"),
            (4, "t = Transpose <perm = [0, 3, 1, 2]> (k)  c = Conv (t, w)  y = Add (c, x)"),
            (4, f"y = If (yes) <then_branch = a {branch}, else_branch = b {branch}>"),
            (8, 'y = Conv <auto_pad = "SAME_UPPER", strides = [4, 1]> (x, w)'),
            (8, 'y = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)'),
            (
                5,
                (
                    "c = Conv (x, w)  p = MaxPool <kernel_shape = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1,"
                    " strides = [2, 2]> (c)  y = Resize (p, , , sizes)"
                ),
            ),
        ]:
            for optimizes in True, False:
                with self.subTest(nodes, optimizes=optimizes):
                    text = f"(float[1, 8, {side}, {side}] x) => (float[] y) {{ {nodes} }}"
                    self.compare(model_of(text, **weights), optimizes=optimizes)

    def test_onnxs_own_networks_give_the_runtimes_outputs(self):
        files = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
        self.assertGreater(len(files), 8)
        for file in files:
            model = onnx.load(file)
            if any(name in file.name for name in ("vgg", "alexnet", "zfnet")):
                continue  # Their weights take hundreds of megabytes.
            # Their weights are all equal, which would hide most faults.
            shapes = {stored.name: onnx.numpy_helper.to_array(stored) for stored in model.graph.initializer}
            for node in model.graph.node:
                if node.op_type == "ConstantOfShape" and len(shape := shapes[node.input[0]]) > 1:
                    values = onnx.numpy_helper.from_array(drawn(*shape) / np.float32(np.prod(shape[1:]) ** 0.5))
                    node.CopyFrom(onnx.helper.make_node("Constant", [], node.output, value=values))
            with self.subTest(file.name):
                self.assertGreater(len(self.compare(model)), 20)


class Running(ProviderTest):
    LAYER = f"{ANY_IMAGE} {{ s = Conv <pads = [1, 1, 1, 1]> (x, w)  y = Relu (s) }}"

    def test_one_session_takes_any_shapes_from_several_threads(self):
        model = model_of(self.LAYER, w=(24, 8, 3, 3))
        stock = ort.InferenceSession(model.SerializeToString(), options_for())
        session = self.session(model, options_for(2))
        inputs = [{"x": drawn(random.integers(3), 8, *random.integers(1, 60, 2))} for _ in range(80)] * 3
        with ThreadPoolExecutor(4) as pool:
            for given, one in zip(pool.map(lambda one: session.run(None, one), inputs), inputs, strict=True):
                self.assert_close(given, stock.run(None, one))

    def test_a_residual_may_turn_out_to_broadcast_either_way(self):
        text = "(float[A, B, 6] x, float[C, D, E] z) => (float[] y) { s = MatMul (x, w)  t = Add (s, z)  y = Relu (t) }"
        model = model_of(text, w=(6, 5))
        for x, z in [((2, 3), (2, 3, 5)), ((2, 3), (1, 3, 1)), ((1, 3), (4, 1, 5)), ((0, 3), (1, 3, 5))]:
            self.compare(model, (*x, 6), z)

    def test_a_gate_may_have_any_shape_that_broadcasts(self):
        text = """(float[N, H, W, 8] x, int64[4] sizes) => (float[] y) <float[2, 1, 1, 8] gates> {
          gates = Reshape (factors, sizes)  y = Mul (x, gates) }"""
        factors = drawn(16)
        session = self.session(model_of(text, factors=factors))
        for shape, sizes in [((1, 3, 3, 8), (2, 1, 1, 8)), ((3, 2, 3, 8), (1, 2, 1, 8))]:
            x = drawn(*shape)
            self.assert_close(
                session.run(None, {"x": x, "sizes": np.array(sizes)}), [x * factors.reshape(sizes)]
            )
            self.assertEqual(operations(self.problems()), "scale")

    def test_an_image_of_only_padding_gives_the_bias(self):
        for node in "Conv <pads = [2, 0, 2, 0]>", "ConvTranspose":
            model = model_of(f"{ANY_IMAGE} {{ y = {node} (x, w, bias) }}", w=(8, 8, 3, 3), bias=(8,))
            self.assertEqual(len(self.compare(model, (1, 8, 0, 6))), 1)

    def test_attention_past_the_limits_stays_with_the_runtime(self):
        text = """(float[1, 1] q, float[4194305, 1] k) => (float[] y) {
          t = Transpose <perm = [1, 0]> (k)  s = MatMul (q, t)  o = Softmax (s)  y = MatMul (o, k) }"""
        self.session(model_of(text)).run(None, {"q": drawn(1, 1), "k": drawn(4194305, 1)})
        self.assertNotIn("attention", operations(self.problems()))

    def test_a_long_dilation_is_taken(self):
        text = "(float[1, 8, 9000] x) => (float[] y) { y = Conv <dilations = [2048], pads = [4096, 0]> (x, w) }"
        self.assertEqual(operations(self.compare(model_of(text, w=(16, 8, 3)))), "conv")

    def test_an_empty_sum_is_zero(self):
        self.compare(
            model_of("(float[M, K] x, float[K, N] z) => (float[] y) { y = MatMul (x, z) }"), (3, 0), (0, 4)
        )

    def test_a_nan_reaches_only_its_own_windows(self):
        x = drawn(1, 8, 20, 20)
        x[0, 3, 10, 10] = np.nan
        [y] = self.session(model_of(self.LAYER, w=(24, 8, 3, 3))).run(None, {"x": x})
        self.assertEqual(np.isnan(y).sum(), 24 * 9)

    def test_each_activation_passes_a_nan_on(self):
        x = drawn(1, 8, 8, 8)
        x[0, 3, 3, 3] = np.nan
        for act in "Relu", "HardSigmoid", "HardSwish", "Gelu", "Mish", "Sigmoid", "LeakyRelu":
            for layer, shape in ("Conv", (8, 8, 1, 1)), ("MatMul", (8, 8)):
                model = model_of(
                    f"{ANY_IMAGE} {{ s = {layer} (x, w)  y = {act} (s) }}".replace("H, W", "8, 8"), w=shape
                )
                [y] = self.session(model).run(None, {"x": x})
                self.assertEqual(np.isnan(y).sum(), 8, (layer, act))

    def test_a_size_that_the_file_declares_wrongly_may_change(self):
        text = """(float[4, 8] x, int64[1] end) => (float[] y) <float[2, 8] rows, int64[1] zero = {0}> {
          rows = Slice (x, zero, end)  y = MatMul (rows, w) }"""
        session = self.session(model_of(text, w=(8, 5)))
        for end in 2, 3:
            self.assertEqual(session.run(None, {"x": drawn(4, 8), "end": [end]})[0].shape, (end, 5))

    def test_shapes_that_do_not_fit_are_an_error_that_names_the_layer(self):
        model = model_of("(float[M, K] x) => (float[] y) { y = MatMul (x, w) }", w=(6, 5))
        with self.assertRaisesRegex(Exception, '"y": A has 4 columns, and B has 6 rows'):
            self.session(model).run(None, {"x": drawn(2, 4)})

    def test_a_bad_option_is_an_error(self):
        model = model_of(self.LAYER, w=(24, 8, 3, 3))
        for settings, cause in [
            ({"accuracy": "loose"}, "must be one of strict"),
            ({"acuracy": "fast"}, "no option"),
            ({"threads": "2x"}, "threads must"),
        ]:
            with self.assertRaisesRegex(Exception, cause):
                self.session(model, **settings)
        self.session(model, accuracy="strict").run(None, {"x": drawn(1, 8, 4, 4)})
        self.assertIn("accuracy=strict", self.problems()[0])

    def printed_by(self, model, statements, **environment):
        file = self.journal.with_name("model.onnx")
        onnx.save(model, file)
        start = f"from provider_support import *\ndef start(threads): return tilesmith.onnxruntime.session({str(file)!r}, os.environ['LIBRARY'], options_for(threads), threads=0)\n"
        return subprocess.check_output(
            [sys.executable, "-Bc", start + statements],
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | environment,
        )

    def test_it_finds_the_sessions_threads_and_starts_none(self):
        statements = """
session = start(int(os.environ["THREADS"]))
before = len(os.listdir("/proc/self/task"))
session.run(None, {"x": drawn(1, 8, 99, 99)})
assert len(os.listdir("/proc/self/task")) == before"""
        model = model_of(self.LAYER, w=(24, 8, 3, 3))
        for threads in range(1, min(os.cpu_count(), 2) + 1):
            trace = self.printed_by(model, statements, TILESMITH_LOG="trace", THREADS=str(threads))
            self.assertIn(f"on {threads} thread", trace)

    def test_memory_stays_bounded_over_many_shapes(self):
        model = model_of("(float[M, 1024] x) => (float[] y) { y = MatMul (x, w) }", w=(1024, 4096))
        statements = """
def resident(): return int(Path("/proc/self/statm").read_text().split()[1]) * 4096
session = start(1)
session.run(None, {"x": drawn(90, 1024)})
before = resident()
for rows in range(1, 90): session.run(None, {"x": drawn(rows, 1024)})
print((resident() - before) / (1024 * 4096 * 4))"""
        self.assertLess(float(self.printed_by(model, statements).split()[-1]), 3)
