// Follows a darknet network's shapes from layer to layer, by the rules of the original and of YOLOv4's dialect.
#include <algorithm>
#include <functional>
#include <span>

#include "runtime/error.h"
#include "tuner/import/cfg.h"
#include "tuner/import/model.h"

namespace tilesmith {
namespace {

// A layer's output. If it is no image, it has only a count.
struct Blob {
  int64_t c = 0, h = 0, w = 0;
  int64_t count = 0;
};

// Each one's `act`. It is empty where Tilesmith has none.
const std::map<std::string, std::string> activations{{"linear", "none"},
                                                     {"relu", "relu"},
                                                     {"leaky", "leaky:0.1"},
                                                     {"revleaky", "leaky:0.1"},
                                                     {"relie", "leaky:0.01"},
                                                     {"relu6", "clip:0:6"},
                                                     {"hardtan", "clip:-1:1"},
                                                     {"swish", "silu"},
                                                     {"mish", "mish"},
                                                     {"gelu", "gelu_tanh"},
                                                     {"logistic", ""},
                                                     {"loggy", ""},
                                                     {"elu", ""},
                                                     {"selu", ""},
                                                     {"plse", ""},
                                                     {"lhtan", ""},
                                                     {"ramp", ""},
                                                     {"tanh", ""},
                                                     {"stair", ""},
                                                     {"hard_mish", ""},
                                                     {"normalize_channels", ""},
                                                     {"normalize_channels_softmax", ""},
                                                     {"normalize_channels_softmax_maxval", ""}};

const std::map<std::string, std::string> other_names{
    {"conv", "convolutional"},      {"conn", "connected"},         {"max", "maxpool"},   {"avg", "avgpool"},
    {"local_avg", "local_avgpool"}, {"deconv", "deconvolutional"}, {"reorg3d", "reorg"}, {"soft", "softmax"},
    {"lrn", "normalization"},       {"silence", "empty"}};

const std::set<std::string> shape_keepers{"activation", "batchnorm",     "contrastive",   "cost", "detection",
                                          "dropout",    "empty",         "gaussian_yolo", "iseg", "l2norm",
                                          "logistic",   "normalization", "region",        "sam",  "shortcut",
                                          "softmax",    "yolo"};

class Network {
 public:
  explicit Network(const CfgSection& net) : section_(&net) {
    if (net.kind() != "net" && net.kind() != "network")
      net.fail(fmt::format("expected [net], found [{}]", net.kind()));
    input_ = {net.number("channels", 0, 0), net.number("height", 0, 0), net.number("width", 0, 0)};
    input_.count = net.number("inputs", product({input_.c, input_.h, input_.w}), 0);
    if (input_.count == 0) net.fail("[net] needs width, height and channels, or inputs");
  }

  void add(const CfgSection& section) {
    section_ = &section;
    const std::string kind =
        other_names.contains(section.kind()) ? other_names.at(section.kind()) : section.kind();
    const Blob output = output_of(kind);
    if (kind != "convolutional" && kind != "connected")
      left_out_["[" + kind + "]: this kind of layer is not imported"].push_back(outputs_.size());
    outputs_.push_back(input_ = output);
  }

  Model finish() {
    for (const auto& [what, layers] : left_out_)
      model_.notes.push_back(
          fmt::format("Left out layer{} {}, {}", layers.size() == 1 ? "" : "s", fmt::join(layers, " "), what));
    return model_;
  }

 private:
  Blob output_of(const std::string& kind) {
    const CfgSection& layer = *section_;
    if (shape_keepers.contains(kind)) return input_;
    if (kind == "convolutional") return convolutional();
    if (kind == "connected") return connected();
    if (kind == "maxpool" || kind == "local_avgpool") return pool();
    if (kind == "avgpool") return image(input().c, 1, 1);
    if (kind == "route") return route();
    if (kind == "scale_channels") return earlier("from", layer.numbers("from")[0]);
    if (kind == "upsample") return upsample();
    if (kind == "reorg") return reorg();
    if (kind == "crop") return image(input().c, layer.number("crop_height", 1), layer.number("crop_width", 1));
    if (kind == "local") return local();
    if (kind == "deconvolutional") return deconvolutional();
    if (kind == "crnn" || kind == "conv_lstm") return recurrent_image();
    if (kind == "implicit") return image(layer.number("filters", 128), layer.number("atoms", 1), 1);
    if (kind == "history") return image(input().c * layer.number("history_size", 4), input_.h, input_.w);
    if (kind == "rnn" || kind == "gru" || kind == "lstm") return {.count = layer.number("output", 1)};
    layer.fail(fmt::format("[{}] is no layer that Tilesmith knows, so the shapes after it would be a guess",
                           layer.kind()));
  }

