#include "integrations/onnxruntime/mapper.h"

#include <algorithm>

namespace tilesmith::onnx {
namespace {

// A later version of an operator may mean more, as Gemm's of opset 29 does.
constexpr int newest_known_version = 22;

// Whether it is taken with its channels moved to the last axis.
enum class Moved : uint8_t { never, always, after_convolution };

struct Rule {
  void (*map)(Layer&, const Node&);
  Moved moved = Moved::never;
};

const std::map<std::string, Rule> rules{{"Conv", {map_conv, Moved::always}},
                                        {"ConvTranspose", {map_conv, Moved::always}},
                                        {"Gemm", {map_product}},
                                        {"MatMul", {map_product}},
                                        {"Mul", {map_gate}},
                                        {"ReduceMean", {map_mean}},
                                        {"AveragePool", {map_pool, Moved::after_convolution}},
                                        {"MaxPool", {map_pool, Moved::after_convolution}},
                                        {"GlobalAveragePool", {map_pool, Moved::after_convolution}},
                                        {"GlobalMaxPool", {map_pool, Moved::after_convolution}},
                                        {"Resize", {map_resize, Moved::after_convolution}},
                                        {"BatchNormalization", {map_normalization, Moved::after_convolution}}};

// The common operators that ONNX Runtime pushes a Transpose through.
const std::set<std::string> any_layout{
    "Abs",     "Add",   "Cast",        "Clip",      "Concat",   "Div",       "Elu",        "Erf",
    "Exp",     "Gelu",  "HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Max",        "Min",
    "Mish",    "Mul",   "Neg",         "Pad",       "Pow",      "PRelu",     "ReduceMean", "Relu",
    "Sigmoid", "Slice", "Softplus",    "Split",     "Sqrt",     "Sub",       "Sum",        "Tanh"};

// Those that it never does, and whose parameters an exporter may merge with a bias that is equal.
const std::set<std::string> keeps_constants{
    "BatchNormalization", "Conv", "ConvTranspose", "Gemm", "InstanceNormalization", "LayerNormalization"};

bool reads_quantized(const Node& node) {
  return std::ranges::any_of(node.GetInputs(), [](const Value& value) {
    const Node maker = value == nullptr ? Node{nullptr} : value.GetProducerNode().node;
    return maker != nullptr && operator_of(maker).ends_with("DequantizeLinear");
  });
}

// As ONNX Runtime moves the channels, it cancels Transposes, and rewrites the constants of the nodes that it
// pushes them through. Either would change which inputs of a node are constant.
void check_constants_survive_move(const Node& node) {
  const Node maker = input_of(node, 0).GetProducerNode().node;
  leave_out_if(
      maker != nullptr && operator_of(maker) == "Transpose" && input_of(maker, 0).IsConstantInitializer(),
      "its first input is a transposed constant");
  const auto may_rewrite = [&](const auto& read) {
    const std::string kind = operator_of(read.node);
    return kind != operator_of(node) && !keeps_constants.contains(kind);
  };
  for (const Value& input : node.GetInputs()) {
    leave_out_if(input != nullptr && input.IsConstantInitializer() &&
                     std::ranges::any_of(input.GetConsumers(), may_rewrite),
                 "it shares a constant with another operator");
  }
}

Moved moved_of(const std::string& kind) { return rules.contains(kind) ? rules.at(kind).moved : Moved::never; }

// Nothing unless the model fixes them all.
std::optional<Shapes> declared_shapes(const Layer& layer) {
  Shapes shapes;
  for (size_t i = 0; i < slot::count; ++i) {
    if (layer.inputs[i].empty()) continue;
    const Value value = input_named(layer.nodes, layer.inputs[i]);
    if (!is_fixed(value)) return std::nullopt;
    shapes[i] = shape_of(value);
  }
  return shapes;
}

// A layer cannot be handed back once the model runs, nor once its channels are moved.
void check_limits(const Layer& layer, Moved moved, const ts::Context& context) try {
  std::optional<Shapes> shapes = moved == Moved::never ? declared_shapes(layer) : std::nullopt;
  if (!layer.likely_x.empty()) shapes = Shapes{layer.likely_x};
  ts_operands operands;
  if (shapes) context.check(ts_describe(context.get(), layer.work(*shapes).problem.c_str(), 0, &operands));
} catch (const std::exception& error) {
  throw LeftOut(error.what());
}

class Mapper {
 public:
  Mapper(const Ort::ConstGraph& graph, const ts::Context& context) : context_(context) {
    const std::vector<Node> nodes = graph.GetNodes();
    is_second_pass_ = std::ranges::count(nodes, provider_name, &Node::GetEpName) != 0;
    for (const Node& node : nodes) {
      consider(node);
      note_layout(node);
    }
  }

