// The plugin that ONNX Runtime loads: its factory, and a provider for each session.
#include <algorithm>

#include "integrations/onnxruntime/mapper.h"
#include "integrations/onnxruntime/runner.h"

namespace tilesmith::onnx {
namespace {

// The C boundary: no exception crosses it.
OrtStatus* status_of(const auto& body) noexcept try {
  body();
  return nullptr;
} catch (const std::invalid_argument& error) {
  return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
} catch (const std::exception& error) {
  return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
}

struct Computation : OrtNodeComputeInfo {
  Computation() : OrtNodeComputeInfo{} {
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* kernel) {
      return status_of([&] {
        if (std::optional<Runner>& own = static_cast<Computation*>(self)->runner) own->run(kernel);
      });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  std::optional<Runner> runner;  // None where nothing reads the layer's output.
};

// Shapes that a file declares are often left over from other inputs. They are safe only if the inputs' own are
// fixed, and the graph computes no integer that could become a size.
bool has_fixed_shapes(const Ort::ConstGraph& graph) {
  const auto is_plain = [](const Value& value) {
    return value == nullptr || value.IsConstantInitializer() || holds_floats(value);
  };
  return graph.GetParentNode() == nullptr && std::ranges::all_of(graph.GetInputs(), is_fixed) &&
         std::ranges::all_of(graph.GetNodes(),
                             [&](const Node& node) { return std::ranges::all_of(node.GetInputs(), is_plain); });
}

class Provider : public OrtEp {
 public:
  explicit Provider(const Ort::ConstSessionOptions& options) : OrtEp{}, session_(options) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept { return provider_name; };
    GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
      *layout = OrtEpDataLayout_NHWC;
      return nullptr;
    };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
      return status_of([&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), support); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** computations, OrtNode**) noexcept {
      return status_of([&] {
        for (size_t i = 0; i < count; ++i)
          computations[i] = static_cast<Provider*>(self)->compile(Ort::ConstGraph(graphs[i]), Node(fused[i]));
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo**, size_t) noexcept {};
  }

 private:
  void claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* support) {
    Mapping mapping = map_layers(graph, session_.context());
    for (const auto& [kind, reasons] : mapping.reasons) {
      for (const std::string& reason : reasons) session_.note_left_out(kind, reason);
    }
    has_fixed_shapes_ = has_fixed_shapes(graph);
    claimed_.clear();
    const OrtNodeFusionOptions fusion{.ort_version_supported = ORT_API_VERSION,
                                      .drop_constant_initializers = true};
    for (Layer& layer : mapping.layers) {
      const std::vector<const OrtNode*> nodes(layer.nodes.begin(), layer.nodes.end());
      Ort::ThrowOnError(
          Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(), nodes.size(), &fusion));
      claimed_.emplace(layer.result().GetName(), std::move(layer));
    }
  }

  // ONNX Runtime compiles what was claimed before it asks about another graph.
  Computation* compile(const Ort::ConstGraph& graph, const Node& fused) {
    Computation& computation = computations_.emplace_back();
    for (const Value& output : fused.GetOutputs())
      computation.runner.emplace(std::move(claimed_.at(output.GetName())), graph, fused, has_fixed_shapes_,
                                 session_);
    return &computation;
  }

  Session session_;
  std::map<std::string, Layer> claimed_;  // By their outputs' names.
  bool has_fixed_shapes_ = false;
  std::list<Computation> computations_;
};

class Factory : public OrtEpFactory {
 public:
  explicit Factory(const char* registered_name) : OrtEpFactory{}, registered_name_(registered_name) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "Tilesmith"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return TILESMITH_VERSION; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* devices, size_t count,
                             OrtEpDevice** own, size_t, size_t* own_count) noexcept {
      return status_of([&] { *own_count = static_cast<Factory*>(self)->offer_cpu({devices, count}, own); });
    };
    CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*, size_t,
                  const OrtSessionOptions* options, const OrtLogger*, OrtEp** provider) noexcept {
      return status_of(
          [&] { *provider = std::make_unique<Provider>(Ort::ConstSessionOptions(options)).release(); });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); };
    // It works in the runtime's own memory, and has no streams.
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept -> OrtStatus* {
      *allocator = nullptr;
      return nullptr;
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

 private:
  size_t offer_cpu(std::span<const OrtHardwareDevice* const> devices, OrtEpDevice** own) {
    for (const OrtHardwareDevice* one : devices) {
      Ort::ConstHardwareDevice device(one);
      if (device.Type() != OrtHardwareDeviceType_CPU) continue;
      // It tells apart several libraries in one process.
      const Ort::KeyValuePairs metadata(
          std::unordered_map<std::string, std::string>{{"registered_name", registered_name_}});
      *own = Ort::EpDevice(*this, device, metadata.GetConst()).release();
      return 1;
    }
    return 0;
  }

  std::string registered_name_;
};

}  // namespace
}  // namespace tilesmith::onnx

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime names these.
extern "C" OrtStatus* CreateEpFactories(const char* registered_name, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories, size_t /*room*/,
                                        size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_EP_FAIL, "Tilesmith needs ONNX Runtime 1.24 or later");
  Ort::InitApi(api);
  return tilesmith::onnx::status_of([&] {
    factories[0] = new tilesmith::onnx::Factory(registered_name);
    *count = 1;
  });
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<tilesmith::onnx::Factory*>(factory);
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
