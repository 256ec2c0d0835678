#include "tuner/verify/placement.h"

#include <algorithm>

namespace tilesmith {
namespace {

std::array<std::span<std::byte>, 2> margins_of(const GuardedBuffer& buffer) {
  const std::span<std::byte> pages = buffer.pages();
  const std::span<std::byte> values = buffer.bytes();
  return {{{pages.data(), values.data()}, {values.data() + values.size(), pages.data() + pages.size()}}};
}

Placed list_of(const Key& key, const Placed& whole, const std::vector<int64_t>& offsets) {
  const GuardedBuffer list = GuardedBuffer::before_guard(std::ssize(offsets) * int64_t{sizeof(void*)});
  std::ranges::transform(offsets, list.data<std::byte*>(),
                         [&](int64_t offset) { return static_cast<std::byte*>(whole.data()) + offset; });
  return {key, list};
}

}  // namespace

Placed::Placed(const Key& key, GuardedBuffer host) : host_(std::move(host)) {
  if (is_on_gpu(key) && !host_.pages().empty()) device_ = cuda::allocate(std::ssize(host_.pages()));
  send();
}

void* Placed::data() const {
  if (!device_) return host_.data();
  return static_cast<std::byte*>(device_.get()) + (host_.bytes().data() - host_.pages().data());
}

void Placed::send() const {
  if (device_) cuda::upload(device_.get(), host_.pages().data(), std::ssize(host_.pages()));
}

void Placed::reset(std::span<const std::byte> values) const {
  for (const std::span<std::byte> beside : margins_of(host_)) std::ranges::fill(beside, std::byte{0});
  std::ranges::copy(values, host_.bytes().data());
  send();
}

std::span<const std::byte> Placed::fetch() const {
  const std::span<std::byte> pages = host_.pages();
  if (device_) {
    cuda::driver().cuCtxSynchronize();
    cuda::driver().cuMemcpyDtoH_v2(pages.data(), device_.get(), pages.size());
  }
  for (const std::span<std::byte> beside : margins_of(host_)) {
    if (std::ranges::count(beside, std::byte{0}) != std::ssize(beside))
      throw WrongResult("it wrote beside the output");
  }
  return host_.bytes();
}

PlacedCase::PlacedCase(const Key& key, const TestCase& test, const GuardedBuffer& output)
    : out(key, output),
      x(test.is_in_place && key[residual_field] == no_residual ? out : Placed(key, test.x)),
      y(key, test.y),
      bias(key, test.bias),
      residual(test.is_in_place && key[residual_field] != no_residual ? out : Placed(key, test.residual)),
      z(key, test.z),
      mask(key, test.mask),
      x_list(list_of(key, x, test.listed_x)),
      out_list(list_of(key, out, test.listed_out)),
      alpha(test.alpha),
      beta(test.beta),
      act_values(test.act_values) {}

KernelCall PlacedCase::call(const Key& key, int threads) const {
  const bool is_listed = x_list.data() != nullptr;
  KernelCall call{.operands = {(is_listed ? x_list : x).data(), y.data(), (is_listed ? out_list : out).data(),
                               residual.data()},
                  .key = &key,
                  .alpha = alpha,
                  .beta = beta,
                  .act_values = act_values,
                  .threads = threads};
  call.operands[Operand::bias] = bias.data();
  call.operands[Operand::z] = z.data();
  call.operands[Operand::mask] = mask.data();
  call.operands[Operand::info] = &(*info = no_zero);
  call.operands[Operand::list] = out_list.data();
  return call;
}

TimedCase::TimedCase(const Problem& problem)
    : operands(make_test_case(problem, TestInput::signed_values)),
      placed(problem.key, operands, GuardedBuffer::clear_of_guards(operand_bytes(problem.key)[Operand::out])) {
  placed.out.reset(operands.initial_out.bytes());
}

}  // namespace tilesmith
