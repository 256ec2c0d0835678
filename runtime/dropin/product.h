// A row-major gemm, as the drop-ins' routines come down to.
#pragma once

#include <algorithm>
#include <complex>

#include "runtime/dropin/routine.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::dropin {

template <typename Element>
struct Product {
  int trans_a, trans_b;  // Each a gemm::Transpose.
  int m, n, k;
  Element alpha;
  const Element* a;
  int lda;
  const Element* b;
  int ldb;
  Element beta;
  Element* c;
  int ldc;

  // The same memory, read by columns.
  [[nodiscard]] Product transposed() const {
    return {trans_b, trans_a, n, m, k, alpha, b, ldb, a, lda, beta, c, ldc};
  }

  ts_status operator()(ts_context* context) const {
    const auto multiply = std::get<type_of<Element>>(std::make_tuple(ts_sgemm, ts_dgemm, ts_cgemm, ts_zgemm));
    return multiply(context, TS_ROW_MAJOR, static_cast<ts_transpose>(TS_NO_TRANS + trans_a),
                    static_cast<ts_transpose>(TS_NO_TRANS + trans_b), m, n, k, as_blas_scalar(alpha), a, lda, b,
                    ldb, as_blas_scalar(beta), c, ldc);
  }

  [[nodiscard]] std::optional<Key> key(int32_t operation = gemm::id, Device device = on_cpu) const {
    if (std::min({m, n, k}) <= 0 || alpha == Element{0} || std::max(trans_a, trans_b) > gemm::conjugated)
      return std::nullopt;
    Key key{operation};
    key[gemm::m] = m;
    key[gemm::n] = n;
    key[gemm::k] = k;
    key[gemm::trans] = gemm::trans_field(trans_a, trans_b);
    key[gemm::lda] = lda;
    key[gemm::ldb] = ldb;
    key[gemm::ldc] = ldc;
    key[gemm::batch] = 1;
    key[gemm::beta_kind] = gemm::beta_kind_of(beta);
    key[type_field] = type_of<Element>;
    key[device_field] = device;
    return key;
  }
};

}  // namespace tilesmith::dropin