  Mapping mapping;

 private:
  [[nodiscard]] bool is_free(const Node& node) const {
    const std::string owner = node.GetEpName();
    return !taken_.contains(node.GetId()) && (owner.empty() || owner == provider_name);
  }

  [[nodiscard]] bool follows_convolution(const Value& value) const {
    return value != nullptr && after_convolution_.contains(value.GetName());
  }

  [[nodiscard]] Layer layer_of(const Node& node) const {
    const Value x = input_of(node, 0);
    leave_out_if(!holds_floats(x), "its type is not float");
    leave_out_if(node.GetSinceVersion() > newest_known_version, "its version is newer than Tilesmith");
    leave_out_if(x.IsConstantInitializer(), "its first input is constant");
    // ONNX Runtime adds to a name as it moves the channels.
    const std::string name = node.GetName().substr(0, node.GetName().find("_token_"));
    const bool will_move =
        !is_second_pass_ && moved_of(operator_of(node)) != Moved::never && !shape_of(x).empty();
    return {.name = name.empty() ? output_of(node).GetName() : name,
            .nodes = {node},
            // The move may rearrange what follows it.
            .may_take = [this, will_move](const Node& other) { return !will_move && is_free(other); },
            .will_move = will_move,
            .inputs = {x.GetName()}};
  }

  void consider(const Node& node) {
    const auto rule = rules.find(operator_of(node));
    if (rule == rules.end() || !is_free(node)) return;
    try {
      if (rule->second.moved == Moved::after_convolution && !is_channels_last(node)) {
        const size_t rank = shape_of(input_of(node, 0)).size();
        leave_out_if(is_second_pass_ || !follows_convolution(input_of(node, 0)) || rank < 3 || rank > 4, "");
      }
      Layer layer = layer_of(node);
      if (layer.will_move) check_constants_survive_move(node);
      rule->second.map(layer, node);
      // ONNX Runtime would turn it into an operator on integers.
      leave_out_if(!is_channels_last(node) && std::ranges::any_of(layer.nodes, reads_quantized),
                   "it is quantized");
      check_limits(layer, rule->second.moved, context_);
      take(std::move(layer));
    } catch (const LeftOut& reason) {
      if (*reason.what() != '\0') mapping.reasons[rule->first].insert(reason.what());
    }
  }

  void take(Layer layer) {
    for (const Node& node : layer.nodes) taken_.insert(node.GetId());
    mapping.layers.push_back(std::move(layer));
  }

  void note_layout(const Node& node) {
    const std::string kind = operator_of(node);
    const bool is_moved = taken_.contains(node.GetId()) && moved_of(kind) != Moved::never;
    const auto follows = [&](const Value& input) { return follows_convolution(input); };
    if (!is_moved && !(any_layout.contains(kind) && std::ranges::any_of(node.GetInputs(), follows))) return;
    for (const Value& output : node.GetOutputs()) {
      if (output != nullptr) after_convolution_.insert(output.GetName());
    }
  }

  const ts::Context& context_;
  bool is_second_pass_;
  std::set<size_t> taken_;
  std::set<std::string> after_convolution_;
};

}  // namespace

Mapping map_layers(const Ort::ConstGraph& graph, const ts::Context& context) {
  Mapping mapping = Mapper(graph, context).mapping;
  // The move rearranges other nodes too, and one that is claimed now must be claimed again.
  if (std::ranges::any_of(mapping.layers, &Layer::will_move))
    std::erase_if(mapping.layers, [](const Layer& layer) { return !layer.will_move; });
  return mapping;
}

}  // namespace tilesmith::onnx
