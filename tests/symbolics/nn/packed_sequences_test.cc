#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"
#include "tests/symbolics/nn/recurrent_weights.h"

namespace tsonnx::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Not;

constexpr std::string_view kPack = "data, sizes = torch._pack_padded_sequence(x, n.sort(0, True)[0], False)\n";

std::vector<std::string> Sequences() { return {"x:float32[t,b,2]", "n:int64[b] in 1..t"}; }
Settings NonEmpty() { return {.sizes = {{5, 3}, {1, 1}, {3, 6}}}; }

TEST(PackedSequence, HasPyTorchsRowsAndBatchSizes) {
  EXPECT_TRUE(
      MatchesTorch(absl::StrCat(kPack, "return data, sizes, sizes[0], sizes.size(0)"), Sequences(), NonEmpty()));
  EXPECT_TRUE(MatchesTorch("torch._pack_padded_sequence(x, torch.tensor([3, 1]), True)", {"x:int64[2,4]"}));
}

TEST(PackedSequence, PadsWithAValueToATotalLength) {
  EXPECT_TRUE(MatchesTorch(absl::StrCat(kPack,
                                        "return torch._pad_packed_sequence(data, sizes, True, -3., x.size(0) + 1), "
                                        "torch._pad_packed_sequence(data, sizes, False, 0., -1)"),
                           Sequences(), NonEmpty()));
}

TEST(PackedSequence, UnpacksRowsThatWereChanged) {
  EXPECT_TRUE(
      MatchesTorch(absl::StrCat(kPack, "data[0] = 5\nreturn torch._pad_packed_sequence(data, sizes, False, 1., 0)"),
                   Sequences(), NonEmpty()));
  EXPECT_TRUE(MatchesTorch("torch._pad_packed_sequence(data, sizes, False, 2., 0)",
                           {"data:float32[6,k]", "sizes:int64[3] = 3, 2, 1"}, NonEmpty()));
}

TEST(PackedSequence, RunsThroughEveryKindOfLayer) {
  for (const auto& [start, layers] :
       {std::pair<std::string, RecurrentWeights::Layers>{"rnn_tanh(data, sizes, h", {.gates = 1}},
        {"gru(data, sizes, h", {.gates = 3}},
        {"lstm(data, sizes, [h, h]", {.gates = 4}},
        {"lstm(data, sizes, [h[:, :, :2], h]", {.gates = 4, .projected = true}}}) {
    const RecurrentWeights weights(
        {.gates = layers.gates, .layers = 2, .directions = 2, .projected = layers.projected});
    EXPECT_TRUE(
        MatchesTorch(absl::StrCat(kPack, "out = torch.", start, ", ", weights.list(), ", True, 2, 0., False, True)\n",
                                  "return out, torch._pad_packed_sequence(out[0], sizes, False, 0., 0)"),
                     weights.After({"x:float32[t,b,2]", "n:int64[b] in 1..t", "h:float32[4,b,3]"}), NonEmpty()));
  }
}

TEST(PackedSequence, PackingDiesAroundALayer) {
  const RecurrentWeights weights({.gates = 3});
  const std::string program = absl::StrCat(
      kPack, "h = torch.ones([1, int(sizes[0]), 3])\nout, last = torch.gru(data, sizes, h, ", weights.list(),
      ", True, 1, 0., False, False)\nreturn torch._pad_packed_sequence(out, sizes, False, 0., sizes.size(0)), last");
  EXPECT_TRUE(MatchesTorch(program, weights.After(Sequences()), NonEmpty()));
  EXPECT_THAT(ExportOf(program, weights.After(Sequences())).ops,
              Not(Contains(AnyOf("NonZero", "GatherND", "ScatterND"))));
}

TEST(PadSequence, PadsEitherSide) {
  EXPECT_TRUE(MatchesTorch("torch.pad_sequence([a, b]), torch.pad_sequence([a, b, a], True, 2., 'left')",
                           {"a:float32[n,2]", "b:float32[m,2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
