// tilesmith._native. It is compiled since checking a call's arrays in Python would take ten microseconds.
#include "python/native/plan.h"

namespace tilesmith::python {
namespace {

// Those of the Python class, or None.
py::object members_of(const std::optional<Layout>& layout) {
  if (!layout) return py::none();
  return py::make_tuple(layout->dtype, layout->shape_tuple(), layout->strides_tuple(), layout->span,
                        py::cpp_function([own = *layout] { return own.empty(); }, py::name("empty")));
}

py::tuple operands_in(Library& library, const std::string& problem, int64_t size) {
  const Operands all(library.describe(problem, size));
  return py::make_tuple(members_of(all.x), members_of(all.y), members_of(all.out), members_of(all.residual),
                        members_of(all.weights), members_of(all.bias), members_of(all.z), members_of(all.mask));
}

py::object run(Plan& plan, py::handle x, py::handle y, py::handle z, py::handle out, py::handle residual,
               py::handle mask) {
  return plan.run(plan.check(x, y, z, out, residual, mask));
}

py::cpp_function bound(const std::shared_ptr<Plan>& plan, py::handle x, py::handle y, py::handle z,
                       py::handle out, py::handle residual, py::handle mask) {
  return {[plan, call = plan->check(x, y, z, out, residual, mask),
           kept_alive = py::make_tuple(x, y, z, residual, mask)] { return plan->run(call); },
          py::name("run")};
}

// Without it, pickle's oldest protocols abort.
void refuse_pickling(py::handle /*self*/) {
  throw py::type_error("a library or a plan cannot be pickled; create it in each process");
}

void raise_as_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const ts::Error& error) {
    const py::object type = py::module_::import("tilesmith._errors").attr("Error");
    // A message may quote part of a character.
    const py::object message = py::bytes(error.what()).attr("decode")("utf-8", "replace");
    py::set_error(type, type(static_cast<int>(error.status()), message));
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(raise_as_error);
  py::classh<Library>(module, "Library")
      .def(py::init<std::string, int>())
      .def("operands", operands_in)
      .def("__reduce__", refuse_pickling);
  py::classh<Plan>(module, "Plan")
      .def(py::init<std::shared_ptr<Library>, const std::string&, py::handle, py::handle>())
      .def("kernel", &Plan::kernel)
      .def("run", run)
      .def("bind", bound)
      .def("__reduce__", refuse_pickling);
}

}  // namespace tilesmith::python
