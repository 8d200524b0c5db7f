#include "passes/legalize/operator_table.h"

#include <ranges>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"

namespace tsonnx::passes::legalize {
namespace {

// Oldest first. A row holds for an operator until a later one names it. Only operators that move data run on
// bfloat16. tests/python/test_operator_table.py holds these rows against ONNX and each supported
// version of ONNX Runtime.
constexpr Support kSupport[] = {
    {11, "f", "i", "QuantizeLinear"},
    {11, "fd", "", "IsInf"},
    {11, "hf", "BcsilSILd", "Erf"},
    {11, "hf", "d", "Acos Acosh Asin Asinh Atan Atanh AveragePool Clip Conv ConvTranspose Cos Cosh Det Elu GRU"},
    {11, "hf", "d", "GlobalAveragePool GlobalLpPool GlobalMaxPool HardSigmoid Hardmax InstanceNormalization LRN"},
    {11, "hf", "d", "LSTM LeakyRelu LpPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization Multinomial RNN"},
    {11, "hf", "d", "Selu Sinh Softplus Softsign Tan ThresholdedRelu"},
    {11, "hf", "ilILd", "PRelu"},
    {11, "BIL", "S", "BitShift"},
    {11, "Bci", "", "DequantizeLinear"},
    {11, "hfd", "", "BatchNormalization Ceil Dropout Exp Floor IsNaN Log LogSoftmax Max MaxPool"},
    {11, "hfd", "", "Min Pow RandomNormal RandomUniform Reciprocal Relu RoiAlign Round Sigmoid Sin Softmax Sqrt"},
    {11, "hfd", "", "Sum Tanh"},
    {11, "hfd", "bBcsilSIL", "SpaceToDepth"},
    {11, "hfd", "ilIL", "Gemm"},
    {11, "Bhfd", "bcsilSIL", "DepthToSpace"},
    {11, "ilfd", "IL", "CumSum"},
    {11, "ilhf", "BcsSILd", "OneHot"},
    {11, "Bcihf", "bslSILd", "Resize"},
    {11, "clhfd", "bBsiSIL", "Unique"},
    {11, "ilhfd", "IL", "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin"},
    {11, "ilhfd", "IL", "ReduceProd ReduceSum ReduceSumSquare"},
    {11, "silfd", "", "Range"},
    {11, "Bilhfd", "bcsSIL", "Where"},
    {11, "bBilhf", "csSILd", "NonZero"},
    {11, "ilhfd", "bBcsSIL", "SplitToSequence"},
    {11, "ilLhfd", "bBcsSI", "EyeLike"},
    {11, "Bcilhfd", "sSIL", "ArgMax ArgMin"},
    {11, "csilhfd", "", "Neg"},
    {11, "ilILhfd", "", "Add Div MatMul Mul Sub"},
    {11, "ilhfd", "BcsSIL", "TopK"},
    {11, "BcilILhfd", "sS", "Pad"},
    {11, "BcsilSILhfd", "", "Abs Greater Less Mod Shrink Sign"},
    {11, "bBcsilSILhfd", "", "Compress Concat Equal Expand Flatten Gather GatherElements GatherND"},
    {11, "bBcsilSILhfd", "", "RandomNormalLike RandomUniformLike Reshape ReverseSequence ScatterElements"},
    {11, "bBcsilSILhfd", "", "ScatterND Size Slice Split Squeeze Tile Transpose Unsqueeze"},
    {12, "f", "", "Celu"},
    {12, "hf", "d", "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"},
    {12, "Bchfd", "", "MaxPool"},
    {12, "ilhfd", "", "Pow"},
    {12, "ilhfd", "BcsSIL", "Einsum"},
    {12, "Bcilhfd", "IL", "ReduceMax ReduceMin"},
    {12, "BcilILhfd", "sS", "Clip"},
    {12, "ilILhfd", "BcsS", "Max Min"},
    {12, "BcsilSILhfd", "", "GreaterOrEqual LessOrEqual"},
    {13, "hf", "d", "Erf"},
    {13, "bBcilILhfd", "sS", "Pad"},
    {13, "BcsilSILhgfd", "", "Sign"},
    {13, "bBcsilSILhgfd", "", "Concat Flatten Gather GatherElements GatherND Reshape ScatterElements ScatterND"},
    {13, "bBcsilSILhgfd", "", "Slice Split Squeeze Transpose Unsqueeze"},
    {14, "hf", "d", "HardSwish"},
    {14, "blhfd", "BcsiSIL", "Trilu"},
    {14, "cihfd", "sl", "Relu"},
    {14, "ilhfd", "IL", "CumSum"},
    {14, "BcsilSILhfd", "", "Add Div Mul Sub"},
    {15, "hf", "d", "Bernoulli"},
    {15, "bBcsilSILhfd", "", "Optional OptionalGetElement OptionalHasElement"},
    {15, "bBcsilSILhgfd", "", "CastLike"},
    {16, "hf", "bBcsilSILd", "GridSample"},
    {17, "il", "", "BlackmanWindow HammingWindow HannWindow MelWeightMatrix"},
    {17, "hfd", "", "DFT LayerNormalization STFT"},
    {18, "hf", "bBcsilSILd", "Col2Im"},
    {18, "hf", "d", "Mish"},
    {18, "BcsilSIL", "", "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"},
    {18, "bBcsilSILhgfd", "", "CenterCropPad"},
    {19, "hf", "i", "QuantizeLinear"},
    {20, "hf", "d", "Gelu"},
    {20, "hfd", "", "AffineGrid IsInf"},
    {20, "hfd", "bBcsilSIL", "GridSample"},
    {20, "bBcilhfd", "IL", "ReduceMax ReduceMin"},
    {21, "hf", "d", "GroupNormalization"},
    {21, "BcsiS", "", "DequantizeLinear"},
    {22, "", "bBcsilSILhfd", "RandomNormalLike RandomUniformLike"},
    {22, "", "hfd", "Bernoulli GlobalLpPool MaxRoiPool Multinomial RandomNormal RandomUniform RoiAlign"},
    {23, "hf", "", "RotaryEmbedding"},
    {23, "hf", "d", "Attention"},
    {23, "hfd", "", "RMSNormalization"},
};

using History = std::vector<const Support*>;

const History& HistoryOf(std::string_view op) {
  static const History kNone;
  static const auto kHistories = [] {
    absl::flat_hash_map<std::string_view, History> histories;
    for (const Support& row : kSupport) {
      for (const std::string_view name : absl::StrSplit(row.ops, ' ')) histories[name].push_back(&row);
    }
    return histories;
  }();
  const auto found = kHistories.find(op);
  return found == kHistories.end() ? kNone : found->second;
}

bool Lists(std::string_view letters, ir::DType dtype) {
  return letters.find(kDTypeLetters.at(static_cast<size_t>(dtype))) != std::string_view::npos;
}

}  // namespace

bool Support::Runs(ir::DType dtype) const { return Lists(runs, dtype); }
bool Support::Allows(ir::DType dtype) const { return Runs(dtype) || Lists(also_valid, dtype); }

const Support* SupportAt(std::string_view op, int opset) {
  for (const Support* row : HistoryOf(op) | std::views::reverse) {
    if (row->since <= opset) return row;
  }
  return nullptr;
}

int FirstOpset(std::string_view op) { return HistoryOf(op).empty() ? 0 : HistoryOf(op).front()->since; }

std::optional<int> FirstOpsetAllowing(std::string_view op, ir::DType dtype) {
  for (const Support* row : HistoryOf(op)) {
    if (row->Allows(dtype)) return row->since;
  }
  return std::nullopt;
}

}  // namespace tsonnx::passes::legalize
