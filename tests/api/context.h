#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "runtime/include/tilesmith.hpp"

namespace tilesmith {

using testing::HasSubstr;

using Context = std::unique_ptr<ts_context, decltype(&ts_context_destroy)>;
using Plan = std::unique_ptr<ts_plan, decltype(&ts_plan_destroy)>;

inline Context make_context(int threads) {
  ts_context* context = nullptr;
  EXPECT_EQ(ts_context_create(&context), TS_OK);
  EXPECT_EQ(ts_context_set_threads(context, threads), TS_OK);
  return {context, ts_context_destroy};
}

inline Plan make_plan(const Context& context, const std::string& problem, const void* weights = nullptr,
                      const void* bias = nullptr) {
  ts_plan* plan = nullptr;
  EXPECT_EQ(ts_plan_create(context.get(), problem.c_str(), weights, bias, &plan), TS_OK)
      << ts_context_error(context.get());
  return {plan, ts_plan_destroy};
}

}  // namespace tilesmith
