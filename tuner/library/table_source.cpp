#include "tuner/library/table_source.h"

#include <fmt/ranges.h>

#include "runtime/cpu.h"
#include "tuner/library/tuned_table.h"

namespace tilesmith {
namespace {

std::string braced(const auto& numbers) { return fmt::format("{{{}}}", fmt::join(numbers, ",")); }

std::string source_of(const Pattern& pattern) {
  return braced(std::array{braced(pattern.low), braced(pattern.high)});
}

class TableWriter {
 public:
  void add(const Eligibility& serves, const KernelSpec& kernel) {
    const std::string symbol = kernel.symbol();
    const std::string description = fmt::format("{} {} {}", kernel.is_generic() ? "generic" : "tuned",
                                                to_text(serves.isa), to_text(kernel.schedule));
    declarations += fmt::format("extern \"C\" KernelFunction {0}_sizes, {0}_pack, {0}_run;\n", symbol);
    entries += fmt::format("{{{{{}, Accuracy({}), Isa({}), {}, {:.17e}}}, ", source_of(serves.pattern),
                           static_cast<int>(serves.accuracy), static_cast<int>(serves.isa), serves.threads,
                           serves.least_flops);
    entries += fmt::format("{{{0}_sizes, {0}_pack, {0}_run}}, {1:?}, {2}}},\n", symbol, description,
                           layout_of(serves, kernel));
  }

  void add(const Selector& selector) {
    declarations += fmt::format("constexpr Selector::Input inputs{}[] = {{\n", ++networks_);
    for (const auto& [least, most, weights] : selector.inputs)
      declarations += fmt::format("{{{}, {}, {}}},\n", least, most, braced(weights));
    declarations += fmt::format("}};\nconstexpr Selector::Output outputs{}[] = {{\n", networks_);
    for (const auto& [kernel, bias, weights] : selector.outputs)
      declarations += fmt::format("{{{}, {}, {}}},\n", kernel, bias, braced(weights));
    declarations += "};\n";
    selectors += fmt::format("{{{0}, Isa({1}), {2}, inputs{3}, outputs{3}}},\n", source_of(selector.pattern),
                             static_cast<int>(selector.isa), braced(selector.biases), networks_);
  }

  std::string declarations, entries, selectors;

 private:
  // A generic kernel's depends on what its pattern fixes.
  size_t layout_of(const Eligibility& serves, const KernelSpec& kernel) {
    if (kernel.is_generic()) return 0;
    const std::string name = weight_layout(serves.pattern.high, kernel.schedule).name;
    return layouts_.try_emplace({tier_of(serves.isa), name}, layouts_.size() + 1).first->second;
  }

  std::map<std::pair<Isa, std::string>, size_t> layouts_;
  int networks_ = 0;
};

}  // namespace

std::string table_source(const LibraryKernels& kernels) {
  TableWriter table;
  for (const auto& [winner, kernel] : kernels.tuned) table.add(eligibility_of(winner), kernel);
  for (const KernelSpec& kernel : kernels.generic.kernels()) table.add(kernel.serves, kernel);
  for (const Selector& selector : kernels.generic.selectors()) table.add(selector);
  return fmt::format(R"(#include "runtime/kernel.h"
namespace tilesmith {{
{0}
constexpr KernelEntry entries[] = {{
{1}}};
constexpr std::array<Selector, {2}> selectors{{{{
{3}}}}};
constinit const KernelTable library_kernels{{std::span(entries).first({5}), std::span(entries).subspan({4}),
                                            std::span(entries).first({4}).subspan({5}), selectors}};
}}
)",
                     table.declarations, table.entries, kernels.generic.selectors().size(), table.selectors,
                     kernels.tuned.size(), kernels.exact_rows);
}

}  // namespace tilesmith
