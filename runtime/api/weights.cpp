#include "runtime/api/weights.h"

#include <cstring>

using namespace tilesmith;

Memory tilesmith::packed_for(const Binding& binding, const void* weights, bool clears_gaps) {
  Memory packed(binding.sizes.packed_bytes, Memory::for_weights);
  if (clears_gaps) std::fill_n(packed.data(), packed.size(), std::byte{0});
  pack_weights(binding.entry->kernel, binding.problem.key, weights, packed.data());
  return packed;
}

std::shared_ptr<const Memory> ts_weights::form_for(const Binding& binding) {
  const Key key = operation_of(binding.problem.key).weights_key(binding.problem.key);
  const std::scoped_lock lock(mutex_);
  std::erase_if(forms_, [](const Form& form) { return form.packed.expired(); });
  for (const Form& form : forms_) {
    if (auto known = form.packed.lock(); known && form.packer == binding.entry && form.key == key) return known;
  }
  // Different kernels often pack alike, but for the gaps that they leave.
  auto packed = std::make_shared<const Memory>(packed_for(binding, values, true));
  for (const Form& form : forms_) {
    const auto known = form.packed.lock();
    if (known && known != packed && known->size() == packed->size() &&
        std::memcmp(known->data(), packed->data(), packed->size()) == 0)
      packed = known;
  }
  forms_.push_back({binding.entry, key, packed});
  return packed;
}

ts_status ts_weights_create(ts_context* context, const void* values, ts_weights** weights) {
  if (weights != nullptr) *weights = nullptr;
  return guarded(context, __func__, [&] {
    require(values, "values");
    require(static_cast<void*>(weights), "weights");
    *weights = new ts_weights(values);
  });
}

void ts_weights_destroy(ts_weights* weights) { delete weights; }
