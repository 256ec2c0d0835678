#include "runtime/api/context.h"

#include <cstdio>

#include "runtime/dispatch.h"
#include "runtime/problem/element.h"

using namespace tilesmith;

namespace {

template <typename Element>
void scale_rows(Element* out, const Rows& rows, Element beta) {
  for (int64_t row = 0; row < rows.count; ++row) {
    for (Element& value : std::span(out + rows.first + row * rows.pitch, rows.length))
      value = beta == Element{0} ? Element{0} : beta * value;
  }
}

// The GPU loads a complex number whole, and a misaligned load ends its CUDA context.
void require_aligned_on_gpu(const Key& key, Operand operand, const void* matrix) {
  const int bytes = element_bytes(key, operand);
  if (reinterpret_cast<uintptr_t>(matrix) % bytes != 0)
    throw Error(TS_INVALID_POINTER,
                fmt::format("on the GPU, this type's matrices must be aligned to {} bytes, and {} is not",
                            bytes, matrix));
}

}  // namespace

Binding tilesmith::new_binding(const Problem& problem, Isa isa, int threads, const KernelEntry* packer) {
  const KernelEntry& entry =
      choose_kernel(library_kernels, problem, is_on_gpu(problem.key) ? Isa::cuda : isa, threads, packer);
  return {problem, &entry, threads, sizes_of(entry.kernel, problem.key, threads)};
}

bool ts_context::admits(const LoggedCall& call, int64_t bytes) {
  if (queried_bytes) {
    queried_bytes = std::max(*queried_bytes, Workspace::to_supply(device_of(call.problem.key), bytes));
  } else if (log) {
    log->record(function, call);
  }
  return !queried_bytes;
}

bool ts_context::admits_without_kernel(const char* reason) const {
  if (log && !queried_bytes) log->remark(function, fmt::format("no kernel, since {}", reason));
  return !queried_bytes;
}

void ts_context::prepare_and_run(const Binding& binding, KernelCall& call) {
  const Kernel& kernel = binding.entry->kernel;
  const KernelSizes sizes = binding.threads == threads ? binding.sizes : sizes_of(kernel, *call.key, threads);
  const int64_t bytes = workspace_bytes(sizes, threads);
  if (is_watched && !admits(logged_call(binding, call, threads), bytes)) return;
  if (is_on_gpu(*call.key) && !call.is_listed()) {
    for (const Operand operand : {Operand::x, Operand::y, Operand::out, Operand::residual})
      require_aligned_on_gpu(*call.key, operand, call.operands[operand]);
  }
  std::byte* memory = workspace.reserve(device_of(*call.key), bytes);
  if (is_on_gpu(*call.key)) {
    call.workspace = memory;
    gpu().run(kernel, call, sizes, stream);
  } else {
    run_kernel(kernel, call, sizes, memory, pool);
  }
}

void ts_context::reject_singular(int64_t place) {
  first_zero = place;
  throw Error(TS_SINGULAR,
              fmt::format("matrix {} is singular: its diagonal has a zero at index {}, counting from 0",
                          item_of(place), index_of(place)));
}

void ts_context::scale_output(const Problem& problem, void* out) {
  if (problem.beta == 1.0) return;
  if (is_on_gpu(problem.key)) require_aligned_on_gpu(problem.key, Operand::out, out);
  const auto scale = [this, &problem, out](const Rows& rows) {
    const Key& key = problem.key;
    if (is_on_gpu(key)) {
      gpu().cublas().scale(out_type(key),
                           static_cast<std::byte*>(out) + rows.first * element_bytes(key, Operand::out),
                           rows.count, rows.length, rows.pitch, problem.beta, stream);
      return;
    }
    with_element_type(out_type(key), [&]<typename Element>(Element) {
      scale_rows(static_cast<Element*>(out), rows, narrowed<Element>(problem.beta));
    });
  };
  // By reference, so that the std::function allocates nothing.
  operation_of(problem.key).visit_output(problem.key, std::cref(scale));
}

ts_status ts_context::fail(ts_status status, const char* message) noexcept {
  std::snprintf(error.data(), error.size(), "%s", message);
  if (status != TS_SINGULAR) first_zero = no_zero;
  try {
    if (log) log->remark(function, fmt::format("failed: {}", message));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the status says more than the log would.
  }
  return status;
}
