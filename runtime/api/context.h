#pragma once

#include <array>
#include <new>

#include "runtime/api/arguments.h"
#include "runtime/api/workspace.h"
#include "runtime/cuda/gpu.h"
#include "runtime/execute.h"
#include "runtime/log/log.h"
#include "runtime/team.h"

namespace tilesmith {

// A problem with its kernel chosen and sized, so that a call has nothing left to look up.
struct Binding {
  Problem problem;
  const KernelEntry* entry = nullptr;
  int threads = 0;
  KernelSizes sizes;  // On that many threads.
};

// `isa` is the CPU's. The `packer` is as for choose_kernel().
Binding new_binding(const Problem& problem, Isa isa, int threads, const KernelEntry* packer = nullptr);

// The arguments of a call that its binding depends on. The first must tell kinds of call apart.
using Signature = std::array<int64_t, 12>;

constexpr int64_t signature_pair(int high, int low) { return int64_t{high} << 32 | static_cast<uint32_t>(low); }

// A binding serves calls with other scalars than its own.
inline LoggedCall logged_call(const Binding& binding, const KernelCall& call, int threads, int repeats = 1) {
  Problem problem = binding.problem;
  std::tie(problem.alpha, problem.beta) = std::pair(call.alpha, call.beta);
  return {problem, binding.entry->description, threads, repeats,
          call.alpha != 0.0 && (!call.is_listed() || is_valid(problem))};
}

inline Device device_of(const Key& key) { return is_on_gpu(key) ? on_cuda : on_cpu; }

}  // namespace tilesmith

struct ts_context {
  tilesmith::Isa isa = tilesmith::Isa::baseline;
  int threads = 1;
  tilesmith::Device device = tilesmith::on_cpu;  // Of the BLAS-shaped calls.
  bool is_watched = false;                       // By a log or a query. Calls then take the slow way.
  const char* function = "";                     // The call in progress.
  tilesmith::Team team;
  tilesmith::ThreadPool pool = team.pool();
  tilesmith::Workspace workspace;
  std::optional<int64_t> queried_bytes;  // During a workspace query.
  std::optional<tilesmith::Log> log;
  void* stream = nullptr;
  std::map<unsigned long long, tilesmith::cuda::Gpu> gpus;  // By CUDA context.
  std::array<char, 512> error{};            // Fixed, so that running out of memory can be reported.
  int64_t first_zero = tilesmith::no_zero;  // If that error was TS_SINGULAR.
  // Recent BLAS-shaped calls and sizes of ranges, each in the place that its signature hashes to.
  struct Recent {
    tilesmith::Signature signature{};
    tilesmith::Binding binding;
  };
  std::array<Recent, 128> recent;

  // The binding of a recent call with this signature, which is then neither checked nor dispatched again. Else
  // `make_binding()`.
  [[gnu::always_inline]] const tilesmith::Binding& recall(const tilesmith::Signature& signature,
                                                          const auto& make_binding) {
    uint64_t hash = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < signature.size(); ++i) hash += static_cast<uint64_t>(signature[i]) << (3 * i);
    auto& [known, binding] = recent[(hash * 0x9E3779B97F4A7C15 >> 57) % recent.size()];
    int64_t differences = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < signature.size(); ++i) differences |= signature[i] ^ known[i];
    if (differences != 0) [[unlikely]] {
      binding = make_binding();
      known = signature;
    }
    return binding;
  }

  // A workspace query takes any pointer for a matrix.
  void require_matrix(const void* pointer, const char* name) const {
    if (pointer == nullptr && !queried_bytes) [[unlikely]]
      tilesmith::reject_null(name);
  }
  void require_matrices(const void* const* pointers, const char* name, int count) const {
    if (!queried_bytes) tilesmith::require_each(pointers, name, count, device);
  }

  // Fills in the call's key, threads and info.
  void run(const tilesmith::Binding& binding, tilesmith::KernelCall& call) {
    call.key = &binding.problem.key;
    call.threads = threads;
    int64_t info = tilesmith::no_zero;
    call.operands[tilesmith::Operand::info] = &info;
    if (binding.threads == threads && !is_watched && !tilesmith::is_on_gpu(*call.key) &&
        workspace_bytes(binding.sizes, threads) <= std::ssize(workspace.ready())) [[likely]] {
      run_kernel(binding.entry->kernel, call, binding.sizes, workspace.ready().data(), pool);
    } else {
      prepare_and_run(binding, call);
    }
    if (info != tilesmith::no_zero) [[unlikely]]
      reject_singular(info);
  }

  // Logs a call that is about to run with `bytes` of workspace. In a query, it notes them instead, and is
  // false.
  bool admits(const tilesmith::LoggedCall& call, int64_t bytes);
  // The same for a call that needs no kernel.
  bool admits_without_kernel(const char* reason) const;  // NOLINT(modernize-use-nodiscard)

  tilesmith::cuda::Gpu& gpu() { return gpus[tilesmith::cuda::current_context().id]; }
  // The whole of a call with alpha = 0, which must not read its inputs.
  void scale_output(const tilesmith::Problem& problem, void* out);
  ts_status fail(ts_status status, const char* message) noexcept;

 private:
  void prepare_and_run(const tilesmith::Binding& binding, tilesmith::KernelCall& call);
  [[noreturn]] void reject_singular(int64_t place);
};

namespace tilesmith {

// The C boundary: no exception crosses it.
template <typename Body>
[[gnu::always_inline]] inline ts_status guarded(ts_context* context, const char* function,
                                                const Body& body) noexcept {
  if (context == nullptr) return TS_INVALID_CONTEXT;
  context->function = function;
  try {
    body();
    return TS_OK;
  } catch (const Error& error) {
    return context->fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return context->fail(TS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return context->fail(TS_INTERNAL_ERROR, error.what());
  }
}

}  // namespace tilesmith
