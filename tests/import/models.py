"""Writes small ONNX models into the current folder."""

import numpy as np
import onnx
import onnx.parser


def save(name, text, weights=(), opset=20, **options):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "other": 1]> model {text}')
    for weight, shape in dict(weights).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f4"), weight))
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
