#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/problem/conv.h"
#include "runtime/problem/gemm.h"
#include "tuner/verify/test_case.h"

namespace tilesmith::bench {

// Its ts_args are on the problem's device.
struct Job : ts_args {
  Problem problem;
  const TestCase& operands;  // In host memory.
  int threads;
};

// One way in which a library does a job.
struct Contestant {
  std::function<void()> run;
  // Brings the result to Job::out, for a library that is allowed to leave it in its own layout.
  std::function<void()> collect = [] {};
  std::function<void()> prepare = [] {};  // Before the run that is checked.
};

// A gemm's matrices, wherever `const=` puts them. A gemm_bin's A is widened to floats, for a peer's sgemm.
struct Matrices {
  explicit Matrices(const Job& job);
  const void *a, *b;
  std::shared_ptr<std::vector<float>> widened;
};

inline bool is_plain_product(const Key& key) {
  return (key[0] == gemm::id || key[0] == gemm_bin::id) && !has_epilogue(key);
}

inline bool has_blas_call(const Key& key) {
  return is_plain_product(key) && key[gemm::constant] == gemm::no_constant && !is_16_bit(input_type(key));
}

// Whether a layer's output is dense, and has no residual and no activation.
inline bool has_only_bias(const Key& key) {
  return key[act_field] == 0 && key[residual_field] == no_residual &&
         key[conv::out_channels] == key[conv::filters];
}

// A library's ways, of which the fastest counts; none if it does not have the operation.
using Peer = std::function<std::vector<Contestant>(const Job&)>;

// The tuned library in that file, or without a name in this program, through a plan. A `threads` of zero means
// the job's.
Peer tilesmith_library(const std::string& file, int threads = 0);
// The same, through its BLAS-shaped calls.
Peer tilesmith_blas(const std::string& file);
// The library in that folder, through its BLAS drop-in.
Peer tilesmith_dropin(const std::string& folder);
// The same through the Python module, which checks the arrays in each call unless it is bound to them.
Peer tilesmith_python(const std::string& folder, bool is_bound);

// For trtri, the peer inverts a copy of the matrices in place, back and forth. The copying is not timed.
Peer in_place(const Peer& peer);
// For a 16-bit problem, the peer works on copies in f32. Converting them is not timed.
Peer in_f32(const Peer& peer);
std::vector<Contestant> lapack_trtri(const Job& job, const char* library);

std::vector<Contestant> plain_loop(const Job& job);
std::vector<Contestant> onednn(const Job& job);
// It has these types only on CPUs with instructions for them.
std::vector<Contestant> onednn_in_16_bits(const Job& job);
std::vector<Contestant> openblas(const Job& job);
std::vector<Contestant> mkl(const Job& job);
std::vector<Contestant> libxsmm(const Job& job);
// The `ways` of a module in bench/python.
Peer python_peer(const std::string& module);

std::vector<Contestant> cublas(const Job& job);
std::vector<Contestant> cudnn(const Job& job);

}  // namespace tilesmith::bench