  [[nodiscard]] int64_t product(std::initializer_list<int64_t> sizes) const {
    int64_t count = 1;
    for (const int64_t size : sizes) {
      count *= std::min<int64_t>(size, int64_t{INT32_MAX} + 1);
      if (count > INT32_MAX) section_->fail("its output has more elements than darknet can count");
    }
    return count;
  }

  [[nodiscard]] Blob image(int64_t c, int64_t h, int64_t w) const {
    if (std::min({c, h, w}) < 1)
      section_->fail(fmt::format("it leaves nothing of its {}x{}x{} input", input_.w, input_.h, input_.c));
    return {c, h, w, product({c, h, w})};
  }

  [[nodiscard]] const Blob& input() const {
    if (input_.c * input_.h * input_.w == 0)
      section_->fail(
          fmt::format("[{}] needs an image, which the layer before it does not give", section_->kind()));
    return input_;
  }

  [[nodiscard]] const Blob& earlier(const std::string& key, int64_t index) const {
    const int64_t absolute = index < 0 ? std::ssize(outputs_) + index : index;
    if (absolute < 0 || absolute >= std::ssize(outputs_))
      section_->fail(fmt::format("{}={} names no earlier layer", key, index), key);
    return outputs_[absolute];
  }

  std::string activation() {
    const std::string name = section_->word("activation", "logistic");
    const auto known = activations.find(name);
    if (known == activations.end())
      section_->fail(fmt::format("darknet has no activation {:?}", name), "activation");
    if (!known->second.empty()) return known->second;
    left_out_["only activation=" + name + ": Tilesmith has no such activation"].push_back(outputs_.size());
    return "none";
  }

  void add_problem(std::string problem) {
    model_.layers.push_back({fmt::format("layer{}", outputs_.size()), std::move(problem)});
  }

  struct Window {
    int64_t size, stride_y, stride_x, padding;  // On both sides together.
  };
  [[nodiscard]] Window window(int64_t size, int64_t padding) const {
    const int64_t stride = section_->number("stride", 1);
    return {size, section_->number("stride_y", stride), section_->number("stride_x", stride), padding};
  }
  [[nodiscard]] Blob slid(const Blob& in, int64_t channels, const Window& by) const {
    return image(channels, (in.h + by.padding - by.size) / by.stride_y + 1,
                 (in.w + by.padding - by.size) / by.stride_x + 1);
  }
  [[nodiscard]] int64_t padding(int64_t size) const {
    return section_->flag("pad") ? size / 2 : section_->number("padding", 0, 0);
  }

  // With antialiasing, a layer has stride 1, and a blur after it takes the stride.
  Blob antialiased(Window by, const std::function<Blob(const Window&)>& layer) {
    const int64_t kind = section_->number("antialiasing", 0, 0);
    if (kind == 0) return layer(by);
    const Window blur{kind == 2 ? 2 : 3, by.stride_y, by.stride_x, kind == 2 ? 0 : 2};
    by.stride_y = by.stride_x = 1;
    const Blob sharp = layer(by);
    return convolve(sharp, sharp.c, blur, 1, sharp.c, "none");
  }

  // Darknet multiplies the padding by the dilation, and sizes the output as if there were neither.
  Blob convolve(const Blob& in, int64_t filters, const Window& by, int64_t dilation, int64_t groups,
                const std::string& act) {
    const Blob out = slid(in, filters, by);
    const auto pad_after = [&](int64_t extent, int64_t outputs, int64_t stride) {
      const int64_t before = by.padding / 2 * dilation;
      const int64_t least = (outputs - 1) * stride + (by.size - 1) * dilation + 1 - extent - before;
      return std::clamp(before, least, least + stride - 1);
    };
    const int64_t bottom = pad_after(in.h, out.h, by.stride_y);
    const int64_t right = pad_after(in.w, out.w, by.stride_x);
    if (in.c % groups != 0 || filters % groups != 0)
      section_->fail(
          fmt::format("{} channels and {} filters do not both divide into groups={}", in.c, filters, groups),
          "groups");
    if (std::min(bottom, right) < 0) {
      left_out_["[convolutional]: its dilation and padding crop the image"].push_back(outputs_.size());
    } else {
      add_problem(fmt::format(
          "conv c={} h={} w={} filters={} size={} stride={}x{} pad={}x{}x{}x{} dilation={} groups={} act={}",
          in.c, in.h, in.w, filters, by.size, by.stride_y, by.stride_x, by.padding / 2 * dilation,
          by.padding / 2 * dilation, bottom, right, dilation, groups, act));
    }
    return out;
  }

