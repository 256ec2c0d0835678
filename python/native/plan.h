// A plan, which checks the arrays of its calls.
#pragma once

#include <algorithm>
#include <map>

#include "python/native/library.h"

namespace tilesmith::python {

// A call whose arrays have been checked.
struct Call {
  ts_args args{};
  py::object out;
};

// Its callers hold the GIL.
class Plan {
 public:
  Plan(std::shared_ptr<Library> library, const std::string& problem, py::handle weights, py::handle bias)
      : library_(std::move(library)),
        problem_(problem),
        whole_(library_->describe(problem, 0)),
        largest_(std::make_shared<Operands>(whole_)) {
    if (whole_.device != TS_DEVICE_CPU)
      raise<py::value_error>("NumPy arrays are in host memory, so they cannot run '{}'", problem);
    if (whole_.least_size != whole_.most_size) varying_ = find_varying_axis();
    const auto constant = [&](const char* name, const std::optional<Layout>& layout, py::handle given) {
      return takes(name, layout, given) ? std::optional(layout->laid_out(name, given)) : std::nullopt;
    };
    const auto own_weights = constant("weights", largest_->weights, weights);
    const auto own_bias = bias.is_none() ? std::nullopt : constant("bias", largest_->bias, bias);
    const void* weights_address = own_weights ? own_weights->data() : nullptr;
    const void* bias_address = own_bias ? own_bias->data() : nullptr;
    ts_plan* created = nullptr;
    library_->call([&](ts_context* context) {
      return library_->create_plan(context, problem.c_str(), weights_address, bias_address, &created);
    });
    plan_ = {created, library_->destroy_plan};
  }

  [[nodiscard]] const char* kernel() const { return library_->kernel_of(plan_.get()); }

  Call check(py::handle x, py::handle y, py::handle z, py::handle given_out, py::handle residual,
             py::handle mask) {
    const int64_t size = varying_ ? size_of(varying_->is_y ? y : x) : whole_.most_size;
    const std::shared_ptr<const Operands> operands = operands_at(size);
    if (given_out.is_none() && whole_.reads_out != 0)
      raise<py::type_error>("'{}' adds to its output, so it needs `out`", problem_);
    py::array out = given_out.is_none() ? operands->out.empty() : operands->out.checked("out", given_out);
    if (!out.writeable()) throw py::value_error("out is read-only");

    const auto address = [&](const char* name, const Layout& layout, py::handle given, bool may_be_out) {
      const py::array array = layout.checked(name, given);
      const intptr_t lead = reinterpret_cast<intptr_t>(array.data()) - reinterpret_cast<intptr_t>(out.data());
      const bool may_overlap = -layout.span < lead && lead < operands->out.span && (!may_be_out || lead != 0);
      if (may_overlap && numpy("shares_memory")(array, out).cast<bool>())
        raise<py::value_error>("out overlaps {}", name);
      return array.data();
    };
    const auto if_taken = [&](const char* name, const std::optional<Layout>& layout, py::handle given,
                              bool may_be_out) {
      return takes(name, layout, given) ? address(name, *layout, given, may_be_out) : nullptr;
    };
    return {{address("x", operands->x, x, whole_.may_be_in_place != 0), if_taken("y", operands->y, y, false),
             out.mutable_data(), if_taken("residual", operands->residual, residual, true), size,
             if_taken("z", operands->z, z, false), if_taken("mask", operands->mask, mask, false)},
            out};
  }

  [[nodiscard]] py::object run(const Call& call) const {
    library_->call([&](ts_context* context) { return library_->run_plan(context, plan_.get(), &call.args); });
    return call.out;
  }

 private:
  // The input and the axis, counted from the last, that show the size of a range's call.
  struct Varying {
    bool is_y;
    py::ssize_t axis;
    int64_t unit;  // Its extent over that size.
  };

  bool takes(const char* name, const std::optional<Layout>& layout, py::handle given) const {
    if (!layout && !given.is_none()) raise<py::type_error>("'{}' takes no {}", problem_, name);
    return layout.has_value();
  }

  std::shared_ptr<const Operands> operands_at(int64_t size) {
    constexpr size_t most_remembered = 1024;
    if (size == whole_.most_size) return largest_;
    if (const auto known = by_size_.find(size); known != by_size_.end()) return known->second;
    const auto operands = std::make_shared<Operands>(library_->describe(problem_, size));
    if (by_size_.size() >= most_remembered) by_size_.clear();
    return by_size_[size] = operands;
  }

  Varying find_varying_axis() {
    const auto least = operands_at(whole_.least_size);
    for (const bool is_y : {false, true}) {
      if (is_y && !least->y) break;
      const auto& small = is_y ? least->y->shape : least->x.shape;
      const auto& large = is_y ? largest_->y->shape : largest_->x.shape;
      for (py::ssize_t axis = 0; axis < std::ssize(small); ++axis) {
        const int64_t unit = large.rbegin()[axis] / whole_.most_size;
        if (large.rbegin()[axis] == unit * whole_.most_size && small.rbegin()[axis] == unit * whole_.least_size)
          return {is_y, axis, unit};
      }
    }
    raise<py::value_error>("no axis of the arrays of '{}' shows its size; make a plan for each", problem_);
  }

  // What is no such array counts as the largest, whose check will say what is wrong.
  [[nodiscard]] int64_t size_of(py::handle given) const {
    if (!py::isinstance<py::array>(given)) return whole_.most_size;
    const auto array = py::reinterpret_borrow<py::array>(given);
    if (array.ndim() <= varying_->axis) return whole_.most_size;
    const int64_t size = array.shape(array.ndim() - 1 - varying_->axis) / varying_->unit;
    if (size < whole_.least_size || size > whole_.most_size) {
      raise<py::value_error>("{} has the size {}, outside {}..{}", varying_->is_y ? "y" : "x", size,
                             whole_.least_size, whole_.most_size);
    }
    return size;
  }

  std::shared_ptr<Library> library_;
  std::string problem_;
  ts_operands whole_;
  std::shared_ptr<const Operands> largest_;
  std::map<int64_t, std::shared_ptr<const Operands>> by_size_;
  std::optional<Varying> varying_;
  std::unique_ptr<ts_plan, decltype(ts_plan_destroy)*> plan_{nullptr, nullptr};
};

}  // namespace tilesmith::python
