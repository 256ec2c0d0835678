#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "bench/contestant.h"
#include "runtime/problem/conv.h"
#include "runtime/problem/element.h"
#include "runtime/problem/gemm.h"

namespace tilesmith::bench {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Arguments = std::unordered_map<int, memory>;

memory::data_type data_type(ElementType type) {
  return type == bf16 ? memory::data_type::bf16 : type == f16 ? memory::data_type::f16 : memory::data_type::f32;
}

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

std::function<void()> step(const dnnl::primitive& primitive, const Arguments& arguments) {
  return [=, stream = dnnl::stream(engine())] { primitive.execute(stream, arguments); };
}

// The memory in the layout that a primitive wants, and the step that converts between the two.
struct Converted {
  memory data;
  std::function<void()> convert = [] {};
};

Converted converted(const memory& plain, const memory::desc& wanted, bool is_output = false) {
  if (plain.get_desc() == wanted) return {plain};
  const memory own(wanted, engine());
  const memory& from = is_output ? own : plain;
  const memory& to = is_output ? plain : own;
  return {own, step(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}})};
}

dnnl::primitive_attr activation_of(const Problem& problem) {
  using enum dnnl::algorithm;
  const auto [first, second] = problem.act_values;
  const std::map<Act, std::tuple<dnnl::algorithm, float, float>> forms{
      {Act::relu, {eltwise_relu, 0, 0}},
      {Act::leaky, {eltwise_relu, first, 0}},
      {Act::clip, {eltwise_clip, first, second}},
      {Act::silu, {eltwise_swish, 1, 0}},
      {Act::hardswish, {eltwise_hardswish, 1.0F / 6, 0.5F}},
      {Act::mish, {eltwise_mish, 0, 0}},
      {Act::gelu, {eltwise_gelu_erf, 0, 0}},
      {Act::gelu_tanh, {eltwise_gelu_tanh, 0, 0}},
      {Act::sigmoid, {eltwise_logistic, 0, 0}}};
  dnnl::post_ops steps;
  if (const auto form = forms.find(static_cast<Act>(problem.key[act_field])); form != forms.end())
    steps.append_eltwise(get<0>(form->second), get<1>(form->second), get<2>(form->second));
  if (is_smooth(static_cast<Act>(problem.key[act_field])) && problem.act_values != ActValues{1, 0})
    steps.append_eltwise(eltwise_linear, static_cast<float>(first), static_cast<float>(second));
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  return attributes;
}

Contestant convolution(const Job& job, bool chooses_layout) {
  using namespace conv;
  const Key& key = job.problem.key;
  const auto inputs = data_type(input_type(key));
  const auto outputs = data_type(out_type(key));
  const Tag tag = key[layout] == nhwc ? Tag::nhwc : Tag::nchw;
  const memory image({{key[batch], key[c], key[given::h], key[given::w]}, inputs, tag}, engine(),
                     const_cast<void*>(job.x));
  const memory out({{key[batch], key[filters], key[given::out_h], key[given::out_w]}, outputs, tag}, engine(),
                   job.out);
  const memory weights(
      key[groups] == 1
          ? memory::desc({key[filters], key[c], key[given::size_h], key[given::size_w]}, inputs, Tag::oihw)
          : memory::desc(
                {key[groups], key[group_filters], key[group_c], key[given::size_h], key[given::size_w]}, inputs,
                Tag::goihw),
      engine(), job.operands.weights.data());
  const memory bias({{key[filters]}, outputs, Tag::x}, engine(), job.operands.bias.data());
  const auto any = [](const memory& plain) {
    return memory::desc(plain.get_desc().get_dims(), plain.get_desc().get_data_type(), Tag::any);
  };
  const dnnl::convolution_forward::primitive_desc description(
      engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto,
      chooses_layout ? any(image) : image.get_desc(), any(weights), bias.get_desc(),
      chooses_layout ? any(out) : out.get_desc(), {key[given::stride_h], key[given::stride_w]},
      {key[given::dilation_h] - 1, key[given::dilation_w] - 1}, {key[given::pad_top], key[given::pad_left]},
      {key[given::pad_bottom], key[given::pad_right]}, activation_of(job.problem));

  const Converted source = converted(image, description.src_desc());
  const Converted packed = converted(weights, description.weights_desc());
  const Converted result = converted(out, description.dst_desc(), true);
  packed.convert();
  source.convert();
  const auto run = step(dnnl::convolution_forward(description), {{DNNL_ARG_SRC, source.data},
                                                                 {DNNL_ARG_WEIGHTS, packed.data},
                                                                 {DNNL_ARG_BIAS, bias},
                                                                 {DNNL_ARG_DST, result.data}});
  if (key[layout] == nhwc) return {run, result.convert};
  return {[=] {
    source.convert();
    run();
    result.convert();
  }};
}

