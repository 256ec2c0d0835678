#include "tuner/compile/catalogue.h"

#include <nlohmann/json.hpp>

#include "generators/cost/tile_shape.h"
#include "runtime/cpu.h"
#include "runtime/dispatch.h"
#include "runtime/error.h"
#include "runtime/problem/text.h"
#include "tuner/import/text_file.h"

namespace tilesmith {
namespace {

using nlohmann::json;

// NAME: PATTERN -> SCHEDULE. It stands for a kernel of each type that the pattern matches.
std::vector<KernelSpec> parse_kernels(const std::string& text, Isa isa) {
  const size_t colon = text.find(':');
  const size_t arrow = text.find("->");
  if (arrow == std::string::npos || colon > arrow)
    reject("expected NAME: PATTERN -> SCHEDULE, found {:?}", text);
  Line problems = parse_line(text.substr(colon + 1, arrow - colon - 1));
  const Schedule schedule = parse_line(text.substr(arrow + 2));
  const Pattern all = parse_kernel_pattern(problems);
  std::vector<KernelSpec> kernels;
  for (int type = all.low[type_field]; type <= all.high[type_field]; ++type) {
    if (!all.fixes(type_field)) problems.set("type", std::string(type_words.at(type)));
    KernelSpec& kernel = kernels.emplace_back(
        to_text(problems), schedule,
        Eligibility{.pattern = parse_kernel_pattern(problems), .isa = features_for(schedule, isa)},
        text.substr(0, colon));
    kernel.serves.accuracy = kernel.algorithm().accuracy;
  }
  return kernels;
}

std::vector<KernelSpec> read_kernels(const fs::path& file, Isa isa) {
  std::vector<KernelSpec> kernels;
  const std::vector<std::string> lines = read_lines(file);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].empty() || lines[i].starts_with('#')) continue;
    at(fmt::format("{}:{}", file.string(), i + 1), [&] {
      const std::vector<KernelSpec> own = parse_kernels(lines[i], isa);
      if (std::ranges::count(kernels, own[0].name, &KernelSpec::name) != 0)
        reject("the name {} is taken", own[0].name);
      kernels.insert(kernels.end(), own.begin(), own.end());
    });
  }
  return kernels;
}

// The end of a list of numbers.
Selector::Units units_in(const json& numbers) {
  return json(numbers.end() - Selector::Units().size(), numbers.end());
}

// A feature that is newer than the fit has no weight.
std::vector<Selector::Input> read_inputs(const json& by_name, const Operation& operation) {
  std::vector<Selector::Input> inputs(operation.features.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto own = by_name.find(operation.features[i].name); own != by_name.end())
      inputs[i] = {own->at(0), own->at(1), units_in(*own)};
  }
  return inputs;
}

std::vector<Selector::Output> read_outputs(const json& by_name, const std::vector<KernelSpec>& kernels,
                                           Isa isa) {
  std::vector<Selector::Output> outputs;
  for (int32_t i = 0; i < std::ssize(kernels); ++i) {
    if (const auto own = by_name.find(kernels[i].name);
        own != by_name.end() && tier_of(kernels[i].serves.isa) == isa)
      outputs.push_back({i, own->at(0), units_in(*own)});
  }
  return outputs;
}

}  // namespace

Catalogue::Catalogue(const Installation& installation) {
  for (const Isa isa : all_isas) {
    for (KernelSpec& kernel :
         read_kernels(installation.schedules() / fmt::format("catalogue/{}.txt", to_text(isa)), isa))
      add(std::move(kernel));

    const fs::path file = installation.schedules() / fmt::format("selectors/{}.json", to_text(isa));
    if (!fs::exists(file)) continue;
    for (const json& selector : json::parse(read_file(file))) {
      const Pattern pattern = parse_pattern(parse_line(selector.at("problems").get<std::string>()));
      add({pattern, isa, units_in(selector.at("biases"))},
          {read_inputs(selector.at("features"), operation_of(pattern.low)),
           read_outputs(selector.at("kernels"), kernels_, isa)});
    }
  }
}

void Catalogue::add(KernelSpec kernel) {
  entries_.push_back({kernel.serves});
  kernels_.push_back(std::move(kernel));
}

void Catalogue::add(Selector selector, Network network) {
  if (network.outputs.empty()) return;
  const auto& kept = networks_.emplace_back(std::make_shared<Network>(std::move(network)));
  selector.inputs = kept->inputs;
  selector.outputs = kept->outputs;
  selectors_.push_back(selector);
}

Catalogue Catalogue::filtered(const std::function<bool(const KernelSpec&)>& admits) const {
  Catalogue part;
  std::map<int32_t, int32_t> new_places;
  for (int32_t i = 0; i < std::ssize(kernels_); ++i) {
    if (!admits(kernels_[i])) continue;
    new_places[i] = static_cast<int32_t>(part.kernels_.size());
    part.add(kernels_[i]);
  }
  for (const Selector& selector : selectors_) {
    Network network{{selector.inputs.begin(), selector.inputs.end()}};
    for (const auto& [kernel, bias, weights] : selector.outputs) {
      if (new_places.contains(kernel)) network.outputs.push_back({new_places[kernel], bias, weights});
    }
    part.add(selector, std::move(network));
  }
  return part;
}

const KernelSpec& Catalogue::kernel_for(const Problem& problem, Isa isa) const {
  return kernels_[&choose_kernel({.generic = entries_, .selectors = selectors_}, problem, isa, 1) -
                  entries_.data()];
}

KernelSpec Catalogue::kernel_of(const Problem& problem, const Target& target, const Trial& trial) const {
  return trial.is_generic ? kernel_for(problem, features_for(trial.schedule, target.isa))
                          : tuned_kernel(problem, trial.schedule, target.isa, target.threads);
}

}  // namespace tilesmith
