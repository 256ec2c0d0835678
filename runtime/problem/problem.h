#pragma once

#include <algorithm>
#include <complex>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/include/tilesmith.h"
#include "runtime/problem/features.h"
#include "runtime/problem/key.h"
#include "runtime/problem/operations.h"

namespace tilesmith {

// Keeps every size, and sums of a few sizes, inside the 32-bit indices that kernels use.
inline constexpr int32_t max_size = 1 << 30;
inline constexpr int64_t max_filter_elements = 1 << 20;

// A size that takes any value from `least` up to the key's own.
struct OpenSize {
  int32_t field = 0;  // Zero: there is none.
  int32_t least = 0;
  auto operator<=>(const OpenSize&) const = default;
};

// A tuned kernel serves every combination of its sizes. Where one number gives a size, it is the first's, and
// the others follow in proportion.
struct Range {
  std::array<OpenSize, 4> sizes{};
  uint64_t given = 0;  // The settings that keep their values, by bit_of(). The rest take each size's defaults.
  auto operator<=>(const Range&) const = default;

  [[nodiscard]] bool is_empty() const { return sizes[0].field == 0; }
};

struct Problem {
  Key key{};
  Accuracy accuracy = Accuracy::standard;
  // These are exact in the problem's type.
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  ActValues act_values{};
  Range range;
};

// Problems that have the same one take the same kernel.
using Identity = std::tuple<Key, Accuracy, Range>;
inline Identity identity_of(const Problem& problem) { return {problem.key, problem.accuracy, problem.range}; }

constexpr ts_type public_type(ElementType type) {
  return std::array{TS_F32, TS_F64, TS_C32, TS_C64, TS_BF16, TS_F16}[type];
}

// Each operand's element type and layout. Its rank is zero if the problem has no such operand.
using Tensors = PerOperand<ts_tensor>;

ts_tensor dense_tensor(std::initializer_list<int64_t> shape);

// The elements from its first to its last.
int64_t span_of(const ts_tensor& tensor);

// One `name=value` of a problem's text, and the fields of the key that it fills.
struct Setting {
  std::string_view name;
  int field = 0;
  int32_t (*fallback)(const Key&) =
      nullptr;    // The default, from earlier fields. None: the setting is required.
  int count = 1;  // Fields filled: `size=1x7` has two.
  int32_t minimum = 1;
  std::vector<std::string_view> words;  // If any, the field holds an index into them.
  bool derived = false;                 // Always takes its fallback; only patterns name it.
  bool may_vary = false;                // It may be a range.
};

inline uint64_t bit_of(const Setting& setting) { return uint64_t{1} << setting.field; }

inline void fill_default(Key& key, const Setting& setting) {
  std::fill_n(&key[setting.field], setting.count, setting.fallback(key));
}

inline bool is_default(const Key& key, const Setting& setting) {
  return setting.fallback != nullptr && std::count(&key[setting.field], &key[setting.field] + setting.count,
                                                   setting.fallback(key)) == setting.count;
}

// One that must be given, and may be a range.
inline Setting open_setting(std::string_view name, int field) {
  return {.name = name, .field = field, .may_vary = true};
}

template <int32_t value>
int32_t always(const Key& /*key*/) {
  return value;
}

inline Setting device_setting() {
  return {.name = "device", .field = device_field, .fallback = always<on_cpu>, .words = {"cpu", "cuda"}};
}

inline constexpr std::array<std::string_view, 6> type_words{"f32", "f64", "c32", "c64", "bf16", "f16"};

inline Setting type_setting() {
  return {.name = "type",
          .field = type_field,
          .fallback = always<f32>,
          .words = {type_words.begin(), type_words.end()}};
}

inline Setting out_type_setting() {
  Setting setting{.name = "out_type", .field = out_type_field, .fallback = always<0>, .words = {"same"}};
  setting.words.insert(setting.words.end(), type_words.begin(), type_words.end());
  return setting;
}

inline Setting act_setting() {
  return {
      .name = "act",
      .field = act_field,
      .fallback = always<0>,
      .words = {"none", "relu", "leaky", "clip", "silu", "hardswish", "mish", "gelu", "gelu_tanh", "sigmoid"}};
}

inline Setting residual_setting() {
  return {.name = "residual",
          .field = residual_field,
          .fallback = always<no_residual>,
          .words = {"none", "before_act", "after_act"}};
}

// Rows of equal length, `pitch` elements apart.
struct Rows {
  int64_t first;
  int32_t count, length, pitch;
};

struct Operation {
  std::string_view name;
  std::vector<Setting> settings;
  std::vector<ElementType> types{f32};  // Those that its inputs may have.
  // Keys that take a single value, so that a file may spell out a default.
  std::vector<std::pair<std::string_view, std::string_view>> constants;
  bool has_alpha = false, has_beta = false;
  std::vector<Feature> features;  // None: it has no selector, and takes the first legal generic kernel.
  // Checks that the settings agree with each other, and brings the problem to its canonical form.
  void (*finish)(Problem&) = nullptr;
  // Counts the direct algorithm's multiplies and adds.
  double (*flops)(const Key&) = nullptr;
  // All but the residual. Their types are filled in afterwards, unless one is TS_BYTE.
  Tensors (*tensors)(const Key&) = nullptr;
  // The key without the sizes that no kernel's packed weights depend on.
  Key (*weights_key)(const Key&) = nullptr;
  // Where alpha = 0: the same problem on inputs that take few elements, since zeros may stand for them.
  Key (*without_inputs)(const Key&) = nullptr;
  // Visits the whole output, which is only scaled where alpha = 0 and there is no epilogue.
  void (*visit_output)(const Key&, const std::function<void(const Rows&)>&) = nullptr;
  // If the output may be the input: what this problem lacks for that, or null.
  const char* (*in_place_need)(const Key&) = nullptr;
};

// They are never destroyed, so that calls and logs work while the process exits.
std::span<const Operation* const> operations();

inline const Operation& operation_of(const Key& key) { return *operations()[key[0]]; }
inline double flops_of(const Key& key) { return operation_of(key).flops(key); }
Tensors tensors_of(const Key& key);
// How many bytes each operand spans.
PerOperand<int64_t> operand_bytes(const Key& key);

// Those that a call gives it, but the residual.
int64_t input_bytes(const Key& key);

inline bool has_weights(const Key& key) { return operation_of(key).tensors(key)[Operand::weights].rank != 0; }

// Throws unless the operation takes the key's types, and brings them to their canonical form.
void finish_types(Key& key);

// What a kernel would run where alpha = 0, with zeros for its inputs. Nothing, unless an epilogue or a rounding
// to 16 bits needs one.
std::optional<Problem> on_zeros(Problem problem);

inline bool may_be_in_place(const Key& key) {
  const auto need = operation_of(key).in_place_need;
  return need != nullptr && need(key) == nullptr;
}
// Throws if the operation could work in place, but not on this problem.
void check_in_place(const Key& key);

// Throws unless both are multiples of `groups`.
void check_groups(int32_t channels, int32_t filters, int32_t groups);

// Multiplies sizes, and refuses a product past `limit` elements in the name of `what`.
int64_t element_count(std::string_view what, std::initializer_list<int64_t> sizes, int64_t limit);

}  // namespace tilesmith
