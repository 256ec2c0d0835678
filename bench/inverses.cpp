// Triangular inversion in place, which is the only way that LAPACK has.
#include <cstring>

#include "bench/cblas.h"
#include "runtime/problem/trtri.h"
#include "tuner/system/shared_library.h"

namespace tilesmith::bench {
namespace {

using namespace trtri;

template <typename Element>
void copy_out(const Job& job, const GuardedBuffer& inverses) {
  const Key& key = job.problem.key;
  for (int64_t column = 0; column < int64_t{key[batch]} * key[n]; ++column) {
    const auto [item, own] = std::div(column, int64_t{key[n]});
    const Element* from = inverses.data<Element>() + item * key[stride_a] + own * key[lda];
    Element* to = static_cast<Element*>(job.out) + item * key[stride_inv] + own * key[ldinv];
    for (int64_t row = 0; row < key[n]; ++row) {
      const bool is_inside = key[uplo] == upper ? row <= own : row >= own;
      to[row] = row == own && key[diag] == unit ? Element{1} : is_inside ? from[row] : Element{0};
    }
  }
}

}  // namespace

Peer in_place(const Peer& peer) {
  return [peer](const Job& job) -> std::vector<Contestant> {
    const Key& key = job.problem.key;
    if (key[0] != id) return peer(job);
    if (key[batch] > 1 && key[stride_a] == 0) return {};
    const GuardedBuffer copy = GuardedBuffer::clear_of_guards(operand_bytes(key)[Operand::x]);
    const auto own = std::make_shared<Job>(job);
    own->x = own->out = copy.data();
    std::vector<Contestant> ways = peer(*own);
    for (Contestant& way : ways) {
      way.prepare = [&job, copy] { std::memcpy(copy.data(), job.x, copy.bytes().size()); };
      way.run = [own, copy, run = way.run] { run(); };
      way.collect = [&job, &key, copy] {
        with_element_type(key[type_field], [&]<typename Element>(Element) { copy_out<Element>(job, copy); });
      };
    }
    return ways;
  };
}

std::vector<Contestant> lapack_trtri(const Job& job, const char* library) {
  auto* invert =
      load_function<void(const char*, const char*, const int*, void*, const int*, int*, size_t, size_t)>(
          library, typed_name("", job.problem.key, "trtri_").c_str());
  return in_place([invert](const Job& own) {
    const Key& key = own.problem.key;
    const auto one = [invert, &own, &key](int64_t item) {
      int info = 0;
      invert(key[uplo] == upper ? "U" : "L", key[diag] == unit ? "U" : "N", &key[n],
             static_cast<std::byte*>(own.out) + item * key[stride_a] * element_bytes(key, Operand::x),
             &key[lda], &info, 1, 1);
    };
    std::vector<Contestant> ways{{[one, &key] {
      for (int item = 0; item < key[batch]; ++item) one(item);
    }}};
    // Either the library's threads share each matrix, or the caller's share the batch.
    if (own.threads > 1 && key[batch] > 1) {
      ways.push_back({[one, &key] {
#pragma omp parallel for
        for (int item = 0; item < key[batch]; ++item) one(item);
      }});
    }
    return ways;
  })(job);
}

}  // namespace tilesmith::bench
