#pragma once

#include <mutex>
#include <vector>

#include "runtime/api/context.h"

namespace tilesmith {

// The weights as the binding's kernel reads them.
Memory packed_for(const Binding& binding, const void* weights, bool clears_gaps = false);

}  // namespace tilesmith

// The caller's weights, and each packed form of them that a plan still holds.
struct ts_weights {
  explicit ts_weights(const void* values) : values(values) {}

  std::shared_ptr<const tilesmith::Memory> form_for(const tilesmith::Binding& binding);

  const void* const values;

 private:
  struct Form {
    const tilesmith::KernelEntry* packer;
    tilesmith::Key key;  // As the operation's weights_key() gives it.
    std::weak_ptr<const tilesmith::Memory> packed;
  };

  std::mutex mutex_;
  std::vector<Form> forms_;
};
