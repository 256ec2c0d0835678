#include "runtime/log/log.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include "runtime/error.h"
#include "runtime/problem/text.h"

namespace tilesmith {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// Each layer's path.
std::map<std::string, std::string> parse_layers(std::string_view layers) {
  std::map<std::string, std::string> paths;
  for (const auto piece : std::views::split(layers, ',')) {
    const std::string_view layer(piece.begin(), piece.end());
    if (trimmed(layer).empty()) continue;
    const size_t equals = std::min(layer.find('='), layer.size());
    const std::string name = lower_case(trimmed(layer.substr(0, equals)));
    const std::string_view path = trimmed(layer.substr(std::min(equals + 1, layer.size())));
    if (name != "trace" && name != "bench" && name != "profile")
      reject("a logging layer must be trace, bench or profile, not {:?}", name);
    if (equals < layer.size() && path.empty()) reject("{}= names no file", name);
    if (!paths.emplace(name, path).second) reject("the layer {} is given twice", name);
  }
  return paths;
}

// Linked statically, the library does not know its folder.
std::string library_option() {
  Dl_info own{};
  std::error_code ignored;
  dladdr(reinterpret_cast<void*>(&library_option), &own);
  const std::filesystem::path file =
      std::filesystem::canonical(own.dli_fname == nullptr ? "" : own.dli_fname, ignored);
  if (file.filename() != "libtilesmith.so" || file.parent_path().filename() != "lib") return "";
  return " --library " + quoted_for_shell(file.parent_path().parent_path().string());
}

// A problem's text has no word for a NaN or an infinity, and one kernel serves all such scalars.
Problem with_finite_scalars(Problem problem) {
  const auto is_finite = [](std::complex<double> value) {
    return std::isfinite(value.real()) && std::isfinite(value.imag());
  };
  if (!is_finite(problem.alpha)) problem.alpha = 2;
  if (!is_finite(problem.beta)) problem.beta = 2;
  return problem;
}

}  // namespace

Log::Log(std::string_view layers) {
  for (const auto& [name, path] : parse_layers(layers)) {
    auto sink = std::make_unique<Sink>(path);
    if (name == "profile") {
      profile_ = &profile_for(std::move(sink));
    } else {
      (name == "trace" ? trace_ : bench_) = std::move(sink);
    }
  }
}

void Log::record(const char* function, const LoggedCall& call) const {
  if (trace_) {
    remark(
        function,
        fmt::format("{}{} on {} thread{} -> {}", call.repeats == 1 ? "" : fmt::format("{} of ", call.repeats),
                    to_text(call.problem), call.threads, call.threads == 1 ? "" : "s", call.kernel));
  }
  if (!call.is_tunable) return;
  if (bench_) {
    static const std::string* const library = new std::string(library_option());  // It outlives exit().
    bench_->write(fmt::format("tilesmith bench {} --threads {}{}\n",
                              quoted_for_shell(to_text(with_finite_scalars(call.problem))), call.threads,
                              *library));
  }
  if (profile_ != nullptr) count_calls(*profile_, with_finite_scalars(call.problem), call.repeats, call.kernel);
}

void Log::remark(const char* function, std::string_view text) const {
  if (trace_) trace_->write(fmt::format("{}: {}\n", function, text));
}

}  // namespace tilesmith
