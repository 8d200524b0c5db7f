#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Trigonometry, Circular) {
  EXPECT_TRUE(MatchesTorch("(torch.sin(x), torch.cos(x), torch.tan(x), torch.asin(x), torch.acos(x), torch.atan(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Trigonometry, Hyperbolic) {
  EXPECT_TRUE(
      MatchesTorch("(torch.sinh(x), torch.cosh(x), torch.tanh(x), torch.asinh(x), torch.acosh(x), torch.atanh(x))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Trigonometry, Derived) {
  EXPECT_TRUE(MatchesTorch("(torch.sinc(x), torch.special_spherical_bessel_j0(x), torch.deg2rad(x), torch.rad2deg(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Trigonometry, OfIntegersAndHalves) {
  EXPECT_TRUE(MatchesTorch("(x.sin(), y.sinc(), torch.atan2(x, y))", {"x:int32[n]", "y:float16[n]"}));
}

TEST(Atan2, OnTheAxesAndAtInfinity) {
  EXPECT_TRUE(MatchesTorch("torch.atan2(x, y)", {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                                                 "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
}

TEST(Trigonometry, OfComplexNumbers) {
  for (const char* name : {"sin", "cos", "tan", "sinh", "cosh", "tanh"}) {
    const std::string program = absl::StrCat("torch.complex(x, y).", name, "()");
    EXPECT_TRUE(MatchesTorch(program, {"x:float64[n,m] in -4..4", "y:float64[n,m] in -4..4"})) << name;
    EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,4] = 0, 200, 0, 1", "y:float32[n,4] = 0, 0, -200, 0.5"})) << name;
    EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,3] = 89.5, -89.5, 0.8", "y:float32[n,3] = 0.8, 0.8, -89.5"}))
        << name;
  }
}

}  // namespace
}  // namespace tsonnx::testing
