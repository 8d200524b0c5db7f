#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"
#include "tests/symbolics/nn/recurrent_weights.h"

namespace tsonnx::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

TEST(Recurrent, EveryKindIsNative) {
  for (const auto& [name, gates, op] : {std::tuple{"rnn_tanh", 1, "RNN"}, {"rnn_relu", 1, "RNN"}, {"gru", 3, "GRU"}}) {
    const RecurrentWeights weights({.gates = gates, .layers = 2, .directions = 2});
    const std::string program =
        absl::StrCat("torch.", name, "(x, h, ", weights.list(), ", True, 2, 0.3, False, True, False)");
    const auto inputs = weights.After({"x:float32[t,b,2]", "h:float32[4,b,3]"});
    EXPECT_TRUE(MatchesTorch(program, inputs));
    EXPECT_THAT(ExportOf(program, inputs).ops, Contains(op).Times(2));
  }
}

TEST(Recurrent, BatchFirstLstm) {
  const RecurrentWeights weights({.gates = 4, .layers = 2, .directions = 2});
  EXPECT_TRUE(MatchesTorch("torch.lstm(x, [h, c], " + weights.list() + ", True, 2, 0., False, True, True)",
                           weights.After({"x:float32[b,t,2]", "h:float32[4,b,3]", "c:float32[4,b,3]"})));
}

TEST(Recurrent, DefaultStateFollowsTheBatchAndCostsNothing) {
  const RecurrentWeights weights({.gates = 4, .biased = false});
  const std::string program = "z = torch.zeros([1, x.size(1), 3])\nreturn torch.lstm(x, [z, z], " + weights.list() +
                              ", False, 1, 0., False, False, False)";
  EXPECT_TRUE(MatchesTorch(program, weights.After({"x:float32[t,b,2]"})));
  EXPECT_THAT(ExportOf(program, weights.After({"x:float32[t,4,2]"})).ops,
              Not(Contains(::testing::AnyOf("Shape", "ConstantOfShape", "Expand"))));
}

TEST(Recurrent, ProjectionFeedsBack) {
  const RecurrentWeights weights({.gates = 4, .layers = 2, .directions = 2, .projected = true});
  EXPECT_TRUE(MatchesTorch("torch.lstm(x, [h, c], " + weights.list() + ", True, 2, 0., False, True, False)",
                           weights.After({"x:float32[t,b,2]", "h:float32[4,b,2]", "c:float32[4,b,3]"})));
}

TEST(Recurrent, Float64RunsInALoop) {
  const RecurrentWeights weights({.gates = 3, .dtype = "float64"});
  const std::string program = "torch.gru(x, h, " + weights.list() + ", True, 1, 0., False, False, False)";
  const auto inputs = weights.After({"x:float64[t,b,2]", "h:float64[1,b,3]"});
  EXPECT_TRUE(MatchesTorch(program, inputs));
  EXPECT_THAT(ExportOf(program, inputs).ops, Not(Contains("GRU")));
}

TEST(Recurrent, NamesBothSizesOfAMismatch) {
  const RecurrentWeights weights({.gates = 3});
  EXPECT_TRUE(IsRefused("torch.gru(x, h, " + weights.list() + ", True, 1, 0., False, False, False)",
                        weights.After({"x:float32[t,b,5]", "h:float32[1,b,3]"}), "5 features, but the layer takes 2"));
}

TEST(RecurrentCell, EveryKind) {
  const std::vector<std::string> data = {"x:float32[b,2]", "h:float32[b,3]"};
  EXPECT_TRUE(MatchesTorch("torch.rnn_tanh_cell(x, h, p0, p1, p2, p3), torch.rnn_relu_cell(x, h, p0, p1)",
                           RecurrentWeights({.gates = 1}).After(data)));
  EXPECT_TRUE(MatchesTorch("torch.gru_cell(x, h, p0, p1, p2, p3)", RecurrentWeights({.gates = 3}).After(data)));
  EXPECT_TRUE(
      MatchesTorch("torch.lstm_cell(x, [h, h * 2], p0, p1, p2, p3)", RecurrentWeights({.gates = 4}).After(data)));
}

constexpr std::string_view kPack =
    "ih = ops.quantized.linear_prepack(torch.quantize_per_tensor(p0, 0.01, 0, torch.qint8), p2)\n"
    "hh = ops.quantized.linear_prepack(torch.quantize_per_tensor(p1, 0.01, 0, torch.qint8), p3)\n"
    "cell = ops.quantized.make_quantized_cell_params_dynamic(ih, hh, p2, p3, True)\n";

TEST(QuantizedRecurrent, QuantizesEachStepAsPyTorchDoes) {
  const std::vector<std::string> data = {"x:float32[t,b,2]", "h:float32[2,b,3]"};
  EXPECT_TRUE(
      MatchesTorch(absl::StrCat(kPack,
                                "return torch.quantized_lstm(x, [h, h], [cell, cell], True, 1, 0., False, True, False, "
                                "dtype=torch.qint8, use_dynamic=True)"),
                   RecurrentWeights({.gates = 4}).After(data)));
  EXPECT_TRUE(MatchesTorch(
      absl::StrCat(kPack, "return torch.quantized_gru(x, h, [cell, cell], True, 1, 0., False, True, False)"),
      RecurrentWeights({.gates = 3}).After(data)));
}

TEST(QuantizedRecurrent, PaddingDoesNotWidenTheRange) {
  EXPECT_TRUE(MatchesTorch(
      absl::StrCat(kPack,
                   "data, sizes = torch._pack_padded_sequence(x, n.sort(0, True)[0], False)\n"
                   "return torch.quantized_gru(data, sizes, h, [cell, cell], True, 1, 0., False, True)"),
      RecurrentWeights({.gates = 3}).After({"x:float32[t,b,2]", "h:float32[2,b,3]", "n:int64[b] in 1..t"})));
}

TEST(QuantizedRecurrent, Cells) {
  const auto matches = [](int gates, std::string_view call) {
    return MatchesTorch(absl::StrCat(kPack, "return ops.quantized.quantized_", call, ", ih, hh, p2, p3)"),
                        RecurrentWeights({.gates = gates}).After({"x:float32[b,2]", "h:float32[b,3]"}));
  };
  EXPECT_TRUE(matches(1, "rnn_tanh_cell_dynamic(x, h"));
  EXPECT_TRUE(matches(1, "rnn_relu_cell_dynamic(x, h"));
  EXPECT_TRUE(matches(3, "gru_cell_dynamic(x, h"));
  EXPECT_TRUE(matches(4, "lstm_cell_dynamic(x, [h, h]"));
}

}  // namespace
}  // namespace tsonnx::testing
