// Calls whose allocations are counted, or fail. Replacing glibc's allocator keeps these from the sanitizers.
#include <sys/resource.h>

#include <atomic>

#include "tests/api/context.h"

namespace {

std::atomic<int> allocations = 0;
thread_local int unfreed = 0;
thread_local int failing = -1;  // The count at which one fails.

void* counted(const auto& allocate) {
  if (allocations++ == failing) return nullptr;
  ++unfreed;
  return allocate();
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_memalign(size_t alignment, size_t bytes);
extern "C" void __libc_free(void* memory);
extern "C" void* malloc(size_t bytes) {
  return counted([&] { return __libc_malloc(bytes); });
}
extern "C" void* aligned_alloc(size_t alignment, size_t bytes) {
  return counted([&] { return __libc_memalign(alignment, bytes); });
}
extern "C" void free(void* memory) {
  unfreed -= memory == nullptr ? 0 : 1;
  __libc_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace tilesmith {
namespace {

class Allocation : public testing::Test {
 protected:
  ts_status calls(ts_context* context, ts_plan** plan) {
    const ts_args args{.x = ones.data(), .out = out.data(), .size = 2};
    ts_status status = TS_OK;
    const auto then = [&](const auto& call) { status = status == TS_OK ? call() : status; };
    if (*plan == nullptr)
      then([&] {
        return ts_plan_create(context, "conv c=33 h=9 w=9 filters=70 size=3 batch=1..3", ones.data(),
                              ones.data(), plan);
      });
    then([&] { return ts_plan_run(context, *plan, &args); });
    then([&] { return ts_strtri(context, TS_LOWER, TS_UNIT, 200, ones.data(), 200, out.data(), 200); });
    then([&] {
      return ts_sgemm(context, TS_ROW_MAJOR, TS_NO_TRANS, TS_NO_TRANS, 300, 300, 300, 1, ones.data(), 300,
                      ones.data(), 300, 0, out.data(), 300);
    });
    return status;
  }

  std::vector<float> ones = std::vector<float>(size_t{300} * 300, 1);
  std::vector<float> out = ones;
};

TEST_F(Allocation, ARepeatedCallMakesNone) {
  const ts::Context context(2);
  ts_plan* plan = nullptr;
  ASSERT_EQ(calls(context.get(), &plan), TS_OK);
  const int before = allocations;
  calls(context.get(), &plan);
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
  ts_plan_destroy(plan);
}

TEST_F(Allocation, AnyOneThatFailsIsAStatusThatLeaksNothingAndTheContextGoesOn) {
  int refusals = 0;
  // The first round fails none, and builds what lasts as long as the process.
  for (int which = -1, made = 0; which < made; ++which) {
    const auto [first, held] = std::pair(allocations.load(), unfreed);
    failing = which < 0 ? -1 : first + which;
    ts_context* context = nullptr;
    ts_plan* plan = nullptr;
    ts_status status = ts_context_create(&context);
    ts_context_set_threads(context, 1);
    if (status == TS_OK) status = calls(context, &plan);
    made = std::max(allocations - first, which + (status == TS_OK ? 1 : 2));
    failing = -1;
    out.back() = 0;
    const bool goes_on = context == nullptr || (calls(context, &plan) == TS_OK && out.back() == 300);
    ts_plan_destroy(plan);
    ts_context_destroy(context);

    ASSERT_TRUE(which < 0 || unfreed == held) << which;
    ASSERT_TRUE(goes_on) << which;
    ASSERT_THAT(status, testing::AnyOf(TS_OK, TS_OUT_OF_MEMORY)) << which;
    refusals += status == TS_OK ? 0 : 1;
  }
  EXPECT_GT(refusals, 10);
}

TEST_F(Allocation, PastTheProcessesLimitIsAStatus) {
  const auto call_within_a_limit = [] {
    const ts::Context context(2);
    const rlimit limit{size_t{1} << 28, size_t{1} << 28};
    setrlimit(RLIMIT_DATA, &limit);
    ts_plan* plan = nullptr;
    float value = 4;
    const ts_status packing =
        ts_plan_create(context.get(), "conv c=20000 h=1 w=1 filters=20000 size=1", &value, nullptr, &plan);
    const ts_status inverting =
        ts_strtri(context.get(), TS_LOWER, TS_NON_UNIT, 50000, &value, 50000, &value, 50000);
    ts::trtri(context, TS_LOWER, TS_NON_UNIT, 1, &value, 1, &value, 1);
    _exit(value == 0.25F && packing == inverting ? packing : TS_INTERNAL_ERROR);
  };
  EXPECT_EXIT(call_within_a_limit(), testing::ExitedWithCode(TS_OUT_OF_MEMORY), "");
}

}  // namespace
}  // namespace tilesmith
