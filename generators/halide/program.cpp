#include "generators/halide/program.h"

#include <sstream>

#include "generators/halide/content_name.h"
#include "generators/halide/markers.h"
#include "generators/source_hashes.h"

namespace tilesmith {

using namespace Halide;

namespace {

void print(std::ostream& out, const Arguments::Argument& argument) {
  const auto& [parameter, value] = argument;
  out << parameter.name() << ' ' << parameter.type() << ' ' << value << '\n';
  for (int axis = 0; axis < parameter.dimensions(); ++axis)
    out << parameter.extent_constraint(axis) << ' ' << parameter.stride_constraint(axis) << '\n';
}

void print(std::ostream& out, const Steps& steps) {
  const auto& [outputs, views, call, threads, round_counter] = steps;
  std::vector<Func> funcs;
  for (const auto& [func, address] : outputs) {
    funcs.push_back(func);
    print(out, {func.output_buffer().parameter(), address});
  }
  std::vector<uint8_t> definitions_and_schedules;
  if (!funcs.empty()) serialize_pipeline(Pipeline(funcs), definitions_and_schedules);
  out.write(reinterpret_cast<const char*>(definitions_and_schedules.data()),
            std::ssize(definitions_and_schedules));
  for (const std::string& view : views) out << view << '\n';
  out << call << '\n' << threads << '\n' << round_counter << '\n';
}

}  // namespace

std::string hash_of(const Program& program) {
  const auto& [arguments, sizes, pack, run, target] = program;
  std::ostringstream out;
  out.precision(60);  // Halide prints numbers without an exponent.
  out << lowering_source_hash << ' ' << target << '\n';
  for (const Arguments::Argument& argument : arguments.all()) {
    print(out, argument);
    if (const auto* range = arguments.ranges().find(argument.parameter.name())) out << *range << '\n';
  }
  for (const Steps* steps : {&sizes, &pack, &run}) print(out, *steps);
  for (const Expr& formula : sealed_so_far()) out << formula << '\n';
  return content_name(out.str());
}

}  // namespace tilesmith
