// What the CPU provider of every supported ONNX Runtime can run. tests/python/test_operator_table.py holds these rows
// against the installed version.

#include "lib/target/onnxruntime.h"

namespace tsonnx::target {
namespace {

using enum ir::DType;

constexpr DTypeSet kNone;
constexpr DTypeSet kFloatsTo32 = kNone | kFloat16 | kFloat32;
constexpr DTypeSet kFloats = kFloatsTo32 | kFloat64;
constexpr DTypeSet kBytes = kNone | kInt8 | kUInt8;
constexpr DTypeSet kInt32And64 = kNone | kInt32 | kInt64;
constexpr DTypeSet kWideNumbers = kFloats | kInt32And64 | kUInt32 | kUInt64;
constexpr DTypeSet kAllButBFloat16 = kWideNumbers | kBytes | kBool | kInt16 | kUInt16;
constexpr DTypeSet kEveryDType = kAllButBFloat16 | kBFloat16;

constexpr Kernels kKernels[] = {
    {11, kAllButBFloat16, "Abs Add AffineGrid BatchNormalization BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"},
    {11, kAllButBFloat16, "BlackmanWindow Ceil Celu Compress DFT DequantizeLinear Div Dropout Equal Exp Expand Floor"},
    {11, kAllButBFloat16, "Greater GreaterOrEqual HammingWindow HannWindow IsInf IsNaN LayerNormalization Less"},
    {11, kAllButBFloat16, "LessOrEqual Log LogSoftmax MatMul MaxPool MelWeightMatrix Mod Mul Neg Optional"},
    {11, kAllButBFloat16, "OptionalGetElement OptionalHasElement Pow RMSNormalization RandomNormal RandomNormalLike"},
    {11, kAllButBFloat16, "RandomUniform RandomUniformLike Range Reciprocal ReverseSequence RoiAlign RotaryEmbedding"},
    {11, kAllButBFloat16, "Round STFT Shrink Sigmoid Sin Size Softmax Sqrt Sub Sum Tanh Tile"},
    {11, kEveryDType, "CastLike CenterCropPad Concat Flatten Gather GatherElements GatherND Reshape ScatterElements"},
    {11, kEveryDType, "ScatterND Sign Slice Split Squeeze Transpose Unsqueeze"},
    {11, kFloats, "Gemm QuantizeLinear SpaceToDepth"},
    {11, kFloatsTo32, "Acos Acosh Asin Asinh Atan Atanh Attention AveragePool Bernoulli Clip Col2Im Conv"},
    {11, kFloatsTo32, "ConvTranspose Cos Cosh Det Elu Erf GRU Gelu GlobalAveragePool GlobalLpPool GlobalMaxPool"},
    {11, kFloatsTo32, "GridSample GroupNormalization HardSigmoid HardSwish Hardmax InstanceNormalization LRN LSTM"},
    {11, kFloatsTo32, "LeakyRelu LpPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization Mish Multinomial"},
    {11, kFloatsTo32, "NegativeLogLikelihoodLoss PRelu RNN Selu Sinh SoftmaxCrossEntropyLoss Softplus Softsign Tan"},
    {11, kFloatsTo32, "ThresholdedRelu"},
    {11, kWideNumbers, "Max Min"},
    {11, kFloats | kInt32And64, "CumSum Einsum ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd"},
    {11, kFloats | kInt32And64, "ReduceSum ReduceSumSquare SplitToSequence TopK"},
    {11, kFloats | kUInt8, "DepthToSpace"},
    {11, kFloatsTo32 | kInt32And64, "OneHot"},
    {11, kWideNumbers | kUInt8, "BitShift"},
    {11, kFloats | kBool | kInt64, "Trilu"},
    {11, kFloats | kBytes | kInt32, "Relu"},
    {11, kFloats | kInt32And64 | kBytes, "ArgMax ArgMin"},
    {11, kFloats | kInt32And64 | kUInt64, "EyeLike"},
    {11, kFloats | kInt32And64 | kUInt8, "Where"},
    {11, kFloats | kInt8 | kInt64, "Unique"},
    {11, kFloatsTo32 | kBytes | kInt32, "Resize"},
    {11, kWideNumbers | kBytes | kBool, "Pad"},
    {11, kFloats | kInt32And64 | kBytes | kBool, "ReduceMax ReduceMin"},
    {11, kFloatsTo32 | kInt32And64 | kBool | kUInt8, "NonZero"},
    {12, kWideNumbers | kBytes, "Clip"},
    {20, kFloats, "GridSample"},
    {22, kNone, "Bernoulli GlobalLpPool MaxRoiPool Multinomial RandomNormal RandomNormalLike RandomUniform"},
    {22, kNone, "RandomUniformLike RoiAlign"},
};

}  // namespace

std::span<const Kernels> OnnxRuntimeKernels() { return kKernels; }

}  // namespace tsonnx::target
