// The twelve BLAS-shaped gemm calls, against a plain loop, with their matrices wherever `place` puts them.
#pragma once

#include <random>

#include "runtime/problem/element.h"
#include "tests/api/context.h"

namespace tilesmith {

// Copies bytes to where the context computes, and back from there.
struct Mover {
  std::function<std::shared_ptr<void>(void* host, size_t bytes)> place = [](void* host, size_t) {
    return std::shared_ptr<void>(host, [](void*) {});
  };
  std::function<void(void* host, const void* placed, size_t bytes)> fetch = [](void*, const void*, size_t) {};
};

template <typename Element>
class GemmForms {
 public:
  GemmForms(ts_context* context, Mover mover) : context_(context), mover_(std::move(mover)) {}

  void expect_exact(int calls) {
    for (int call = 0; call < calls; ++call) expect_exact_call(call % 3, call % 7 == 0 ? 150 : 20);
  }

 private:
  // Matrices of small integers, with a gap after each stored line.
  struct Matrices {
    bool by_rows;
    int64_t pitch, stride;
    std::vector<Element> values;
    Element& at(int item, int row, int column) {
      return values[item * stride + (by_rows ? row * pitch + column : column * pitch + row)];
    }
  };

  int below(int count) { return static_cast<int>(random_() % count); }
  Element number() { return narrowed<Element>({below(5) - 2.0, below(5) - 2.0}); }

  Matrices matrices(int batch, int rows, int columns, bool by_rows) {
    const int64_t pitch = (by_rows ? columns : rows) + 1;
    Matrices drawn{by_rows, pitch, pitch * (by_rows ? rows : columns) + 2};
    std::generate_n(std::back_inserter(drawn.values), batch * drawn.stride, [&] { return number(); });
    return drawn;
  }

  void expect_exact_call(int form, int largest) {
    const bool row_major = below(2) == 0;
    const std::array trans{static_cast<ts_transpose>(TS_NO_TRANS + below(3)),
                           static_cast<ts_transpose>(TS_NO_TRANS + below(3))};
    const int m = 1 + below(largest);
    const int n = 1 + below(largest);
    const int k = below(largest);
    const int batch = form == 0 ? 1 : 1 + below(largest > 20 ? 2 : 12);
    const Element alpha = below(8) == 0 ? Element{0} : number();
    const Element beta = below(2) == 0 ? narrowed<Element>(below(2)) : number();
    std::array all{matrices(batch, m, k, row_major == (trans[0] == TS_NO_TRANS)),
                   matrices(batch, k, n, row_major == (trans[1] == TS_NO_TRANS)),
                   matrices(batch, m, n, row_major)};
    const auto input = [&](int which, int item, int row, int column) {
      const Element value = all[which].at(item, row, column);
      return trans[which] == TS_CONJ_TRANS ? narrowed<Element>(std::conj(std::complex<double>(value))) : value;
    };
    Matrices expected = all[2];
    for (int i = 0; i < batch * m * n; ++i) {
      Element sum = 0;
      for (int term = 0; term < k; ++term)
        sum += input(0, i / (m * n), i / n % m, term) * input(1, i / (m * n), term, i % n);
      Element& out = expected.at(i / (m * n), i / n % m, i % n);
      out = alpha * sum + beta * out;
    }
    ASSERT_EQ(
        multiply(form, row_major ? TS_ROW_MAJOR : TS_COL_MAJOR, trans, {m, n, k, batch}, alpha, beta, all),
        TS_OK)
        << ts_context_error(context_);
    ASSERT_TRUE(all[2].values == expected.values) << fmt::format("form {}, {}x{}x{}", form, m, n, k);
  }

  ts_status multiply(int form, ts_layout layout, std::array<ts_transpose, 2> trans, std::array<int, 4> sizes,
                     Element alpha, Element beta, std::array<Matrices, 3>& all) {
    using Stored = std::conditional_t<std::is_floating_point_v<Element>, Element, void>;
    const auto [m, n, k, batch] = sizes;
    std::vector<std::shared_ptr<void>> placed;
    std::array<std::vector<Element*>, 3> addresses;
    for (int i = 0; i < 3; ++i) {
      placed.push_back(mover_.place(all[i].values.data(), all[i].values.size() * sizeof(Element)));
      for (int item = batch - 1; item >= 0; --item)
        addresses[i].push_back(static_cast<Element*>(placed.back().get()) + item * all[i].stride);
      placed.push_back(mover_.place(static_cast<void*>(addresses[i].data()), batch * sizeof(void*)));
    }
    const auto first = [&](size_t i) { return static_cast<Stored*>(placed[2 * i].get()); };
    const auto list = [&](size_t i) { return static_cast<Stored**>(placed[2 * i + 1].get()); };
    const auto [single, strided, listed] = functions();
    const auto& [a, b, c] = all;
    const ts_status status =
        form == 0   ? single(context_, layout, trans[0], trans[1], m, n, k, as_blas_scalar(alpha), first(0),
                             a.pitch, first(1), b.pitch, as_blas_scalar(beta), first(2), c.pitch)
        : form == 1 ? strided(context_, layout, trans[0], trans[1], m, n, k, as_blas_scalar(alpha), first(0),
                              a.pitch, a.stride, first(1), b.pitch, b.stride, as_blas_scalar(beta), first(2),
                              c.pitch, c.stride, batch)
                    : listed(context_, layout, trans[0], trans[1], m, n, k, as_blas_scalar(alpha), list(0),
                             a.pitch, list(1), b.pitch, as_blas_scalar(beta), list(2), c.pitch, batch);
    mover_.fetch(all[2].values.data(), first(2), c.values.size() * sizeof(Element));
    return status;
  }

  static auto functions() {
    if constexpr (std::is_same_v<Element, float>) {
      return std::make_tuple(ts_sgemm, ts_sgemm_strided_batched, ts_sgemm_batched);
    } else if constexpr (std::is_same_v<Element, double>) {
      return std::make_tuple(ts_dgemm, ts_dgemm_strided_batched, ts_dgemm_batched);
    } else if constexpr (std::is_same_v<Element, std::complex<float>>) {
      return std::make_tuple(ts_cgemm, ts_cgemm_strided_batched, ts_cgemm_batched);
    } else {
      return std::make_tuple(ts_zgemm, ts_zgemm_strided_batched, ts_zgemm_batched);
    }
  }

  ts_context* context_;
  Mover mover_;
  std::mt19937 random_{1};
};

inline void expect_every_gemm_exact(ts_context* context, int calls, const Mover& mover = {}) {
  for (const int type : {f32, f64, c32, c64})
    with_element_type(
        type, [&]<typename Element>(Element) { GemmForms<Element>(context, mover).expect_exact(calls); });
}

}  // namespace tilesmith
