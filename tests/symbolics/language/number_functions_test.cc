#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// Scripts call math.name as aten::name on numbers.
TEST(NumberFunctions, OfRunTimeFloats) {
  EXPECT_TRUE(
      MatchesTorch("torch.sqrt(a), torch.exp(a), torch.expm1(a), torch.log1p(a), torch.log10(a), torch.log(a), "
                   "torch.log(a, 3), torch.sin(a), torch.cos(a), torch.tan(a), torch.tanh(a), torch.erf(a), "
                   "torch.erfc(a), torch.fabs(-a), torch.degrees(a), torch.radians(a), torch.copysign(2, -a)",
                   {"a:float in 0.1..0.9"}));
  EXPECT_TRUE(
      MatchesTorch("torch.asin(a), torch.acos(a), torch.atan(a), torch.sinh(a), torch.cosh(a), torch.asinh(a), "
                   "torch.acosh(a + 1), torch.atanh(a), torch.atan2(a, -2)",
                   {"a:float in 0.1..0.9"}));
}

TEST(NumberFunctions, OfStaticSizes) {
  EXPECT_TRUE(
      MatchesTorch("a = len(x) / 2\nreturn torch.sqrt(a), torch.gamma(a), torch.lgamma(a), torch.modf(a), "
                   "torch.frexp(a), torch.ldexp(a, 3), torch.mathremainder(a, 2), round(a), torch.gcd(len(x), 15)",
                   {"x:float32[5]"}));
  EXPECT_TRUE(IsRefused("torch.gamma(a)", {"a:float"}, "only known at run time"));
}

TEST(NumberFunctions, RoundsHalvesToEven) {
  EXPECT_TRUE(
      MatchesTorch("round(k + 0.5), round(k + 1.5), torch.floor(k * 0.3), torch.ceil(k * 0.3)", {"k:int in -9..9"}));
}

// libtorch gives ints for isnan and isinf, against their schemas, so it cannot be the reference.
TEST(NumberFunctions, Classifies) {
  EXPECT_EQ(
      RunExported("[torch.tensor([torch.isnan(float(v)), torch.isinf(float(v)), torch.isfinite(float(v))]) for v in x]",
                  {"x:float32[3] = 1, nan, -inf"}),
      (std::vector<std::vector<double>>{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}));
}

TEST(NumberFunctions, OfRunTimeInts) {
  EXPECT_TRUE(MatchesTorch("torch.gcd(a, b), torch.factorial(b)", {"a:int in -30..30", "b:int in 0..10"}));
}

}  // namespace
}  // namespace tsonnx::testing
