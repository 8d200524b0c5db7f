#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

const std::vector<std::string> kHeads = {"q:float32[b,4,n,3]", "k:float32[b,4,m,3]", "v:float32[b,4,m,3]",
                                         "s:float32[n,m]"};
const Settings kLengths{.sizes = {{2, 3, 5}, {1, 6, 2}, {1, 1, 1}, {0, 2, 2}}};

TEST(Attention, ScalesAndHidesTheFuture) {
  EXPECT_TRUE(
      MatchesTorch("torch.scaled_dot_product_attention(q, k, v), torch.scaled_dot_product_attention(q, k, v, None, 0., "
                   "True, scale=0.3)",
                   kHeads, kLengths));
}

TEST(Attention, DoesNotRoundScoresToBFloat16) {
  EXPECT_TRUE(
      MatchesTorch("torch.scaled_dot_product_attention(q, k, v)",
                   {"q:bfloat16[1,2,n,8] in 8..9", "k:bfloat16[1,2,6,8] in 8..9", "v:bfloat16[1,2,6,8] in -9..9"}));
}

TEST(Attention, GivesZerosForAFullyMaskedRow) {
  EXPECT_TRUE(
      MatchesTorch("torch.scaled_dot_product_attention(q, k, v, (s < 9).tril(-1)), "
                   "torch.scaled_dot_product_attention(q, k, v, s.masked_fill((s < 9).triu(), -float('inf')))",
                   kHeads, kLengths));
}

TEST(Attention, SharesKeysAmongAGroupOfQueries) {
  EXPECT_TRUE(
      MatchesTorch("torch.scaled_dot_product_attention(q, k[:, :2], v[:, :1], enable_gqa=True)", kHeads, kLengths));
}

TEST(Attention, WorksOutAMaskOnceForAllLayers) {
  const std::vector<std::string> inputs = {"q:float32[b,2,n,3]", "k:float32[b,2,n,3]", "m:bool[b,1,n,n]"};
  const std::string layer = "q = torch.scaled_dot_product_attention(q, k, k, m)\n";
  EXPECT_EQ(ExportOf(layer + layer + "return q", inputs).ops.size(),
            ExportOf(layer + "return q", inputs).ops.size() + 6);
}

TEST(Attention, DecomposedForms) {
  EXPECT_TRUE(
      MatchesTorch("torch._scaled_dot_product_attention_math(q, k, v, s), "
                   "torch._scaled_dot_product_flash_attention_for_cpu(q, k, v, 0., True)[0]",
                   kHeads, {.sizes = {{2, 3, 5}, {1, 6, 2}}}));
}

const std::vector<std::string> kLayer = {"x:float32[b,n,4]",     "i:const float32[12,4]", "j:const float32[12]",
                                         "w:const float32[4,4]", "c:const float32[4]",    "l:int64[b,1] in 1..n"};
const Settings kSequences{.atol = 1e-4, .sizes = {{2, 3}, {3, 5}, {1, 1}}};
const std::string kPadding = "padding = torch.arange(x.size(1)) >= l\n";

TEST(FusedAttention, MasksKeysOrPairs) {
  EXPECT_TRUE(MatchesTorch(kPadding + R"(
future = torch.ones(x.size(1), x.size(1)).triu(1) > 0
return (torch._native_multi_head_attention(x, x, x, 4, 2, i, j, w, c, padding, True, True, 1),
        torch._native_multi_head_attention(x, x * 2, x + 1, 4, 2, i, j, w, c, future, True, False, 0)))",
                           kLayer, kSequences));
}

TEST(FusedEncoderLayer, NormalizesFirstOrLast) {
  EXPECT_TRUE(MatchesTorch(kPadding + R"(
return [torch._transformer_encoder_layer_fwd(x, 4, 2, i, j, w, c, first, first, 1e-3, c, -c, c + 1, c, i, j, i.t(), c,
                                             padding, 1) for first in [True, False]])",
                           kLayer, kSequences));
}

TEST(FusedEncoderLayer, TakesANestedTensor) {
  EXPECT_TRUE(MatchesTorch(kPadding + R"(
y = torch._nested_tensor_from_mask(x, ~padding)
y = torch._transformer_encoder_layer_fwd(y, 4, 2, i, j, w, c, False, False, 1e-3, c, -c, c + 1, c, i, j, i.t(), c)
return y.to_padded_tensor(0., x.size()), y.to_padded_tensor(2.))",
                           kLayer, kSequences));
}

}  // namespace
}  // namespace tsonnx::testing
