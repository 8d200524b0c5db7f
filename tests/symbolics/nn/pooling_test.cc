#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;
using Sizes = std::vector<std::vector<int64_t>>;

// Every remainder that a stride of up to 3 can leave.
const Sizes kImages = {{2, 5, 6}, {1, 7, 8}, {1, 6, 4}, {0, 9, 5}};

TEST(MaxPool, DropsAWindowThatStartsInThePaddingAtEveryOpset) {
  for (const int opset : {11, 17, 22}) {
    EXPECT_TRUE(MatchesTorch("torch.max_pool2d(x, 2, 2, 1, 1, True), torch.max_pool1d(x[:, 0], 3, 3, 1, 1, True)",
                             {"x:float32[n,2,h,w]"}, {.opset = opset, .sizes = kImages}));
  }
}

TEST(MaxPool, IsOneNodeInCeilMode) {
  const std::vector<std::string> finite = {"x:uint8[n,2,h,w]"};
  const Ops expected = {"Cast", "MaxPool"};
  EXPECT_EQ(ExportOf("torch.max_pool2d(x.float(), 3, 2, 1, 1, True)", finite).ops, expected);
  EXPECT_EQ(ExportOf("torch.max_pool2d_with_indices(x.float(), 3)[0]", finite).ops, expected);
}

TEST(MaxPool, DilatesPastItsPadding) {
  EXPECT_TRUE(MatchesTorch("torch.max_pool2d_with_indices(x, [2, 2], [3, 1], [1, 1], [3, 2], True)",
                           {"x:float32[n,2,h,w]"}, {.sizes = kImages}));
}

TEST(MaxPool, IndexesTheFirstOfEqualsAndTheLastNaN) {
  EXPECT_TRUE(MatchesTorch("torch.max_pool3d_with_indices(x, 2, 1, 1)", {"x:int64[2,3,h,w] in -2..0"}));
  EXPECT_TRUE(MatchesTorch("torch.max_pool1d_with_indices(x, 3, 2, 1)[1]",
                           {"x:float32[2,n] = -inf, -inf, nan, nan, 1, 2"}, {.sizes = {{6}, {9}}}));
}

TEST(AveragePool, CountsPaddingButNotTheOverhang) {
  EXPECT_TRUE(MatchesTorch(
      "torch.avg_pool2d(x, 3, 2, 1, True, True), torch.avg_pool2d(x, 3, 2, 1, True, False), "
      "torch.avg_pool2d(x, 3, 2, 0, True), torch.avg_pool2d(x, 2, 3, 1, True, True, 5), torch.avg_pool2d(x, 3, 1, 1)",
      {"x:float32[n,2,h,w]"}, {.sizes = kImages}));
}

TEST(AveragePool, TruncatesIntegersAndKeepsDoubles) {
  EXPECT_TRUE(MatchesTorch("torch.avg_pool2d(i, 3, 2, 1, True), torch.avg_pool1d(x, 2, 1, 1, False, False)",
                           {"i:int64[n,2,h,w] in -99..99", "x:float64[2,w]"}, {.rtol = 1e-12, .sizes = kImages}));
}

TEST(Pooling, TakesRunTimeKernels) {
  EXPECT_TRUE(
      MatchesTorch("torch.avg_pool2d(x, [k, 2], [1, k]), torch.max_pool2d(x, x.shape[2:]), torch.max_pool2d(x, [k, k])",
                   {"x:float32[n,2,h,w]", "k:int in 1..3"}, {.sizes = kImages}));
  EXPECT_EQ(ExportOf("torch.avg_pool2d(x, x.shape[2:])", {"x:float32[n,2,h,w]"}).ops, Ops{"GlobalAveragePool"});
}

TEST(AdaptivePool, TakesAnySizes) {
  EXPECT_TRUE(
      MatchesTorch("torch.adaptive_avg_pool2d(x, [3, 7]), torch.adaptive_max_pool2d(x, [4, k]), "
                   "torch.adaptive_avg_pool3d(x, [1, k, 2])",
                   {"x:float32[n,2,h,w]", "k:int in 1..9"}, {.sizes = {{2, 6, 14}, {1, 7, 8}, {3, 1, 2}}}));
}

TEST(AdaptivePool, IsOneNodeForOneBinOrEvenOnes) {
  EXPECT_EQ(ExportOf("torch.adaptive_avg_pool2d(x, 1)", {"x:float32[n,2,h,w]"}).ops, Ops{"GlobalAveragePool"});
  EXPECT_EQ(ExportOf("torch.adaptive_max_pool1d(x.float(), 1)[0]", {"x:uint8[n,2,w]"}).ops,
            (Ops{"Cast", "GlobalMaxPool"}));
  EXPECT_EQ(ExportOf("torch.adaptive_avg_pool2d(x, [2, 3])", {"x:float32[n,2,8,6]"}).ops, Ops{"AveragePool"});
}

TEST(MaxUnpool, PutsTheMaximaBack) {
  EXPECT_TRUE(MatchesTorch(R"(
values, indices = torch.max_pool2d_with_indices(x, 2)
return torch.max_unpool2d(values, indices, x.shape[2:]))",
                           {"x:float32[n,2,h,w]"}, {.sizes = kImages}));
}

TEST(AveragePool, OfEverythingTakesNoChannels) {
  EXPECT_TRUE(
      MatchesTorch("torch.adaptive_avg_pool2d(x, 1), torch.adaptive_avg_pool2d(x.sum(0), 1)", {"x:float32[n,c,h,w]"}));
  EXPECT_TRUE(MatchesTorch("torch.adaptive_max_pool3d(x, 1)[0]", {"x:float32[c,2,h,w]"}));
}

}  // namespace
}  // namespace tsonnx::testing
