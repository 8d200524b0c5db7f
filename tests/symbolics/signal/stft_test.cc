#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Not;

Settings Signals(int opset = 20) { return {.opset = opset, .atol = 1e-4, .sizes = {{2, 40}, {1, 17}, {3, 29}}}; }

constexpr const char* kSpectra =
    "return torch.stft(x, 8, return_complex=True), torch.stft(x[0], 8, 3, 5, w, True, False, False), "
    "torch.stft(x, 12, 5, 7, None, center=True, pad_mode='reflect', return_complex=True)";

TEST(Stft, IsTheNativeOperator) {
  const std::vector<std::string> inputs = {"x:float32[b,n]", "w:const float32[5]"};
  EXPECT_TRUE(MatchesTorch(kSpectra, inputs, Signals(17)));
  EXPECT_THAT(ExportOf(kSpectra, inputs, Signals(17)).ops, Contains("STFT").Times(3));
}

TEST(Stft, IsAConvolutionInOldOpsetsAndOnRequest) {
  const std::vector<std::string> inputs = {"x:float32[b,n]", "w:float32[5]"};
  Settings requested = Signals();
  requested.stft_as_convolution = true;
  for (const Settings& settings : {Signals(13), requested}) {
    EXPECT_TRUE(MatchesTorch(kSpectra, inputs, settings));
    EXPECT_THAT(ExportOf(kSpectra, inputs, settings).ops, AllOf(Contains("Conv"), Not(Contains("STFT"))));
  }
}

TEST(Stft, CentresInEveryMode) {
  for (const std::string mode : {"constant", "replicate", "circular"}) {
    EXPECT_TRUE(MatchesTorch("return torch.stft(x, 8, center=True, pad_mode='" + mode + "', return_complex=True)",
                             {"x:float32[b,n]"}, Signals()));
  }
}

TEST(Stft, AlignsToAShortWindow) {
  EXPECT_TRUE(MatchesTorch("return torch.stft(x, 8, 3, 4, return_complex=True, align_to_window=True)",
                           {"x:float32[b,n]"}, Signals()));
}

TEST(Stft, OfAComplexSignalOrWindow) {
  EXPECT_TRUE(MatchesTorch("return torch.stft(z, 8, 3, window=x[0, :8]), torch.stft(x, 8, 2, 6, z[0, :6])",
                           {"z:complex64[b,n]", "x:float32[b,n]"}, Signals()));
}

TEST(Stft, StaysAccurateAtAFrameSizeThatIsNoPowerOfTwo) {
  EXPECT_TRUE(MatchesTorch("return torch.stft(x, 1000, normalized=True, return_complex=True)", {"x:float32[n]"},
                           {.sizes = {{1000}, {1700}}}));
}

TEST(Stft, TakesRunTimeSizes) {
  EXPECT_TRUE(MatchesTorch("return torch.stft(x, k, k // 2, return_complex=True)", {"x:float32[b,n]", "k:int in 4..9"},
                           Signals()));
}

TEST(Istft, OverlapsAnyNumberOfFrames) {
  constexpr const char* kProgram =
      "torch.istft(z, 8, 3, window=w), torch.istft(z[0], 8, 2, 6, w[:6], normalized=True, length=9), "
      "torch.istft(z, 9, 4, center=False, length=z.size(2) * 3), torch.istft(z, 8, 4, length=30)";
  for (const int opset : {13, 20}) {
    EXPECT_TRUE(MatchesTorch(kProgram, {"z:complex64[b,5,n]", "w:const float32[8] in 0.5..1"},
                             {.opset = opset, .sizes = {{2, 5}, {1, 4}, {3, 13}}}));
  }
}

TEST(Istft, OfATwoSidedSpectrum) {
  EXPECT_TRUE(
      MatchesTorch("return torch.istft(z, 6, 2), torch.istft(z, 6, 2, return_complex=True)", {"z:complex64[b,6,n]"}));
}

}  // namespace
}  // namespace tsonnx::testing
