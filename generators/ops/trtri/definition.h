// What every algorithm knows of a batch of triangular matrices.
//
// X = inverse(A) is found from X A = I, as LAPACK finds it. A line is a column, and so contiguous. With lines
// and their elements counted from the triangle's tip, both triangles take one recurrence:
//
//   X[j][c] = (I[j][c] - the sum of A[j][k] X[k][c] over c <= k < j) / A[j][j]
//
// The c are independent, so they fill vectors and threads. A lower triangle's tip is at the end of its memory.
#pragma once

#include "generators/loops/task_grid.h"
#include "runtime/problem/trtri.h"

namespace tilesmith::trtri {

inline const Var component("component");  // Of a complex number.

// Where one matrix and its inverse are, in reals from `out`.
struct Place {
  Expr a, inverse;

  [[nodiscard]] Expr is_in_place() const { return a == inverse; }
};

class Matrices {
 public:
  // The pattern must fix the type.
  explicit Matrices(KernelBuilder& kernel);

  // `reads_list` stands for `is_listed`, on which the caller may have branched.
  [[nodiscard]] Place place(const Expr& which, const Expr& reads_list) const;
  // The same, computed once for each iteration of `nest`'s loop `var`.
  [[nodiscard]] Place place(const Expr& which, const Nest& nest, const Var& var) const;
  // If not, the matrices of a list may still be.
  [[nodiscard]] Expr is_all_in_place() const { return a_source_.address == out_source_.address; }
  // As an integer.
  [[nodiscard]] Expr address_of_a(const Expr& which) const;

  // A count from the tip as an index in memory, and the reverse.
  [[nodiscard]] Expr turned(const Expr& index) const { return tip_ + step_ * index; }
  // The reals of the vector that is `first` reals from the tip: their indices in a line, and their own
  // distances.
  [[nodiscard]] Expr reals_at(const Expr& first, int lanes) const;
  [[nodiscard]] Expr distances(const Expr& first, int lanes) const;

  // These take indices in memory.
  [[nodiscard]] Expr a(const Place& place, const Expr& line, const Expr& real) const {
    return a_({real, line, wide_index(place.a)});
  }
  [[nodiscard]] Expr inverse(const Place& place, const Expr& line, const Expr& real) const {
    return inverse_(in_out(place, line, real));
  }
  [[nodiscard]] static std::vector<Expr> in_out(const Place& place, const Expr& line, const Expr& real) {
    return {real, line, wide_index(place.inverse)};
  }
  [[nodiscard]] Scalar diagonal(const Place& place, const Expr& index) const;

  // The index of the first zero on a non-unit diagonal, or -1, for each iteration of `nest`'s loop `var`.
  [[nodiscard]] Expr first_zero(const Place& place, const Nest& nest, const Var& var) const;
  // `index`, once the call knows of that zero. For the CPU.
  [[nodiscard]] Expr reported(const Expr& which, const Expr& index) const;

  // How many elements of the line `j`, from the tip, the call writes.
  [[nodiscard]] Expr written(const Expr& is_in_place, const Expr& j) const {
    return select(is_in_place, j + select(is_unit, 0, 1), size);
  }

  // The `component` that is written for the element `c` of the line `j`, given what a solver found there.
  [[nodiscard]] Expr stored(const Expr& j, const Expr& c, const Expr& found) const {
    return select(c == j && is_unit, Halide::cast(found.type(), component == 0), only_if(c <= j, found));
  }

  int components;
  Expr size, is_turned, is_unit, is_listed;
  Array out;

 private:
  struct Source {
    Array list;
    Expr address, stride;
  };
  static Source source(KernelBuilder& kernel, Operand operand, Field stride);
  [[nodiscard]] Expr bytes_from_out(const Source& source, const Expr& which, const Expr& reads_list) const;

  Expr tip_, step_;  // Of turned(). A select would stay inside every loop.
  Array a_, inverse_;
  Source a_source_, out_source_;
  Expr info_;
};

// The one that `component` names.
inline Expr component_of(const Scalar& number) {
  return number.imaginary.defined() ? select(component == 0, number.real, number.imaginary) : number.real;
}

// By its bits, since fast math would take a NaN for zero.
Expr is_zero(const Scalar& number);

// It overflows only where the result does.
Scalar reciprocal(const Scalar& number);

// As many of the call's threads as the batch keeps busy.
Expr useful_threads(KernelBuilder& kernel);

}  // namespace tilesmith::trtri
