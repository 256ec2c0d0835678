"""Writes small ONNX models into the current folder."""

import numpy as np
import onnx
import onnx.parser


def save(name, text, weights=(), opset=20, change=lambda graph: None, **options):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "other": 1]> model {text}')
    for weight, shape in dict(weights).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f4"), weight))
    change(model.graph)
    onnx.save(model, name + ".onnx", **options)


save(
    "convs",
    """(float[N, 4, 10, 11] x, float[N, 4, 30] line) => (float[] a, float[] b, float[] c, float[] d, float[] e)
    <float low = {0}, float high = {6}> {
      same = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, w)
      normal = BatchNormalization (same, each, each, each, each)
      a = Clip (normal, low, high)
      lower = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)
      gate = Sigmoid (lower)
      b = Mul (gate, lower)
      c = Conv <pads = [0, 1, 2, 3], dilations = [2, 1], group = 2> (x, halves)
      d = Relu (c)
      along = Conv <strides = [2], pads = [1, 0]> (line, taps)
      e = LeakyRelu <alpha = 0.2> (along)
    }""",
    {"w": (6, 4, 3, 3), "each": 6, "halves": (6, 2, 3, 3), "taps": (5, 4, 3)},
)

save(
    "products",
    """(float[2, 7, 64] x, float[2, 3, 5, 4] q, float[2, 1, 4, 6] k, float[9, 64] y)
    => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] f)
    <float root = {1.4142135}, float one = {1}, float half = {0.5}, int64[1] first = {0}, int64[1] rest = {-1}> {
      product = MatMul (x, w)
      sum = Add (each, product)
      scaled = Div (sum, root)
      odd = Erf (scaled)
      shifted = Add (odd, one)
      twice = Mul (sum, shifted)
      a = Mul (twice, half)
      b = MatMul (q, k)
      sizes = Shape (x)
      images = Gather (sizes, first)
      flat_sizes = Concat <axis = 0> (images, rest)
      flat = Reshape (x, flat_sizes)
      dense = Gemm <transB = 1> (flat, wide, each)
      c = Gelu <approximate = "tanh"> (dense)
      again = Gemm <transB = 1, beta = 0.5> (y, y, square)
      d = Tanh (again)
      e = MatMul (square, y)
      f = ConvTranspose (q, spread)
    }""",
    {"w": (64, 32), "each": 32, "wide": (32, 448), "square": (9, 9), "spread": (3, 2, 2, 2)},
    save_as_external_data=True,
    location="weights.bin",
)

save(
    "unknown",
    "(float[1, 4, 9, 9] x) => (float[] y) { changed = other.Mystery (x)  y = Conv (changed, w) }",
    {"w": (6, 4, 3, 3)},
)

save(
    "partly",
    """(float[1, 4, 9, 9] x, float16[3, 3] half, float[2, 4, 1, 1] given) => (float[] y, float16[] z, float[] v, float[] u) {
      sums = Conv (x, w)
      y = other.Mystery (sums)
      z = MatMul (half, half)
      places = NonZero (x)
      real = Cast <to = 1> (places)
      v = MatMul (row, real)
      u = Conv (x, given)
    }""",
    {"w": (6, 4, 3, 3), "row": (1, 4)},
)


def rename(graph):
    graph.input[3].type.tensor_type.shape.dim[0].dim_param = "past + 1"
    next(node for node in graph.node if node.op_type == "MatMul").name = "a\u00a0\nb"


save(
    "corners",
    """(float[1, 4, 5, 5] x, float[1, 4, 10, 10] large, float[2, 5] y, float[past, 5] cache, float[2, 6] given)
    => (float[] a, float[] b, float[] c, float[] d)
    <float low = {0}, float high = {65504}, float[4] scales = {1, 1, 0.7, 0.7}, int64 full = {100}> {
      pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)
      sums = Conv (pooled, w)
      a = Clip (sums, low, high)
      smaller = Resize (large, , scales)
      shifted = Conv (smaller, w)
      less = Sub (shifted, high)
      b = Relu (less)
      count = Size (x)
      is_full = Equal (count, full)
      chosen = If (is_full) <then_branch = yes () => (float[] same) { same = Identity (x) },
                             else_branch = no () => (float[] other) { other = Identity (y) }>
      c = MatMul (chosen, dense)
      longer = Concat <axis = 0> (cache, y)
      plus = Gemm (longer, dense, given)
      scaled = Mul (plus, each)
      d = Relu (scaled)
    }""",
    {"w": (6, 4, 1, 1), "dense": (5, 6), "each": 6},
    opset=13,
    change=rename,
)

save(
    "damaged",
    "(float[2, 5] x) => (float[] y) { y = MatMul (x, w) }",
    {"w": (5, 6)},
    change=lambda graph: setattr(graph.initializer[0], "raw_data", b"short"),
)
