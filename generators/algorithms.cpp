// Each operation's list of algorithms.
#include "generators/algorithm.h"

namespace tilesmith {

namespace gemm {
extern const Algorithm packed;
}
namespace conv {
extern const Algorithm im2col, direct, winograd;
}

std::span<const Algorithm* const> algorithms_for(const Key& key) {
  // In the order of operations().
  static const std::vector<std::vector<const Algorithm*>> lists{
      {&gemm::packed},
      {&conv::im2col, &conv::direct, &conv::winograd},
  };
  return lists.at(key[0]);
}

}  // namespace tilesmith
