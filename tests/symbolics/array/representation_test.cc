#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Hash, XorsTheBits) {
  EXPECT_TRUE(MatchesTorch("(torch.hash_tensor(x), torch.hash_tensor(x[:, None], [1]))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("torch.hash_tensor(x, [0], keepdim=True)", {"x:int32[n,2]"}));
}

TEST(Frexp, SplitsExactly) {
  EXPECT_TRUE(MatchesTorch("torch.frexp(x)", {"x:float32[10] = 0, 1, -8, 0.75, 7.9999995, 1e-42, 3e38, inf, nan, -0.3"},
                           {.rtol = 0, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("torch.frexp(x)", {"x:float64[3] = 1.7e308, 1e-300, 0.5"}, {.rtol = 0, .atol = 0}));
}

TEST(Ldexp, ScalesPastTheRangeOfThePower) {
  EXPECT_TRUE(MatchesTorch("(torch.ldexp(x, y), torch.ldexp(x, x), torch.ldexp(y, y // 50))",
                           {"x:float32[3] = 1e-30, 0, 3", "y:int32[3] = 150, 300, -2"}));
}

TEST(NextAfter, StepsByOneUnit) {
  EXPECT_TRUE(MatchesTorch("torch.nextafter(x, y)",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"},
                           {.rtol = 0, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("torch.nextafter(x, y)", {"x:float64[n]", "y:float64[n]"}, {.rtol = 0, .atol = 0}));
}

TEST(ViewAsDType, KeepsTheBits) {
  const auto view = [](const char* dtype) { return absl::StrCat("torch.view_copy(x, dtype=torch.", dtype, ")"); };
  const Settings exactly = {.rtol = 0, .atol = 0};
  EXPECT_TRUE(MatchesTorch(view("int32"), {"x:float32[n,7] = 0, -0.0, 1e-42, -1.5, inf, -inf, 3e38"}, exactly));
  EXPECT_TRUE(MatchesTorch(view("int64"), {"x:float64[n] in -1e9..1e9"}, exactly));
  EXPECT_TRUE(MatchesTorch(view("int16"), {"x:float16[n]"}, exactly));
  EXPECT_TRUE(MatchesTorch(view("float32"), {"x:int32[n,9] in -2147483648..2147483647"}, exactly));
  EXPECT_TRUE(
      MatchesTorch("x = torch.view_copy(x, dtype=torch.float32)\nreturn " + view("int32"), {"x:int32[n] in -9..9"}));
  EXPECT_TRUE(IsRefused(view("bool"), {"x:float32[n]"}, "cannot reinterpret"));
}

TEST(ViewAsDType, JoinsAndSplitsAlongTheLastAxis) {
  const Settings exactly = {.rtol = 0, .atol = 0};
  for (const auto& [dtype, input] :
       std::vector<std::pair<std::string, std::string>>{{"int32", "x:uint8[n,8] in 0..255"},
                                                        {"int64", "x:int8[n,8] in -128..127"},
                                                        {"float32", "x:uint8[n,4] in 0..126"},
                                                        {"int64", "x:float32[n,2]"},
                                                        {"uint8", "x:float32[n,m]"},
                                                        {"int16", "x:float64[n,m]"},
                                                        {"int8", "x:int32[n] in -99999..99999"}}) {
    EXPECT_TRUE(MatchesTorch(absl::StrCat("torch.view_copy(x, dtype=torch.", dtype, ")"), {input}, exactly))
        << dtype << input;
  }
}

}  // namespace
}  // namespace tsonnx::testing
