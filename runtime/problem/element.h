// The C++ types of a problem's elements.
#pragma once

#include <complex>

#include "runtime/problem/key.h"

namespace tilesmith {

// Calls `visit` with a zero of that type, which must be one that sums have.
template <typename Visitor>
decltype(auto) with_element_type(int type, const Visitor& visit) {
  if (type == f64) return visit(double{});
  if (type == c32) return visit(std::complex<float>{});
  if (type == c64) return visit(std::complex<double>{});
  return visit(float{});
}

template <typename Element>
inline constexpr ElementType type_of = std::is_same_v<Element, float>                 ? f32
                                       : std::is_same_v<Element, double>              ? f64
                                       : std::is_same_v<Element, std::complex<float>> ? c32
                                                                                      : c64;

template <typename Element>
Element narrowed(std::complex<double> scalar) {
  if constexpr (std::is_floating_point_v<Element>) {
    return static_cast<Element>(scalar.real());
  } else {
    return static_cast<Element>(scalar);
  }
}

// As CBLAS takes a scalar: a real one by value, and a complex one by address.
template <typename Element>
auto as_blas_scalar(const Element& scalar) {
  if constexpr (std::is_floating_point_v<Element>) {
    return scalar;
  } else {
    return static_cast<const void*>(&scalar);
  }
}

// A scalar in the bytes of its type, for a function that takes any by address.
class TypedScalar {
 public:
  TypedScalar(int type, std::complex<double> value)
      : is_double_(has_doubles(type)), single_(value), double_(value) {}
  [[nodiscard]] const void* address() const {
    return is_double_ ? static_cast<const void*>(&double_) : &single_;
  }

 private:
  bool is_double_;
  std::complex<float> single_;
  alignas(16) std::complex<double> double_;
};

}  // namespace tilesmith