Contestant matmul(const Job& job, bool packs_b) {
  using namespace gemm;
  const Key& key = job.problem.key;
  const auto matrix = [&](int64_t rows, int64_t columns, int64_t pitch, int64_t stride, bool is_transposed,
                          const void* data, ElementType type) {
    if (key[batch] == 1) stride = (is_transposed ? columns : rows) * pitch;
    const memory::dims strides =
        is_transposed ? memory::dims{stride, 1, pitch} : memory::dims{stride, pitch, 1};
    return memory({{key[batch], rows, columns}, data_type(type), strides}, engine(), const_cast<void*>(data));
  };
  const Matrices matrices(job);
  const memory a =
      matrix(key[m], key[k], key[lda], key[stride_a], transposes_a(key), matrices.a, input_type(key));
  const memory b =
      matrix(key[k], key[n], key[ldb], key[stride_b], transposes_b(key), matrices.b, input_type(key));
  const memory c = matrix(key[m], key[n], key[ldc], key[stride_c], false, job.out, out_type(key));
  dnnl::post_ops epilogue;
  if (job.problem.beta != 0.0) epilogue.append_sum(narrowed<float>(job.problem.beta));
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(epilogue);
  const memory::desc wanted =
      packs_b ? memory::desc(b.get_desc().get_dims(), b.get_desc().get_data_type(), Tag::any) : b.get_desc();
  const dnnl::matmul::primitive_desc description(engine(), a.get_desc(), wanted, c.get_desc(), attributes);
  const Converted packed = converted(b, description.weights_desc());
  packed.convert();
  const auto run =
      step(dnnl::matmul(description), {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, packed.data}, {DNNL_ARG_DST, c}});
  return {[run, matrices] { run(); }};
}

Contestant sgemm(const Job& job) {
  using namespace gemm;
  return {[&, &key = job.problem.key, matrices = Matrices(job)] {
    dnnl::sgemm(transposes_a(key) ? 'T' : 'N', transposes_b(key) ? 'T' : 'N', key[m], key[n], key[k],
                narrowed<float>(job.problem.alpha), static_cast<const float*>(matrices.a), key[lda],
                static_cast<const float*>(matrices.b), key[ldb], narrowed<float>(job.problem.beta),
                static_cast<float*>(job.out), key[ldc]);
  }};
}

}  // namespace

std::vector<Contestant> onednn(const Job& job) {
  const Key& key = job.problem.key;
  if (key[0] == conv::id) {
    if (key[residual_field] != no_residual || key[conv::out_channels] != key[conv::filters]) return {};
    return {convolution(job, false), convolution(job, true)};
  }
  if (!is_plain_product(key) || accumulator_for(input_type(key)) != f32) return {};
  std::vector ways{matmul(job, false)};
  if (key[gemm::batch] == 1 && input_type(key) == f32) ways.push_back(sgemm(job));
  if (key[gemm::constant] == gemm::constant_b) ways.push_back(matmul(job, true));
  return ways;
}

std::vector<Contestant> onednn_in_16_bits(const Job& job) try {
  return is_16_bit(input_type(job.problem.key)) ? onednn(job) : std::vector<Contestant>();
} catch (const dnnl::error& error) {
  if (error.status != dnnl_unimplemented) throw;
  return {};
}

}  // namespace tilesmith::bench