  Blob convolutional() {
    const int64_t size = section_->number("size", 1);
    return antialiased(window(size, 2 * padding(size)), [&](const Window& by) {
      return convolve(input(), section_->number("filters", 1), by,
                      size == 1 ? 1 : section_->number("dilation", 1), section_->number("groups", 1),
                      activation());
    });
  }

  Blob connected() {
    const int64_t outputs = section_->number("output", 1);
    add_problem(fmt::format("gemm m=1 n={} k={} trans=nt const=b stride_b=0 bias=n act={}", outputs,
                            input_.count, activation()));
    return image(outputs, 1, 1);
  }

  Blob pool() {
    const int64_t size = section_->number("size", section_->number("stride", 1));
    return antialiased(window(size, section_->number("padding", size - 1, 0)), [&](const Window& by) {
      return section_->flag("maxpool_depth") ? image(section_->number("out_channels", 1), input().h, input().w)
                                             : slid(input(), input().c, by);
    });
  }

  // Images of unequal size join into no image.
  [[nodiscard]] Blob route() const {
    const std::vector<int64_t> layers = section_->numbers("layers");
    const int64_t groups = section_->number("groups", 1);
    Blob joined{.h = earlier("layers", layers[0]).h, .w = earlier("layers", layers[0]).w};
    for (const int64_t index : layers) {
      const Blob& next = earlier("layers", index);
      if (next.h != joined.h || next.w != joined.w) joined.h = joined.w = 0;
      joined.c = product({joined.c + next.c});
      joined.count = product({joined.count + next.count});
    }
    return {joined.c / groups, joined.h, joined.w, joined.count / groups};
  }

  // A negative stride shrinks the image.
  [[nodiscard]] Blob upsample() const {
    const int64_t stride = section_->number("stride", 2, -CfgSection::max_number);
    const auto scaled = [&](int64_t extent) { return stride < 0 ? extent / -stride : extent * stride; };
    return image(input().c, scaled(input_.h), scaled(input_.w));
  }

  [[nodiscard]] Blob reorg() const {
    const int64_t stride = section_->number("stride", 1);
    const int64_t area = product({stride, stride});
    if (section_->flag("extra")) return {.count = input().count + section_->number("extra", 0)};
    if (section_->flag("reverse")) return image(input().c / area, input_.h * stride, input_.w * stride);
    return image(input().c * area, input_.h / stride, input_.w / stride);
  }

  [[nodiscard]] Blob local() const {
    const int64_t size = section_->number("size", 1);
    return slid(input(), section_->number("filters", 1), window(size, section_->flag("pad") ? size - 1 : 0));
  }

  // The original's has `output_filters`, and keeps the image's size.
  [[nodiscard]] Blob recurrent_image() const {
    if (const int64_t filters = section_->number("output_filters", 0); filters > 0)
      return image(filters, input().h, input().w);
    const int64_t size = section_->number("size", 3);
    return slid(input(), section_->number("output", 1), window(size, 2 * padding(size)));
  }

  [[nodiscard]] Blob deconvolutional() const {
    const int64_t size = section_->number("size", 1);
    const auto grown = [&](int64_t extent) {
      return (extent - 1) * section_->number("stride", 1) + size - 2 * padding(size);
    };
    return image(section_->number("filters", 1), grown(input().h), grown(input_.w));
  }

  const CfgSection* section_;
  Blob input_;
  std::vector<Blob> outputs_;
  std::map<std::string, std::vector<size_t>> left_out_;  // The layers, by the reason.
  Model model_;
};

}  // namespace

Model read_darknet_cfg(const fs::path& file) {
  const std::vector<CfgSection> sections = read_cfg_sections(file);
  if (sections.empty()) reject("{} has no [net]", file.string());
  Network network(sections[0]);
  for (const CfgSection& section : std::span(sections).subspan(1)) network.add(section);
  return network.finish();
}

}  // namespace tilesmith
