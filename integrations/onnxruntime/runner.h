// Runs one layer, at whatever shapes its inputs have.
#pragma once

#include <list>

#include "integrations/onnxruntime/layer.h"
#include "integrations/onnxruntime/session.h"

namespace tilesmith::onnx {

class Runner {
 public:
  // `graph` has the layer's nodes, and `fused` takes their place. If the layer `has_one_shape`, its weights are
  // kept only until they are packed.
  Runner(Layer layer, const Ort::ConstGraph& graph, const Node& fused, bool has_one_shape, Session& session);

  // Any threads may call it at once.
  void run(OrtKernelContext* kernel);

 private:
  using Inputs = PerInput<const float*>;

  struct Prepared {
    Shapes shapes;
    Work work;
    std::optional<ts::Plan> plan;
    // Where adding the residual broadcasts: the result's shape, and the plan that then does the epilogue.
    Shape out;
    std::optional<ts::Plan> epilogue;
  };

  std::shared_ptr<const Prepared> prepared_for(const Shapes& shapes, const ts::Context& context);
  Prepared prepare(const Shapes& shapes, const ts::Context& context);
  void call(const Prepared& prepared, const ts::Context& context, Inputs inputs, float* out) const;
  void call_and_broadcast(const Prepared& prepared, const ts::Context& context, Inputs inputs,
                          float* out) const;

  Layer layer_;
  bool has_one_shape_;
  Session& session_;
  PerInput<std::optional<size_t>> places_;  // Among the fused node's inputs.
  // The other inputs.
  PerInput<std::vector<float>> constants_;
  Shapes constant_shapes_;
  std::vector<float> weights_, bias_;

  std::mutex mutex_;
  std::optional<ts::Weights> shared_weights_;
  std::list<std::shared_ptr<const Prepared>> recent_;  // The latest first.
};

}  // namespace tilesmith::onnx
