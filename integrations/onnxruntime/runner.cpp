#include "integrations/onnxruntime/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "integrations/onnxruntime/epilogue.h"

namespace tilesmith::onnx {
namespace {

constexpr size_t most_plans = 32;  // Of one layer.

std::vector<float> copy_of(const Value& constant) {
  const std::span<const float> values = constant_of<float>(constant).value();
  return {values.begin(), values.end()};
}

void scale_weights(const Layer& layer, std::vector<float>& weights) {
  if (std::ranges::count(layer.scale, 1.0) == std::ssize(layer.scale)) return;
  const int64_t group_channels = std::ssize(layer.scale) / layer.weight_groups;
  const int64_t runs = std::ssize(weights) / layer.weights_per_channel;
  auto weight = weights.begin();
  for (int64_t run = 0; run < runs; run += group_channels) {
    for (const double scale :
         std::span(layer.scale).subspan(run / (runs / layer.weight_groups) * group_channels, group_channels)) {
      for (const auto end = weight + layer.weights_per_channel; weight != end; ++weight)
        *weight = static_cast<float>(*weight * scale);
    }
  }
}

Shape reshaped(const Shape& shape, Shape sizes) {
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open = count_of(shape) / -count_of(sizes);
  if (count_of(sizes) != count_of(shape) || std::ranges::min(sizes) < 0)
    throw std::invalid_argument(
        fmt::format("{} cannot be reshaped to {}", fmt::join(shape, "x"), fmt::join(sizes, "x")));
  return sizes;
}

// It repeats ever longer blocks, from the last axis to the first.
std::vector<float> broadcast(const float* given, const Shape& from, const Shape& to) {
  if (count_of(from) == 0) return std::vector<float>(count_of(to));
  std::vector<float> values(given, given + count_of(from));
  const Shape sizes = with_rank(from, to.size());
  for (int64_t axis = std::ssize(to) - 1, block = 1; axis >= 0; block *= to[axis--]) {
    if (sizes[axis] == to[axis]) continue;
    std::vector<float> repeated;
    repeated.reserve(values.size() * to[axis]);
    for (auto first = values.begin(); first != values.end(); first += block) {
      for (int64_t copy = 0; copy < to[axis]; ++copy) repeated.insert(repeated.end(), first, first + block);
    }
    values = std::move(repeated);
  }
  return values;
}

const float* data_of(const std::vector<float>& values) { return values.empty() ? nullptr : values.data(); }

}  // namespace

Runner::Runner(Layer layer, const Ort::ConstGraph& graph, const Node& fused, bool has_one_shape,
               Session& session)
    : layer_(std::move(layer)),
      has_one_shape_(has_one_shape),
      session_(session),
      bias_(layer_.shift.begin(), layer_.shift.end()) {
  const std::vector<Value> inputs = fused.GetInputs();
  for (size_t i = 0; i < slot::count; ++i) {
    if (layer_.inputs[i].empty()) continue;
    if (const auto found = std::ranges::find(inputs, layer_.inputs[i], &Value::GetName);
        found != inputs.end()) {
      places_[i] = found - inputs.begin();
    } else {
      const Value constant = input_named(graph.GetNodes(), layer_.inputs[i]);
      constants_[i] = copy_of(constant);
      constant_shapes_[i] = shape_of(constant);
    }
  }
  if (!layer_.weights.empty()) {
    scale_weights(layer_, weights_ = copy_of(input_named(graph.GetNodes(), layer_.weights)));
  } else if (!layer_.scale.empty()) {
    constants_[slot::y].assign(layer_.scale.begin(), layer_.scale.end());
  }
}

Runner::Prepared Runner::prepare(const Shapes& shapes, const ts::Context& context) try {
  const Shape& residual = shapes[slot::residual];
  Prepared prepared{shapes, layer_.work(shapes)};
  Work& work = prepared.work;
  if (!layer_.reshape.empty()) work.out = reshaped(work.out, layer_.reshape);
  const bool has_residual = layer_.has_residual();
  prepared.out = has_residual ? broadcast_shape(work.out, residual) : work.out;
  if (count_of(prepared.out) == 0 || work.problem.empty()) return prepared;

  std::string epilogue = layer_.act == "none" ? "" : " act=" + layer_.act;
  if (has_residual) epilogue += layer_.adds_residual_last ? " residual=after_act" : " residual=before_act";
  if (has_residual &&
      (count_of(work.out) != count_of(prepared.out) || count_of(residual) != count_of(prepared.out))) {
    prepared.epilogue.emplace(context, scaling(prepared.out, {prepared.out.back()}) + epilogue);
  } else {
    work.problem += epilogue;
  }
  work.problem += " accuracy=" + session_.accuracy();

  if (layer_.weights.empty()) {
    prepared.plan.emplace(context, work.problem, nullptr, data_of(bias_));
    return prepared;
  }
  if (weights_.empty())
    throw std::invalid_argument("its input's shape has changed, though the model says that it is fixed");
  if (!shared_weights_) shared_weights_.emplace(context, weights_.data());
  prepared.plan.emplace(context, work.problem, *shared_weights_, data_of(bias_));
  if (has_one_shape_) {
    shared_weights_.reset();
    weights_ = std::vector<float>();
  }
  return prepared;
} catch (const std::exception& error) {
  throw std::invalid_argument(fmt::format("{:?}: {}", layer_.name, error.what()));
}

std::shared_ptr<const Runner::Prepared> Runner::prepared_for(const Shapes& shapes, const ts::Context& context) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, shapes, &Prepared::shapes);
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
  } else {
    recent_.push_front(std::make_shared<const Prepared>(prepare(shapes, context)));
    if (recent_.size() > most_plans) recent_.pop_back();
  }
  return recent_.front();
}

