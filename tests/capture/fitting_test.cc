#include "lib/capture/fitting.h"

#include <gmock/gmock.h>

#include <cmath>

#include "lib/ir/type.h"
#include "lib/tape/replay.h"

namespace tsonnx::capture {
namespace {

using tape::Operand;
using tape::Step;

// Fits the function's values at a few pairs of pins, and gives what the expression makes of (1000, 77).
template <typename Function>
std::optional<double> Extrapolated(const Function& function, const ir::Ints& firsts = {8, 9, 1, 16, 67, 7, 8, 8}) {
  Series constant;
  std::vector<PinSeries> pins = {{Operand::Result(0)}, {Operand::Result(1)}};
  for (size_t i = 0; i < firsts.size(); ++i) {
    const auto second = static_cast<int64_t>(3 + i * i % 7);
    constant.emplace_back(function(firsts[i], second));
    pins[0].values.emplace_back(firsts[i]);
    pins[1].values.emplace_back(second);
  }
  const std::optional<Operand> fitted = Fit(constant, pins);
  if (!fitted) return std::nullopt;
  const tape::Tape tape = {
      {.kind = Step::Kind::kInput}, {.kind = Step::Kind::kInput}, {.kind = Step::Kind::kReturn, .operands = {*fitted}}};
  return Replay(tape, {1000, 77})->front().item<double>();
}

TEST(Fitting, FindsShortExpressions) {
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t) { return 3 * a - 1; }), 2999);
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t b) { return a * b; }), 77000);
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t b) { return b - a; }), -923);
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t) { return (a + 1) / 2; }), 500);
  EXPECT_EQ(Extrapolated([](int64_t, int64_t b) { return std::sqrt(static_cast<double>(b)); }), std::sqrt(77.0));
}

TEST(Fitting, GivesNothingForAClampOrForTooFewValues) {
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t) { return std::min<int64_t>(a, 20); }), std::nullopt);
  EXPECT_EQ(Extrapolated([](int64_t a, int64_t) { return 2 * a; }, {8, 9, 1}), std::nullopt);
}

}  // namespace
}  // namespace tsonnx::capture
