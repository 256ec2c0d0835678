#include "integrations/onnxruntime/runner.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilesmith::onnx {
namespace {

constexpr size_t most_plans = 32;  // Of one layer.

std::span<const float> constant_named(const std::string& name, const Ort::ConstGraph& graph) {
  for (const Node& node : graph.GetNodes()) {
    for (const Value& input : node.GetInputs()) {
      if (input == nullptr || input.GetName() != name) continue;
      if (const auto values = constant_of<float>(input)) return *values;
    }
  }
  throw std::logic_error(fmt::format("the constant {:?} is missing", name));
}

std::vector<float> scaled_weights(const Layer& layer, std::span<const float> given) {
  std::vector<float> weights(given.begin(), given.end());
  if (std::ranges::count(layer.scale, 1.0) == std::ssize(layer.scale)) return weights;
  for (auto weight = weights.begin(); weight != weights.end();) {
    for (const double scale : layer.scale) {
      for (const auto end = weight + layer.weights_per_channel; weight != end; ++weight)
        *weight = static_cast<float>(*weight * scale);
    }
  }
  return weights;
}

Shape reshaped(const Shape& shape, Shape sizes) {
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open = count_of(shape) / -count_of(sizes);
  if (count_of(sizes) != count_of(shape) || std::ranges::min(sizes) < 0)
    throw std::invalid_argument(
        fmt::format("{} cannot be reshaped to {}", fmt::join(shape, "x"), fmt::join(sizes, "x")));
  return sizes;
}

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape broadcast_shape(const Shape& one, const Shape& other) {
  const size_t rank = std::max(one.size(), other.size());
  Shape both(rank);
  std::ranges::transform(with_rank(one, rank), with_rank(other, rank), both.begin(), [&](int64_t a, int64_t b) {
    if (a != b && a != 1 && b != 1)
      throw std::invalid_argument(
          fmt::format("{} cannot be added to {}", fmt::join(one, "x"), fmt::join(other, "x")));
    return a == 1 ? b : a;
  });
  return both;
}

// It repeats ever longer blocks, from the last axis to the first.
std::vector<float> broadcast(std::vector<float> values, const Shape& from, const Shape& to) {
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
const float* offset_by(const float* first, int64_t offset) {
  return first == nullptr ? nullptr : first + offset;
}

}  // namespace

Runner::Runner(Layer layer, const Ort::ConstGraph& graph, const Node& fused, bool has_one_shape,
               Session& session)
    : layer_(std::move(layer)),
      has_one_shape_(has_one_shape),
      session_(session),
      bias_(layer_.shift.begin(), layer_.shift.end()) {
  const std::vector<Value> inputs = fused.GetInputs();
  const std::array names{layer_.x, layer_.y, layer_.residual};
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const auto found = std::ranges::find(inputs, names[i], &Value::GetName);
    if (found == inputs.end()) throw std::logic_error(fmt::format("its input {:?} is missing", names[i]));
    inputs_[i] = found - inputs.begin();
  }
  if (layer_.weights.empty()) {
    factors_.assign(layer_.scale.begin(), layer_.scale.end());
  } else {
    weights_ = scaled_weights(layer_, constant_named(layer_.weights, graph));
  }
}

Runner::Prepared Runner::prepare(const Shapes& shapes, const ts::Context& context) try {
  const auto& [x, y, residual] = shapes;
  Prepared prepared{shapes, layer_.work(x, y)};
  Work& work = prepared.work;
  if (!layer_.reshape.empty()) work.out = reshaped(work.out, layer_.reshape);
  const bool has_residual = !layer_.residual.empty();
  prepared.out = has_residual ? broadcast_shape(work.out, residual) : work.out;
  if (count_of(prepared.out) == 0 || work.problem.empty()) return prepared;

  std::string epilogue = layer_.act == "none" ? "" : " act=" + layer_.act;
  if (has_residual) epilogue += layer_.adds_residual_last ? " residual=after_act" : " residual=before_act";
  if (has_residual &&
      (count_of(work.out) != count_of(prepared.out) || count_of(residual) != count_of(prepared.out))) {
    const int64_t columns = prepared.out.back();
    prepared.epilogue.emplace(
        context, fmt::format("scale c={} h={} w=1{}", columns, count_of(prepared.out) / columns, epilogue));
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
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("{:?}: {}", layer_.name, error.what()));
} catch (const std::invalid_argument& error) {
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

void Runner::call(const Prepared& prepared, const ts::Context& context, const Inputs& inputs,
                  float* out) const {
  const auto [x, y, residual] = inputs;
  if (!prepared.plan) {
    std::fill_n(out, count_of(prepared.out), 0.0F);
    return;
  }
  for (const Offsets& at : prepared.work.calls)
    prepared.plan->run(context, {x + at.x, offset_by(y, at.y), out + at.out, offset_by(residual, at.out)});
  session_.note_calls(layer_.name, prepared.work.problem, prepared.work.calls.size());
}

// The shapes that a model declares seldom hide this, so it need not be fast.
void Runner::call_and_broadcast(const Prepared& prepared, const ts::Context& context, const Inputs& inputs,
                                float* out) const {
  const auto [x, y, residual] = inputs;
  const Shape& residual_shape = prepared.shapes[2];
  std::vector<float> sums(count_of(prepared.work.out));
  call(prepared, context, {x, y, nullptr}, sums.data());
  sums = broadcast(std::move(sums), prepared.work.out, prepared.out);
  const std::vector<float> addends =
      broadcast({residual, residual + count_of(residual_shape)}, residual_shape, prepared.out);
  const std::vector<float> ones(prepared.out.back(), 1);
  prepared.epilogue->run(context, {sums.data(), ones.data(), out, addends.data()});
}

void Runner::run(OrtKernelContext* kernel) {
  const Ort::KernelContext node(kernel);
  Shapes shapes;
  Inputs inputs{nullptr, data_of(factors_), nullptr};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs_[i]) continue;
    const Ort::ConstValue tensor = node.GetInput(*inputs_[i]);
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