void Runner::call(const Prepared& prepared, const ts::Context& context, Inputs inputs, float* out) const {
  if (!prepared.plan) {
    std::fill_n(out, count_of(prepared.out), 0.0F);
    return;
  }
  PerInput<std::vector<float>> copies;
  for (size_t i = 0; i < slot::count; ++i) {
    const Shape& widened = prepared.work.widened[i];
    if (widened.empty() || count_of(widened) == count_of(prepared.shapes[i])) continue;
    copies[i] = broadcast(inputs[i], prepared.shapes[i], widened);
    inputs[i] = copies[i].data();
  }
  for (const Offsets& offsets : prepared.work.calls) {
    const auto at = [&](slot::Slot input) {
      return inputs[input] == nullptr ? nullptr : inputs[input] + offsets[input];
    };
    prepared.plan->run(context, {at(slot::x), at(slot::y), out + offsets[slot::out], at(slot::residual), 0,
                                 at(slot::z), at(slot::mask)});
  }
  session_.note_calls(layer_.name, prepared.work.problem, prepared.work.calls.size());
}

// The shapes that a model declares seldom hide this, so it need not be fast.
void Runner::call_and_broadcast(const Prepared& prepared, const ts::Context& context, Inputs inputs,
                                float* out) const {
  const std::vector<float> addends =
      broadcast(std::exchange(inputs[slot::residual], nullptr), prepared.shapes[slot::residual], prepared.out);
  std::vector<float> sums(count_of(prepared.work.out));
  call(prepared, context, inputs, sums.data());
  sums = broadcast(sums.data(), prepared.work.out, prepared.out);
  const std::vector<float> ones(prepared.out.back(), 1);
  prepared.epilogue->run(context, {sums.data(), ones.data(), out, addends.data()});
}

void Runner::run(OrtKernelContext* kernel) {
  const Ort::KernelContext node(kernel);
  Shapes shapes = constant_shapes_;
  Inputs inputs{};
  std::ranges::transform(constants_, inputs.begin(), data_of);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!places_[i]) continue;
    const Ort::ConstValue tensor = node.GetInput(*places_[i]);
    shapes[i] = tensor.GetTensorTypeAndShapeInfo().GetShape();
    inputs[i] = tensor.GetTensorData<float>();
  }
  const Session::Lease lease(session_, kernel);
  const std::shared_ptr<const Prepared> prepared = prepared_for(shapes, lease.context());
  auto* out = node.GetOutput(0, prepared->out).GetTensorMutableData<float>();
  if (prepared->epilogue) {
    call_and_broadcast(*prepared, lease.context(), inputs, out);
  } else {
    call(*prepared, lease.context(), inputs, out);
  }
}

}  // namespace tilesmith::onnx
