#include "lib/ir/inference.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "lib/ir/builder.h"
#include "tests/ir/symbols.h"

namespace tsonnx::ir {
namespace {

using enum DType;
using ::testing::HasSubstr;

class Inference : public ::testing::Test {
 protected:
  Value* Tensor(Dims shape, DType dtype = kFloat32) { return model.NewValue(Type::Tensor(dtype, std::move(shape))); }
  Value* Unranked(int likely_rank) { return model.NewValue({.likely_rank = likely_rank}); }
  Value* Reals(const std::vector<double>& values) {
    return builder.Constant(TensorData::FromDoubles(kFloat32, {std::ssize(values)}, values));
  }
  Value* Holding(Dims shape, Dims contents) {
    Value* value = Tensor(std::move(shape), kInt64);
    value->contents = std::move(contents);
    return value;
  }
  Value* List(const Dims& contents) { return Holding({contents.size()}, contents); }
  Value* Number(const Dim& number) { return Holding({}, {number}); }

  // Each output's type and contents, or the refusal.
  std::string Of(std::string op, ValueList inputs, Attributes attributes = {}, int outputs = 1) {
    Node node{.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)};
    for (int i = 0; i < outputs; ++i) node.outputs.push_back(model.NewValue({}));
    try {
      Infer(node);
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
    return absl::StrJoin(node.outputs, "; ", [](std::string* text, const Value* output) {
      *text += output->type.ToString();
      if (!output->type.shape) absl::StrAppend(text, " likely ", output->type.likely_rank);
      if (output->contents) absl::StrAppend(text, " = ", ToString(*output->contents));
    });
  }

