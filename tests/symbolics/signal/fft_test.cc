#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// `program` with each of these transforms in place of "F".
void ExpectEachMatches(std::initializer_list<std::string_view> names, std::string_view program,
                       const std::vector<std::string>& inputs) {
  for (const std::string_view name : names) {
    EXPECT_TRUE(MatchesTorch(absl::StrReplaceAll(program, {{"F", absl::StrCat("torch.fft_", name)}}), inputs));
  }
}

constexpr std::string_view kOneAxis = "F(x), F(x, 5, 0, 'ortho'), F(x, 8, -1, 'forward'), F(x, x.size(0) + 1), F(x[0])";
constexpr std::string_view kManyAxes = "F(x), F(x, [3, -1], norm='ortho'), F(x, [4, 7], [2, 0], 'forward')";

TEST(Fft, OfRealInput) {
  ExpectEachMatches({"fft", "ifft", "rfft", "ihfft", "irfft", "hfft"}, kOneAxis, {"x:float32[n,m]"});
  ExpectEachMatches({"fftn", "rfftn", "ihfft2"}, kManyAxes, {"x:float32[n,m,4]"});
}

TEST(Fft, OfComplexInput) {
  ExpectEachMatches({"fft", "ifft", "irfft", "hfft"}, kOneAxis, {"x:complex64[n,m]"});
  ExpectEachMatches({"fft2", "ifftn", "irfftn", "hfft2"}, kManyAxes, {"x:complex64[n,m,4]"});
}

TEST(Fft, PromotesIntegersAndKeepsDoubles) {
  EXPECT_TRUE(
      MatchesTorch("torch.fft_rfft(i), torch.fft_irfft(i), torch.fft_ifft(d)", {"i:int64[n,3]", "d:float64[n]"}));
}

TEST(Fft, StaysAccurateAtLengthsThatAreNoPowerOfTwo) {
  EXPECT_TRUE(MatchesTorch("torch.fft_rfft(x, norm='ortho')", {"x:float32[n]"}, {.sizes = {{3000}, {1001}}}));
}

TEST(Fft, BecomesAMatrixProductInOldOpsets) {
  EXPECT_TRUE(
      MatchesTorch("torch.fft_irfft(torch.fft_rfft(x), 7), torch.fft_ifft2(x)", {"x:float32[n,m]"}, {.opset = 13}));
}

TEST(Fft, DecomposedForms) {
  EXPECT_TRUE(
      MatchesTorch("torch._fft_c2c(z, [0, 1], 1, False), torch._fft_c2r(z, [0, 1], 2, 5), "
                   "torch._fft_r2c(x, [1], 0, True), torch._fft_r2c(x, [1, 0], 2, False)",
                   {"z:complex64[n,3]", "x:float32[n,6]"}));
}

TEST(Fft, RefusesWhatPyTorchRejects) {
  EXPECT_TRUE(IsRefused("torch.fft_rfft(z)", {"z:complex64[n]"}, "expected a real input"));
  EXPECT_TRUE(IsRefused("torch.fft_fft(x, norm='none')", {"x:float32[n]"}, "invalid normalization"));
}

TEST(FftShift, OfOddAndEvenSizes) {
  EXPECT_TRUE(MatchesTorch("torch.fft_fftshift(x), torch.fft_ifftshift(x, [-1]), torch.fft_fftshift(z, [0])",
                           {"x:int64[n,m]", "z:complex64[n]"}));
}

TEST(FftFrequencies, FollowARunTimeLength) {
  EXPECT_TRUE(
      MatchesTorch("torch.fft_fftfreq(n, 0.25), torch.fft_rfftfreq(n, dtype=torch.float64)", {"n:int in 1..9"}));
}

}  // namespace
}  // namespace tsonnx::testing
