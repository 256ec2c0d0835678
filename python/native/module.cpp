// tilesmith._native. It is compiled since checking a call's arrays in Python would take ten microseconds.
#include <pybind11/stl/filesystem.h>

#include "python/native/plan.h"

namespace tilesmith::python {
namespace {

using namespace py::literals;

void define_layouts(py::module_& module) {
  py::class_<Layout>(module, "Layout", "How an array lies in memory.")
      .def_readonly("dtype", &Layout::dtype)
      .def_property_readonly("shape", &Layout::shape_tuple)
      .def_property_readonly("strides", &Layout::strides_tuple, "In bytes.")
      .def_readonly("span", &Layout::span, "The bytes from its first element to the end of its last.")
      .def("empty", &Layout::empty, "A new array of this layout, which starts on a cache line.")
      .def("__repr__", [](const Layout& layout) {
        return py::str("Layout(dtype={}, shape={}, strides={})")
            .format(layout.dtype, layout.shape_tuple(), layout.strides_tuple());
      });
  py::class_<Operands>(module, "Operands", "Each is None if the problem takes no such operand.")
      .def_readonly("x", &Operands::x)
      .def_readonly("y", &Operands::y)
      .def_readonly("out", &Operands::out)
      .def_readonly("residual", &Operands::residual)
      .def_readonly("weights", &Operands::weights)
      .def_readonly("bias", &Operands::bias);
}

void define_plan(py::module_& module) {
  py::classh<Plan> type(module, "Plan",
                        "A problem bound to a kernel and its packed weights. Threads may share it.");
  const auto on_arrays = [&](const char* name, const char* help, auto function) {
    type.def(name, function, "x"_a, "y"_a = py::none(), py::kw_only(), "out"_a = py::none(),
             "residual"_a = py::none(), help);
  };
  type.def_property_readonly("problem", &Plan::problem)
      .def_property_readonly("kernel", &Plan::kernel,
                             "`tuned` or `generic`, then the instruction set and the schedule.");
  on_arrays("__call__", "Runs the plan, and returns `out`, or a new array without it.",
            [](Plan& plan, py::handle x, py::handle y, py::handle out, py::handle residual) {
              return plan.run(plan.check(x, y, out, residual));
            });
  on_arrays(
      "bind", "Checks the arrays once. The function that it returns runs the plan on whatever they then hold.",
      [](const std::shared_ptr<Plan>& plan, py::handle x, py::handle y, py::handle out, py::handle residual) {
        return py::cpp_function([plan, call = plan->check(x, y, out, residual)] { return plan->run(call); });
      });
}

void define_library(py::module_& module) {
  py::classh<Library>(module, "Library")
      .def(py::init<const std::filesystem::path&, int>(), "folder"_a, "threads"_a = 0,
           "The library in `folder`. Calls run on `threads` threads, or on every usable CPU if that is 0.")
      .def(
          "plan",
          [](const std::shared_ptr<Library>& library, const std::string& problem, py::handle weights,
             py::handle bias) { return std::make_shared<Plan>(library, problem, weights, bias); },
          "problem"_a, "weights"_a = py::none(), "bias"_a = py::none(),
          "Picks the kernel for `problem`, and packs copies of the weights and the bias.")
      .def(
          "operands",
          [](Library& library, const std::string& problem, int64_t size) {
            return Operands(library.describe(problem, size));
          },
          "problem"_a, "size"_a = 0,
          "The arrays that a plan for `problem` takes. `size` is one of its range, or 0 for the largest.");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
void raise_as_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ts::Error& error) {
    const py::object type = py::module_::import("tilesmith._errors").attr("Error");
    // A message may quote part of a character.
    const py::object message = py::bytes(error.what()).attr("decode")("errors"_a = "replace");
    py::set_error(type, type(static_cast<int>(error.status()), message));
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(raise_as_error);
  define_layouts(module);
  define_plan(module);
  define_library(module);
}

}  // namespace tilesmith::python
