// How a problem's operands lie in memory, and whether an array lies so.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <optional>

#include "runtime/include/tilesmith.h"

namespace tilesmith::python {

namespace py = pybind11;

// Raises a Python exception of the type `Raised`, whose message is formatted as Python does.
template <typename Raised>
[[noreturn]] void raise(const char* message, const auto&... values) {
  throw Raised(py::str(message).format(values...).template cast<std::string>());
}

inline py::object numpy(const char* name) { return py::module_::import("numpy").attr(name); }

// NumPy has no bfloat16 of its own.
inline py::dtype dtype_of(ts_type type) {
  if (type == TS_BF16) return py::dtype::from_args(py::module_::import("ml_dtypes").attr("bfloat16"));
  return py::dtype(std::array{"f4", "f8", "c8", "c16", "?", "", "f2"}.at(type));
}

class Layout {
 public:
  explicit Layout(const ts_tensor& tensor)
      : dtype(dtype_of(tensor.type)), shape(tensor.shape, tensor.shape + tensor.rank), span(dtype.itemsize()) {
    for (int axis = 0; axis < tensor.rank; ++axis)
      span += (shape[axis] - 1) * strides.emplace_back(tensor.strides[axis] * dtype.itemsize());
  }

  [[nodiscard]] py::tuple shape_tuple() const { return py::cast(shape); }
  [[nodiscard]] py::tuple strides_tuple() const { return py::cast(strides); }

  // A new array, which starts on a cache line.
  [[nodiscard]] py::array empty() const {
    constexpr size_t cache_line = 64;
    py::array_t<uint8_t> memory(span + py::ssize_t{cache_line});
    uint8_t* start = memory.mutable_data();
    return {dtype, shape, strides, start + -reinterpret_cast<uintptr_t>(start) % cache_line, memory};
  }

  // The array itself, which must lie as this does.
  [[nodiscard]] py::array checked(const char* name, py::handle given) const {
    py::array array = with_these_elements(name, given);
    if (!has_strides_of(array))
      raise<py::value_error>("{} must have the strides {}, not {}", name, strides_tuple(),
                             array.attr("strides"));
    if (!is_aligned(array)) raise<py::value_error>("{} is not aligned to its elements", name);
    return array;
  }

  // The array, or a copy of it that lies as this does.
  [[nodiscard]] py::array laid_out(const char* name, py::handle given) const {
    py::array array = with_these_elements(name, given);
    if (has_strides_of(array) && is_aligned(array)) return array;
    py::array copy = empty();
    copy[py::ellipsis()] = array;
    const py::object is_equal = numpy("array_equal")(copy, array, py::arg("equal_nan") = true);
    if (!is_equal.cast<bool>())
      raise<py::value_error>("{} cannot have the strides {}, under which its matrices overlap", name,
                             strides_tuple());
    return copy;
  }

  py::dtype dtype;
  std::vector<py::ssize_t> shape;
  std::vector<py::ssize_t> strides;  // In bytes, as NumPy's are.
  py::ssize_t span;                  // The bytes from its first element to the end of its last.

 private:
  static bool is_plain_array(py::handle given) {
    if (!py::isinstance<py::array>(given)) return false;
    const bool is_subclass = Py_TYPE(given.ptr())->tp_base != &PyBaseObject_Type;
    return !is_subclass || !py::isinstance(given, numpy("ma").attr("MaskedArray"));
  }

  [[nodiscard]] py::array with_these_elements(const char* name, py::handle given) const {
    if (!is_plain_array(given))
      raise<py::type_error>("{} must be a plain NumPy array, not {}", name,
                            py::type::of(given).attr("__name__"));
    auto array = py::reinterpret_borrow<py::array>(given);
    if (const py::dtype theirs = array.dtype(); !theirs.is(dtype) && !theirs.equal(dtype))
      raise<py::type_error>("{} must have the dtype {}, not {}", name, dtype, theirs);
    if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim()))
      raise<py::value_error>("{} must have the shape {}, not {}", name, shape_tuple(), array.attr("shape"));
    return array;
  }

  [[nodiscard]] bool has_strides_of(const py::array& array) const {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1 && strides[axis] != array.strides()[axis]) return false;
    }
    return true;
  }

  static bool is_aligned(const py::array& array) {
    return (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0;
  }
};

// Each is missing if the problem takes no such operand.
struct Operands {
  explicit Operands(const ts_operands& all)
      : x(all.x),
        out(all.out),
        y(of(all.y)),
        residual(of(all.residual)),
        weights(of(all.weights)),
        bias(of(all.bias)),
        z(of(all.z)),
        mask(of(all.mask)) {}

  Layout x, out;
  std::optional<Layout> y, residual, weights, bias, z, mask;

 private:
  static std::optional<Layout> of(const ts_tensor& tensor) {
    return tensor.rank == 0 ? std::nullopt : std::optional(Layout(tensor));
  }
};

}  // namespace tilesmith::python
