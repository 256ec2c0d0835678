#include "generators/halide/outline.h"

#include <fmt/format.h>

namespace tilesmith {
namespace {

using namespace Halide;
using namespace Halide::Internal;

using Lines = std::vector<std::string>;

// `sums.s1.depth_step_loop.rebased` is `depth_step`, and `sums$2` is `sums`.
std::string plain_name(const std::string& name) {
  const size_t stage = name.find(".s");
  const std::string own = name.substr(stage == std::string::npos ? 0 : name.find('.', stage + 1) + 1);
  return own.substr(0, std::min(own.find("_loop"), own.find_first_of("$.")));
}

std::string count_of(const Expr& extent) {
  const auto count = as_const_int(extent);
  return count ? fmt::format(" ({})", *count) : "";
}

class Outliner : public IRVisitor {
 public:
  explicit Outliner(const Module& module) : module_(module) {}

  [[nodiscard]] Lines lines_of(const Stmt& body) const {
    Outliner inner(module_);
    if (body.defined()) body.accept(&inner);
    return inner.lines_;
  }

 private:
  using IRVisitor::visit;

  void visit(const For* loop) override {
    nest(fmt::format("for each {}{}", plain_name(loop->name), count_of(loop->extent)), loop->body);
  }

  // Each case of an edge has loops of its own. They are shown once.
  void visit(const IfThenElse* branch) override {
    add(std::max(lines_of(branch->then_case), lines_of(branch->else_case),
                 [](const Lines& one, const Lines& other) { return one.size() < other.size(); }));
  }

  void visit(const Store* store) override {
    if (!store->name.starts_with('_')) add({"compute " + plain_name(store->name)});
  }

  void visit(const Call* call) override {
    if (call->name == "halide_do_par_for") {
      nest(fmt::format("for each task{}, in parallel", count_of(call->args[2])),
           module_.get_function_by_name(call->args[0].as<Variable>()->name.substr(2)).body);
    } else if (call->name == "tilesmith_launch" || call->name == "tilesmith_cublas" ||
               call->name == "tilesmith_solve") {
      add({call->name == "tilesmith_launch" ? "launch a GPU kernel" : "call cuBLAS"});
    } else {
      IRVisitor::visit(call);
    }
  }

  void nest(const std::string& heading, const Stmt& body) {
    Lines lines{heading};
    for (const std::string& line : lines_of(body)) lines.push_back("  " + line);
    if (lines.size() > 1) add(lines);
  }

  // Unrolling repeats a body, which may have several parts.
  void add(const Lines& lines) {
    lines_.insert(lines_.end(), lines.begin(), lines.end());
    for (int length = 1; 2 * length <= std::ssize(lines_); ++length) {
      const auto repeat = lines_.end() - length;
      if (repeat->starts_with(' ') || !std::equal(repeat, lines_.end(), repeat - length)) continue;
      lines_.erase(repeat, lines_.end());
      return;
    }
  }

  const Module& module_;
  Lines lines_;
};

}  // namespace

std::string outline_of(const Module& module, const std::string& function) {
  return fmt::format("{}\n",
                     fmt::join(Outliner(module).lines_of(module.get_function_by_name(function).body), "\n"));
}

}  // namespace tilesmith