  Model model;
  Builder builder{model};
  const Dim k = NamedSymbol('k', {});  // any int
  const Dim m = NamedSymbol('m');
  const Dim n = NamedSymbol('n');
};

TEST_F(Inference, Broadcasts) {
  EXPECT_EQ(Of("Less", {Tensor({n, 1, m}), Tensor({4, n})}), "bool[n, 4, broadcast(m, n)]");
  EXPECT_EQ(Of("Where", {Tensor({n}, kBool), Tensor({}, kInt8), Tensor({2, 1}, kInt8)}), "int8[2, n]");
  EXPECT_EQ(Of("Add", {Tensor({2}), Tensor({3})}), "Add: sizes 2 and 3 do not broadcast");
  EXPECT_EQ(Of("Add", {Tensor({2}), Tensor({2}, kInt64)}), "Add: its inputs mix the dtypes float32 and int64");
}

TEST_F(Inference, ComputesWithContents) {
  EXPECT_EQ(Of("Shape", {Tensor({n, 3, m})}, {{"start", -2}}), "int64[2] = [3, m]");
  EXPECT_EQ(Of("Gather", {List({n, m}), Number(-1)}), "int64[] = [m]");
  EXPECT_EQ(Of("Slice", {List({n, m, 3}), List({-1}), List({INT64_MIN}), List({0}), List({-2})}), "int64[2] = [3, n]");
  EXPECT_EQ(Of("Concat", {List({n}), List({2, m})}, {{"axis", 0}}), "int64[3] = [n, 2, m]");
  EXPECT_EQ(Of("Div", {List({n, -7, 2 * k}), Number(2)}), "int64[3] = [n//2, -3, k]");
  EXPECT_EQ(Of("ReduceProd", {List({n, 2, m})}, {{"keepdims", 0}}), "int64[] = [2*m*n]");
  EXPECT_EQ(Of("Less", {List({n, -1}), Number(0)}), "bool[2] = [0, 1]");
  EXPECT_EQ(Of("Split", {List({n, m, 1}), List({1, 2})}, {}, 2), "int64[1] = [n]; int64[2] = [m, 1]");
}

TEST_F(Inference, DropsContentsThatAreNotProven) {
  EXPECT_EQ(Of("Div", {Number(k), Number(2)}), "int64[]");
  EXPECT_EQ(Of("Equal", {Number(n), Number(m)}), "bool[]");
  EXPECT_EQ(Of("Cast", {Number(n)}, {{"to", kInt32}}), "int32[]");
}

TEST_F(Inference, Reshapes) {
  const Attributes allow_zero = {{"allowzero", 1}};
  EXPECT_EQ(Of("Reshape", {Tensor({n, m, 12}), List({m, -1, 4})}, allow_zero), "float32[m, 3*n, 4]");
  EXPECT_EQ(Of("Reshape", {Tensor({n, 6}), List({0, 2, -1})}), "float32[n, 2, 3]");
  EXPECT_EQ(Of("Reshape", {Tensor({n, m}), List({m, n})}), "float32[?, ?]");
  EXPECT_EQ(Of("Reshape", {Tensor({n, 8}), List({k, 4})}, allow_zero), "float32[2*n, 4]");
  EXPECT_EQ(Of("Reshape", {Tensor({n}), Tensor({2}, kInt64)}), "float32[?, ?]");
  EXPECT_THAT(Of("Reshape", {Tensor({6}), List({4, -1})}), HasSubstr("does not fit 6 elements"));
  EXPECT_EQ(Of("Unsqueeze", {Tensor({n}), List({-1, 0})}), "float32[1, n, 1]");
  EXPECT_EQ(Of("Tile", {Tensor({n, 2}), List({2, m})}), "float32[2*n, 2*m]");
  EXPECT_EQ(Of("DepthToSpace", {Tensor({1, 8, n, m})}, {{"blocksize", 2}}), "float32[1, 2, 2*n, 2*m]");
}

TEST_F(Inference, CarriesALikelyRank) {
  EXPECT_EQ(Of("Squeeze", {Tensor({n, 1, 3})}), "float32[...] likely 2");
  EXPECT_EQ(Of("Unsqueeze", {Unranked(2), List({0})}), "float32[...] likely 3");
  EXPECT_EQ(Of("ArgMax", {Unranked(0)}, {{"axis", 1}}), "int64[...] likely 2");
  EXPECT_EQ(Of("ReduceSum", {Unranked(2)}, {{"keepdims", 0}}), "float32[]");
  EXPECT_EQ(Of("Shape", {Unranked(2)}), "int64[?]");
}

TEST_F(Inference, Indexes) {
  EXPECT_EQ(Of("Gather", {Tensor({2, 9, 3}), Tensor({n, m}, kInt64)}, {{"axis", 1}}), "float32[2, n, m, 3]");
  EXPECT_EQ(Of("GatherND", {Tensor({2, 9, 3}), Tensor({n, 2}, kInt64)}), "float32[n, 3]");
  EXPECT_EQ(Of("Concat", {Tensor({n, m}), Tensor({2, 4})}, {{"axis", 0}}), "float32[n + 2, 4]");
  EXPECT_EQ(Of("Slice", {Tensor({n}), List({-1}), List({INT64_MIN}), List({0}), List({-1})}), "float32[n]");
  EXPECT_EQ(Of("Pad", {Tensor({n, m}), List({1, k}), nullptr, List({-1})}), "float32[n, k + m + 1]");
  EXPECT_EQ(Of("Split", {Tensor({7})}, {{"num_outputs", 2}}, 2), "float32[4]; float32[3]");
  EXPECT_EQ(Of("TopK", {Tensor({n, 5}), List({2})}, {}, 2), "float32[n, 2]; int64[n, 2]");
  EXPECT_EQ(Of("Unique", {Tensor({n, 2})}, {}, 4), "float32[?]; int64[?]; int64[2*n]; int64[?]");
  EXPECT_EQ(Of("NonZero", {Tensor({n, 2})}), "int64[2, ?]");
  EXPECT_EQ(Of("Range", {Number(0), Number(n), Number(2)}), "int64[(n + 1)//2]");
}

TEST_F(Inference, Multiplies) {
  EXPECT_EQ(Of("MatMul", {Tensor({n, 1, m, 3}), Tensor({2, 3, 4})}), "float32[n, 2, m, 4]");
  EXPECT_EQ(Of("MatMul", {Tensor({3}), Tensor({n, 3, 4})}), "float32[n, 4]");
  EXPECT_EQ(Of("Gemm", {Tensor({n, 3}), Tensor({4, 5})}, {{"transB", 1}}), "Gemm: sizes 3 and 5 must be equal");
  EXPECT_EQ(Of("Einsum", {Tensor({n, 2, 3}), Tensor({3, m})}, {{"equation", "...ij,jk"}}), "float32[n, 2, m]");
}

TEST_F(Inference, SlidesWindows) {
  const Attributes strided = {{"strides", Ints{2}}, {"pads", Ints{1, 1}}};
  EXPECT_EQ(Of("Conv", {Tensor({n, 3, m}), Tensor({8, 3, 3})}, strided), "float32[n, 8, (m + 1)//2]");
  EXPECT_EQ(Of("ConvTranspose", {Tensor({n, 8, m}), Tensor({8, 3, 4})}, strided), "float32[n, 3, 2*m]");
  Attributes pool = strided;
  pool.insert(pool.end(), {{"kernel_shape", Ints{2}}, {"ceil_mode", 1}});
  EXPECT_EQ(Of("MaxPool", {Tensor({n, 3, 5})}, pool, 2), "float32[n, 3, 3]; int64[n, 3, 3]");
}

TEST_F(Inference, ScalesOnlyWhereRoundingCannotMatter) {
  EXPECT_EQ(Of("Resize", {Tensor({n, m, m, 7}), nullptr, Reals({1, 0.5, 1.1, 1.1})}), "float32[n, m//2, ?, 7]");
  EXPECT_EQ(Of("Resize", {Tensor({10}), nullptr, Reals({0.7})}), "float32[?]");
}

TEST_F(Inference, RunsLayers) {
  EXPECT_EQ(Of("GRU", {Tensor({n, m, 3}), Tensor({2, 12, 3}), Tensor({2, 12, 4})}, {{"direction", "bidirectional"}}, 2),
            "float32[n, 2, m, 4]; float32[2, m, 4]");
  EXPECT_EQ(Of("STFT", {Tensor({n, 64, 1}), Number(4), Tensor({16})}), "float32[n, 13, 9, 2]");
  EXPECT_EQ(Of("DFT", {Tensor({n, m, 1})}, {{"onesided", 1}}), "float32[n, m//2 + 1, 2]");
  EXPECT_EQ(Of("Attention", {Tensor({1, 2, n, 8}), Tensor({1, 2, m, 8}), Tensor({1, 2, m, 4})}), "float32[1, 2, n, 4]");
  EXPECT_EQ(Of("DynamicQuantizeLinear", {Tensor({n})}, {}, 3), "uint8[n]; float32[]; uint8[]");
}

TEST_F(Inference, UnitesTheElementsOfASequence) {
  Value* sequence = builder.Emit("SequenceConstruct", {Tensor({n, 2}), Tensor({m, 2})});
  EXPECT_EQ(Of("SequenceAt", {sequence, Number(0)}), "float32[?, 2]");
  EXPECT_EQ(Of("ConcatFromSequence", {sequence}, {{"axis", -1}, {"new_axis", 1}}), "float32[?, 2, ?]");
  EXPECT_EQ(Of("SequenceInsert", {builder.Emit("SequenceEmpty", {}), Tensor({n})}), "sequence<float32[n]>");
  EXPECT_EQ(Of("Optional", {sequence}), "optional<sequence<float32[?, 2]>>");
}

}  // namespace
}  // namespace tsonnx::ir
