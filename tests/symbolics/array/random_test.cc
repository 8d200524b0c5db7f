#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// The draws of a program that ends in a tensor with many elements.
std::vector<double> Draws(const std::string& program, int opset = 20) {
  return RunExported(program, {"x:float32[40000] = 0.25"}, {.opset = opset}).front();
}

::testing::AssertionResult HasMoments(const std::string& program, double mean, double deviation, int opset = 20) {
  const std::vector<double> draws = Draws(program, opset);
  const auto count = static_cast<double>(draws.size());
  const double found_mean = std::reduce(draws.begin(), draws.end()) / count;
  const double squares = std::inner_product(draws.begin(), draws.end(), draws.begin(), 0.0);
  const double found_deviation = std::sqrt(squares / count - found_mean * found_mean);
  // Ten standard errors of the mean, which is still five of the deviation for the heaviest tail here.
  const double tolerance = 10 * deviation / std::sqrt(count);
  if (std::abs(found_mean - mean) < tolerance && std::abs(found_deviation - deviation) < tolerance) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << program << " has mean " << found_mean << " and deviation " << found_deviation;
}

TEST(Random, FollowsRunTimeShapesAndDTypes) {
  EXPECT_TRUE(
      MatchesTorch("torch.rand([x.size(0), 2]), torch.randn([]), torch.rand_like(x), torch.randn_like(x, "
                   "dtype=torch.float64), torch.randint(5, [x.size(0)]), "
                   "torch.randint_like(x, 2, 4), torch.randperm(x.size(0)), torch.bernoulli(x), torch.normal(x, 1.)",
                   {"x:float16[n] in 0..1"}, {.compare_values = false}));
}

TEST(Random, HasPyTorchsContinuousDistributions) {
  EXPECT_TRUE(HasMoments("x.clone().uniform_(2., 5.)", 3.5, std::sqrt(0.75)));
  EXPECT_TRUE(HasMoments("x.clone().normal_(1., 3.)", 1, 3));
  EXPECT_TRUE(HasMoments("torch.normal(x, x * 8)", 0.25, 2));
  EXPECT_TRUE(HasMoments("x.clone().log_normal_(1., 2.).log()", 1, 2));
  EXPECT_TRUE(HasMoments("x.clone().exponential_(4.)", 0.25, 0.25));
  EXPECT_TRUE(HasMoments("((x.clone().cauchy_(1., 2.) - 1).abs() < 2).float()", 0.5, 0.5));
}

TEST(Random, HasPyTorchsDiscreteDistributions) {
  EXPECT_TRUE(HasMoments("torch.randint(-1, 2, x.shape)", 0, std::sqrt(2.0 / 3)));
  EXPECT_TRUE(HasMoments("x.clone().random_(2)", 0.5, 0.5));
  EXPECT_TRUE(HasMoments("x.to(torch.uint8).random_()", 127.5, 73.9));
  EXPECT_TRUE(HasMoments("torch.bernoulli(x)", 0.25, std::sqrt(0.1875)));
  EXPECT_TRUE(HasMoments("x.clone().bernoulli_(0.9)", 0.9, 0.3));
  EXPECT_TRUE(HasMoments("x.clone().geometric_(0.25)", 4, std::sqrt(12.0)));
}

TEST(Random, DrawsAfreshAtEachCall) {
  EXPECT_TRUE(HasMoments("torch.randn_like(x) - torch.randn_like(x)", 0, std::numbers::sqrt2));
}

TEST(Random, DrawsAtOpsetsWhoseGeneratorsTheRuntimeLacks) {
  constexpr int kOpset = 22;
  EXPECT_TRUE(HasMoments("torch.rand_like(x)", 0.5, std::sqrt(1.0 / 12), kOpset));
  EXPECT_TRUE(HasMoments("torch.rand([40000], dtype=torch.float64)", 0.5, std::sqrt(1.0 / 12), kOpset));
  EXPECT_TRUE(HasMoments("torch.randn_like(x) - torch.randn_like(x)", 0, std::numbers::sqrt2, kOpset));
  EXPECT_TRUE(HasMoments("(torch.randn_like(x).abs() < 0.67449).float()", 0.5, 0.5, kOpset));
  EXPECT_TRUE(
      MatchesTorch("torch.rand([x.size(0), 2]), torch.randn([]), torch.randn_like(x), torch.randperm(x.size(0))",
                   {"x:bfloat16[n]"}, {.opset = kOpset, .compare_values = false}));
}

TEST(Random, NeverRoundsUpToOne) { EXPECT_LT(std::ranges::max(Draws("torch.rand_like(x, dtype=torch.float16)")), 1); }

TEST(Randperm, GivesEachIndexOnce) {
  std::vector<double> draws = Draws("torch.randperm(x.size(0))");
  EXPECT_FALSE(std::ranges::is_sorted(draws));
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), draws.size());
}

TEST(Multinomial, FollowsTheWeights) {
  const std::string weights = "w = torch.stack([x * 0, x, x * 3, x * 0], 1)\n";
  EXPECT_TRUE(HasMoments(weights + "return w[0].multinomial(40000, True)", 1.75, std::sqrt(0.1875)));
  EXPECT_TRUE(HasMoments(weights + "return w.multinomial(2)[:, 1]", 1.25, std::sqrt(0.1875)));
}

TEST(Random, RefusesWhatOnnxCannotDraw) {
  EXPECT_TRUE(IsRefused("x.random_()", {"x:int64[n]"}, "2^53"));
  EXPECT_TRUE(IsRefused("torch.poisson(x)", {"x:float32[n]"}, "no generator"));
}

}  // namespace
}  // namespace tsonnx::testing
